"""A submission that passes. Commit it to a repository of its own to try the suite; freezing leaves it out."""

import statistics


def solve(numbers: list[float]) -> float | None:
    return statistics.median(numbers) if numbers else None
