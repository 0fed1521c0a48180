"""Find the path that a failure is about, and the file of the tree that it meant."""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress

from reperform.runs.plans.commands import runner_of
from reperform.runs.plans.reach import is_vendored
from reperform.runs.repairs.failure import Failure
from reperform.runs.sources.tree import Tree
from reperform.sandbox.interface import REPOSITORY

LITERAL = re.compile(r"""(?<![\w'"])([rRbBuUfF]{0,2})(["'])((?:(?!\2)[^\n]){2,300})\2""")
_REPR = r"""([bu]?'(?:[^'\\]|\\.)+'|"[^"]+")"""
_AS_PYTHON_PRINTS_IT = (
    rf"(?:No such file or directory|No such file|Read-only file system|Not a directory): {_REPR}",
    rf"File {_REPR} does not exist",
    rf"can't open file {_REPR}",
)
_AS_IT_IS = (
    r"non-existent directory: '(.+)'",
    r"Parent directory (.+) does not exist",
    r"File (?!b')(.+?) does not exist",
    r"Error: (.+) not found\.$",
    r"name = '(.+?)', errno = 2",
    r"cannot open (?:compressed )?file '(.+?)'",
    r"'(.+?)' does not exist",
    r"imread_\('(.+?)'\)",
    r"line \d+: (?:cd: )?(.+): No such file or directory$",
)
_WRITES = re.compile(
    r"""savefig|\bsave\w*\(|\bdump\(|\bto_[a-z]+\(|imwrite|\b[fF]ileHandler|mkdir|makedirs"""
    r"""|write[._]\w+|(?:, ?|mode ?= ?)["'][wax][bt+]*["']"""
    r"|non-existent directory|Parent directory|[cC]reate file|Read-only file system"
)
_SETS_APART = re.compile(r"(?i)^(?:train(?:ing)?|test(?:ing)?|val(?:id|idation)?|dev)$|\d")
_BESIDE_THE_SCRIPT = re.compile(r"(?i)(?:next to|beside|alongside|same \w+ as) th\w+ (?:script|file|program)")


def missing_path(failure: Failure) -> str | None:
    """As the code would have to name it from its own folder, if it is in the repository."""
    path = None
    if quoted := next(filter(None, map(failure.search, _AS_PYTHON_PRINTS_IT)), None):
        path = _value_of(quoted[1])
    elif plain := next(filter(None, map(failure.search, _AS_IT_IS)), None):
        path = plain[1]
    elif own := failure.search(r"^FileNotFoundError: (.{1,1000})"):
        path = _asked_for(own[1], failure)
    here = posixpath.join(REPOSITORY, failure.arrangement.plan.directory, "")
    return path.removeprefix(here) if path and "\0" not in path and len(path) < 1000 else None


def is_a_write(failure: Failure) -> bool:
    """Going by the calls that led to the failure, and its message."""
    return bool(_WRITES.search(re.sub(r'(?m)^\s*File ".*', "", failure.error)))


def literals_in(failure: Failure) -> Iterator[str]:
    for code in failure.code.values():
        for match in LITERAL.finditer(code):
            yield from filter(
                None, [_value_of(re.sub("[fF]", "", match[1]) + match[2] + match[3] + match[2])]
            )


def parts_of(path: str) -> list[str]:
    return [part for part in re.split(r"[\\/]+", path) if part not in ("", ".", "..")]


def meant_by(path: str, tree: Tree, directory: str) -> str | None:
    """The one file or folder whose path ends most like this one, in any letter case and with either slash."""
    wanted, scored = [part.lower() for part in reversed(parts_of(path))], {}
    for candidate in (path for path in tree.listing if wanted and path.lower().endswith(wanted[0])):
        parts = candidate.lower().split("/")[::-1]
        shared = next(
            (n for n, pair in enumerate(zip(wanted, parts, strict=False)) if pair[0] != pair[1]), None
        )
        # test/labels.csv is not train/labels.csv, nor fold1 fold2.
        is_another = shared is not None and all(_SETS_APART.search(side[shared]) for side in (wanted, parts))
        if shared != 0 and not is_another and not is_vendored(candidate):
            depth = min(len(wanted), len(parts)) if shared is None else shared
            scored[candidate] = (depth, f"/{candidate}".startswith(f"/{directory}/"))
    best = [candidate for candidate, score in scored.items() if score == max(scored.values())]
    return best[0] if len(best) == 1 else None


def _asked_for(message: str, failure: Failure) -> str | None:
    """The first file that an author's own message names, where it wants it, if the tree has one such."""
    words: list[str] = [word.rstrip(".:") for word in re.findall(r"""[^\s'"`(),;]+""", message)]
    named = next((w for w in words if re.search(r"\w\w\.[A-Za-z]\w*$", w) and not runner_of(w)), None)
    if named is None or failure.tree is None:
        return None
    name = parts_of(named)[-1]
    found = [path for path in failure.tree.files if posixpath.basename(path).lower() == name.lower()]
    if len(found) != 1:
        return None
    if named != name:
        return named
    # With no folder to compare, nothing says that the one in test/ is the one that is wanted.
    if any(map(_SETS_APART.search, parts_of(found[0])[:-1])):
        return None
    script = failure.search(rf'^\s*File "(?:{REPOSITORY}/|(?![/<]))(.+?)", line')
    if script and _BESIDE_THE_SCRIPT.search(message):
        here = posixpath.join(REPOSITORY, failure.arrangement.plan.directory)
        start = REPOSITORY if f'"{REPOSITORY}/' in script[0] else here
        return posixpath.relpath(posixpath.join(start, posixpath.dirname(script[1]), name), here)
    return next((word for word in words if word.endswith("/") and "://" not in word), "") + name


def _value_of(literal: str) -> str | None:
    with suppress(SyntaxError, ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        value = ast.literal_eval(literal)
        return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return None
