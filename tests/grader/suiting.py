"""A frozen suite with its three parties, for tests to submit to."""

import json
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from tests.driving import Installation, git, make_repository, write_files

SECRET = "esrever-ni-terces-a"
CASES = [
    {"name": "word", "input": SECRET[::-1], "expected": SECRET},
    {"name": "list", "input": [1, 2.5], "expected": [2.51, 1], "tolerance": 0.01},
]
RIGHT = "def solve(given):\n    return given[::-1]\n"
HALF = "def solve(given):\n    return given[::-1] if isinstance(given, list) else given\n"
_NUMBERS = count()


@dataclass
class Contest:
    folder: Path
    host: Installation
    runner: Installation
    judge: Installation

    @classmethod
    def at(cls, folder, cache):
        return cls(folder, *(Installation(folder / name, cache, {}) for name in ("host", "runner", "judge")))

    def path(self, suffix=""):
        return self.folder / f"{next(_NUMBERS)}{suffix}"

    def write(self, settings="", cases=CASES, **files):
        folder = self.path()
        self.host("suite", "new", folder)
        given = {
            "suite.toml": f'name = "mirror"\npython = "3.12"\n{settings}',
            "cases.json": json.dumps(cases),
        }
        return write_files(folder, given | files)

    def freeze(self, *arguments, **files):
        out = self.path()
        frozen = self.host(
            "suite",
            "freeze",
            self.write(*arguments, **files),
            "-o",
            out,
            "--runner",
            self.runner.trust_file(),
        )
        assert frozen.exit_code == 0, frozen.stderr
        return out

    def answer(self, frozen, solution, *flags, runner=None):
        repository, answers = make_repository(self.path(), {"solution.py": solution}), self.path(".zip")
        commit = git(repository, "rev-parse", "HEAD")
        result = (runner or self.runner)(
            "suite", "answer", frozen / "public.zip", repository, "--commit", commit, "-o", answers, *flags
        )
        assert result.exit_code == 0, result.stderr
        return answers

    def score(self, frozen, solution, *flags):
        answers = self.answer(frozen, solution, *flags)
        return self.judge("suite", "judge", frozen / "private.json", answers, "-o", self.path(".zip"))
