"""Infer the packages that a plan needs from what its code imports."""

import ast
import posixpath
import re
import sys
import tomllib
from collections.abc import Iterator
from importlib.resources import files
from itertools import pairwise

from reperform.runs.markup.session import parsed
from reperform.runs.plans.commands import words_in
from reperform.runs.plans.plan import Plan
from reperform.runs.sources.tree import Tree

# Standard in some Python that is not the one running here, or supplied by a platform.
_NEVER_ON_THE_INDEX = {
    *(
        "cPickle",
        "cStringIO",
        "StringIO",
        "ConfigParser",
        "Queue",
        "Tkinter",
        "urllib2",
        "urlparse",
        "httplib",
    ),
    *(
        "distutils",
        "imp",
        "asyncore",
        "cgi",
        "annotationlib",
        "compression",
        "google",
        "__builtin__",
        "__main__",
    ),
}
_IMPORT_LINE = re.compile(r"^(?:from[ \t]+([\w.]+)[ \t]+import\b|import[ \t]+([\w.]+))", re.MULTILINE)


def imported_distributions(plan: Plan, tree: Tree | None, *, follow: bool = True) -> list[str]:
    """`follow` also reads the tree's own modules, as far as the plan's code leads."""
    modules = _local_modules(tree)
    outside: set[str] = set()
    visited: set[str] = set()
    pending = [(code, "") for code in plan.example_code] + [(plan.command, ".sh")]
    while pending:
        code, path = pending.pop()
        paths: list[str] = []
        if path.endswith(".sh"):
            words = [word for line in code.splitlines() for word in words_in(line)]
            names = [word for flag, word in pairwise(words) if flag == "-m"]
            names += [f"{name}.__main__" for name in names]
            pending += [(word, "") for flag, word in pairwise(words) if flag == "-c"]
            places = (plan.directory, posixpath.dirname(path))
            scripts = (
                posixpath.join(place, w) for w in words if w.endswith((".py", ".sh")) for place in places
            )
            paths += filter(None, map(tree.follow, scripts)) if tree else []
        else:
            names = list(_imports(code, path))
        for name in names:
            parts = name.split(".")
            if parts[0] in modules:
                paths += [
                    found for n in range(len(parts)) for found in modules.get(".".join(parts[: n + 1]), ())
                ]
            else:
                outside.add(parts[0])
        if tree and follow:
            pending += [(tree.text(found), found) for found in sorted(set(paths) - visited)]
            visited.update(paths)
    renamed = tomllib.loads(files("reperform.runs.plans").joinpath("distributions.toml").read_text("utf-8"))
    wanted = outside - sys.stdlib_module_names - _NEVER_ON_THE_INDEX
    return sorted(
        {renamed.get(name, name) for name in wanted if re.fullmatch(r"[A-Za-z]\w*[^\W_]", name, re.ASCII)}
    )


def _local_modules(tree: Tree | None) -> dict[str, list[str]]:
    """Every name that a file of the tree could be imported by, since scripts often extend sys.path.

    A module inside a package is not one by its bare name, or a `pkg/compat/pandas.py` would hide pandas.
    """
    modules: dict[str, list[str]] = {}
    paths = tree.files if tree else frozenset()
    for path in sorted(path for path in paths if path.endswith(".py")):
        parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
        for start in range(len(parts)):
            if start < 2 or "/".join([*parts[:start], "__init__.py"]) not in paths:
                modules.setdefault(".".join(parts[start:]), []).append(path)
                modules.setdefault(parts[start], [])
    return modules


def _imports(code: str, path: str) -> Iterator[str]:
    module = parsed(code)
    if module is None:
        yield from (first or second for first, second in _IMPORT_LINE.findall(code))
        return
    pending: list[ast.AST] = [module]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = path.split("/")[: -node.level] if node.level else []
            base = [*package, *filter(None, [node.module])]
            yield from (".".join([*base, alias.name]) for alias in node.names)
        elif not (isinstance(node, ast.If) and "TYPE_CHECKING" in ast.dump(node.test)[:200]):
            # An import inside `try` counts too: without it the code may take another path than its author's did.
            pending += (
                child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.ExceptHandler)
            )
