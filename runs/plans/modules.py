"""Tell a Python module that is only there to be imported from one that does something when it is run."""

import ast
import re

from reperform.runs.markup.session import parsed

_SETS_UP = re.compile(
    r"getLogger|basicConfig|filterwarnings|simplefilter|use|set|set_(?:style|theme|option)|(?:manual_)?seed"
    r"|Path|resolve|join|dirname|abspath|insert|append|getenv|compile|TypeVar|namedtuple|device|is_available"
    r"|dict|list|tuple|frozenset"
)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def only_defines(code: str) -> bool:
    """Code that cannot be parsed, such as Python 2's, may do anything."""
    if (module := parsed(code.removeprefix("\ufeff"))) is None:
        return False
    body = module.body
    rest = [statement for statement in body if not isinstance(statement, _DEFINITIONS)]
    called = (node.func for statement in rest for node in ast.walk(statement) if isinstance(node, ast.Call))
    names = (getattr(function, "attr", getattr(function, "id", "")) for function in called)
    return len(rest) < len(body) and all(map(_SETS_UP.fullmatch, names))
