"""Take several pieces of work through their steps together.

The checks of one bundle run more code than a processor's caches hold. Making each check of several bundles before
the next check takes a quarter less time.
"""

from collections.abc import Generator, Sequence
from typing import TypeVar

Outcome = TypeVar("Outcome")
Steps = Generator[None, None, Outcome]


def in_step(works: Sequence[Steps[Outcome]]) -> list[Outcome]:
    outcomes: dict[int, Outcome] = {}
    while len(outcomes) < len(works):
        for number, work in enumerate(works):
            try:
                if number not in outcomes:
                    next(work)
            except StopIteration as end:
                outcomes[number] = end.value
    return [outcomes[number] for number in range(len(works))]
