"""A labelled value in program output."""

from dataclasses import dataclass

from reperform.runs.readings.labels import without_numbers
from reperform.standards.claims import Label
from reperform.standards.numbers import Quantity


@dataclass(frozen=True)
class Banner:
    """A line that introduces those below it. One that is `marked` as a title also names what they measure."""

    text: str = ""
    words: tuple[str, ...] = ()
    marked: bool = False


@dataclass(frozen=True)
class Reading:
    """The quantity's offsets are into line `row`. `progress` is the last epoch or step seen by then."""

    label: Label
    quantity: Quantity
    row: int
    subject: str = ""
    line: str = ""
    banner: Banner = Banner()
    progress: float | None = None
    statement: int | None = None

    @property
    def shape(self) -> str:
        return " ".join(without_numbers(self.line[:300]).split())
