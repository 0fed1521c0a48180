"""Tell a Python module that is only there to be imported from one that does something when it is run."""

import ast
import re
import warnings

_SETS_UP = re.compile(
    r"getLogger|basicConfig|filterwarnings|simplefilter|use|set|set_(?:style|theme|option)|(?:manual_)?seed"
    r"|Path|resolve|join|dirname|abspath|insert|append|getenv|compile|TypeVar|namedtuple|device|is_available"
    r"|dict|list|tuple|frozenset"
)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def only_defines(code: str) -> bool:
    """Code that cannot be parsed, such as Python 2's, may do anything."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            body = ast.parse(code.removeprefix("\ufeff")).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    rest = [statement for statement in body if not isinstance(statement, _DEFINITIONS)]
    called = (node.func for statement in rest for node in ast.walk(statement) if isinstance(node, ast.Call))
    names = (getattr(function, "attr", getattr(function, "id", "")) for function in called)
    return len(rest) < len(body) and all(map(_SETS_UP.fullmatch, names))
