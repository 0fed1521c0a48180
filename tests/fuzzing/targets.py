"""What a target is: a function of bytes that returns, or raises one of our own errors.

To add one, put `@target(seeds)` on a function in any module of this folder. It is then `MODULE.FUNCTION`.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from reperform.standards.errors import ReperformError


@dataclass(frozen=True)
class Target:
    name: str
    function: Callable[[bytes], object]
    seeds: Callable[[], Iterable[bytes]]

    def __call__(self, content):
        with suppress(ReperformError):
            self.function(content)


def target(seeds):
    """`seeds` gives the well-formed inputs that fuzzing starts from."""
    return lambda f: Target(f"{f.__module__.rpartition('.')[2]}.{f.__name__}", f, seeds)


def modules():
    """Those that hold targets, found without importing them."""
    return sorted(p.stem for p in Path(__file__).parent.glob("*.py") if "\n@target(" in p.read_text())


def targets(name):
    """`name` is MODULE.FUNCTION, or MODULE for all of its targets."""
    module = name.partition(".")[0]
    held = vars(import_module(f"tests.fuzzing.{module}")).values() if module in modules() else ()
    return [each for each in held if isinstance(each, Target) and name in (module, each.name)]


def edited(seed, edits):
    """Each edit is a place, a length to take out there, and the bytes to put in."""
    content = bytearray(seed)
    for place, length, replacement in edits:
        start = place % (len(content) + 1)
        content[start : start + length] = replacement
    return bytes(content)
