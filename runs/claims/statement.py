"""A result as it was found, before it is ranked and named."""

from dataclasses import dataclass
from typing import Literal

from reperform.standards.claims import Label, Pasted
from reperform.standards.numbers import Quantity


@dataclass(frozen=True)
class Stated:
    """`step` is the line of the command or example whose pasted output holds it."""

    quantity: Quantity
    label: Label
    quote: str
    line: int
    stated_in: Literal["prose", "table", "output", "index"]
    subject: str = ""
    dataset: str = ""
    context: str = ""
    is_baseline: bool = False
    pasted: Pasted | None = None
    step: int | None = None
    against: tuple[str, ...] = ()
