"""How far repeats of one measurement scatter."""

from collections.abc import Sequence
from decimal import Decimal

MOST_REPEATS = 10

# The 99.5th percentile of Student's t, for 1 to 9 degrees of freedom.
_T = ("63.657", "9.925", "5.841", "4.604", "4.032", "3.707", "3.499", "3.355", "3.250")


def mean_of(values: Sequence[Decimal]) -> Decimal:
    return sum(values, Decimal(0)) / len(values)


def prediction_margin(values: Sequence[Decimal]) -> Decimal:
    """Half the width of the 99% prediction interval for one more repeat; zero when they show no spread."""
    count, mean = len(values), mean_of(values)
    if len(set(values)) < 2:
        return Decimal(0)
    variance = sum(((value - mean) ** 2 for value in values), Decimal(0)) / (count - 1)
    return Decimal(_T[min(count, MOST_REPEATS) - 2]) * (variance * (1 + Decimal(1) / count)).sqrt()
