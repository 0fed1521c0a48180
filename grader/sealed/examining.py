"""Rebuild one workspace, run its task's tests in a sandbox of its own, and read the verdict."""

import ast
import json
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from importlib.resources import files
from pathlib import Path, PurePosixPath

from reperform.ledger.files import digest_of, write_durably
from reperform.sandbox.interface import JOB, PACKAGES, RESULTS, BuiltImage, Job
from reperform.sandbox.machine import tuning
from reperform.sandbox.ownership import open_to_all
from reperform.sandbox.workshop import Workshop
from reperform.sandbox.workspace import regular_files, walk
from reperform.standards.errors import InputError, NotIntact, SetupError
from reperform.verify.records.recipe import Recipe
from reperform.verify.records.score import CaseVerdict

WORKSPACE, TESTS = "/app", "/tests"
# Isolated, so that no variable, user site or working folder adds to what Python imports as it starts.
COMMAND = ("python", "-I", "-B", f"{JOB}/driver.py", f"{RESULTS}/order.json")
_PYTEST_FILES = ("test_*.py", "*_test.py")


@dataclass(frozen=True)
class Examined:
    """`output` can quote the tests. `stopped` is whether a limit ended them."""

    verdict: CaseVerdict
    output: bytes
    stopped: bool
    passed: int = 0
    failed: int = 0
    pytest: str = ""


@dataclass(frozen=True)
class Examiner:
    """`logs` is a folder for the tests' output, which is otherwise dropped."""

    workshop: Workshop
    recipe: Recipe
    image: BuiltImage
    packages: Path | None
    logs: Path | None

    def examine(self, name: str, tests: Mapping[str, bytes], workspace: Path) -> Examined:
        ready, passing = secrets.token_hex(16), secrets.token_hex(16)
        hidden, named = _hidden_and_named(name, tests)
        sources = {f"{TESTS}/{path}": tests[path].hex() for path in hidden}
        order = {"tests": TESTS, "workspace": WORKSPACE, "sources": sources, "named": sorted(named)}
        _drop_links_out_of(workspace)
        with self.workshop.cache.scratch() as scratch:
            given = {
                "job/driver.py": files("reperform.grader.sealed").joinpath("driver.py").read_bytes(),
                "job/pytest.ini": b"[pytest]\n",
                "order/order.json": json.dumps(order | {"ready": ready, "pass": passing}).encode(),
                **{f"tests/{path}": b"" if path in hidden else content for path, content in tests.items()},
            }
            for path, content in given.items():
                (scratch / path).parent.mkdir(parents=True, exist_ok=True)
                (scratch / path).write_bytes(content)
            readable = {JOB: scratch / "job", TESTS: scratch / "tests"}
            for folder in readable.values():
                open_to_all(folder)
            readable |= {PACKAGES: self.packages} if self.packages else {}
            writable, variables = {WORKSPACE: workspace, RESULTS: scratch / "order"}, self.recipe.variables
            self.workshop.progress(f"running the tests of {name}")
            command, limits = self.recipe.command, self.recipe.limits
            outcome = self.workshop.sandbox.run(
                Job(self.image, command, limits, scratch, WORKSPACE, tuning() | variables, readable, writable)
            )
            output = outcome.stdout.read_bytes() + outcome.stderr.read_bytes()
        if self.logs:
            write_durably(self.logs / f"{name.replace('/', '_')}.log", output, 0o600)
        if outcome.exceeded:
            return Examined("error", output, stopped=True)
        if ready.encode() not in output:
            raise SetupError(
                f"pytest did not start for {name}",
                "the image needs pytest, and a Python from 3.8 that can read the tests; --logs DIR keeps the output",
            )
        pattern = rf"^({ready}|{passing}) (\d{{1,9}}) (\d{{1,9}}) ([\w.+]{{1,40}})$".encode()
        if not (outcome.succeeded and (reports := re.findall(pattern, output, re.MULTILINE))):
            return Examined("error", output, stopped=False)
        word, passed, failed, version = (part.decode() for part in reports[-1])
        return Examined(
            "pass" if word == passing else "fail", output, False, int(passed), int(failed), version
        )


def require_pinned(name: str, folder: Path, pinned: Mapping[str, str]) -> None:
    found = {path: digest_of(folder / path) for path in regular_files(folder)}
    for path, _ in sorted(found.items() ^ pinned.items()):
        raise NotIntact(
            f"{path[:200]!r} in the workspace of {name} is not the file that was signed", "pack it again"
        )


def require_runnable(name: str, tests: Mapping[str, bytes]) -> None:
    if not any(_matches(path, _PYTEST_FILES) for path in tests):
        raise InputError(f"the task {name} has no pytest file", "name one test_*.py or *_test.py")
    _hidden_and_named(name, tests)


def _hidden_and_named(name: str, tests: Mapping[str, bytes]) -> tuple[set[str], set[str]]:
    """The pytest files with the modules that they import, and every module's name that those mention."""
    pending = {path for path in tests if _matches(path, (*_PYTEST_FILES, "conftest.py"))}
    hidden, imported, quoted = set[str](), set[str](), set[str]()
    while pending:
        hidden.add(path := pending.pop())
        try:
            nodes = list(ast.walk(ast.parse(tests[path])))
        except (SyntaxError, ValueError) as error:
            line = getattr(error, "lineno", None) or 1
            raise InputError(f"{name}/{path}, line {line}, is not valid Python", "correct it") from None
        imported.update(part for node in nodes for module in _imports(node) for part in module.split("."))
        texts = (n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str))
        quoted.update(word for text in texts if (word := text.partition(".")[0]).isidentifier())
        modules = (path for path in tests.keys() - hidden if path.endswith(".py"))
        pending |= {path for path in modules if imported.intersection(path.removesuffix(".py").split("/"))}
    return hidden, imported | quoted


def _imports(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield from (alias.name for alias in node.names)
    if isinstance(node, ast.ImportFrom) and node.module:
        yield node.module


def _matches(path: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch(PurePosixPath(path).name, pattern) for pattern in patterns)


def _drop_links_out_of(workspace: Path) -> None:
    """An output that is a link to the tests' own expected file would equal it."""
    links = [workspace / path for path, _ in walk(workspace) if (workspace / path).is_symlink()]
    inside = workspace.resolve()
    for link in [link for link in links if not Path(os.path.realpath(link)).is_relative_to(inside)]:
        link.unlink()
