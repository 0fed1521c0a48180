"""The grading: a second party's own attempts at a run's recipe."""

from typing import Literal

from reperform.standards.model import Digest, Model
from reperform.verify.records.header import Header
from reperform.verify.records.run import Execution
from reperform.verify.records.score import Score

Upstream = Literal["found", "not_found", "different", "unchecked"]


class Opinion(Model):
    """What the grader makes of one claim. It stands at the same position as the finding."""

    agrees: bool | None
    needed_pointer: bool


class Grading(Header, Execution):
    """Of a suite's run it has a `score`, from its own encrypted `sheet` of answers, in place of findings."""

    about: Digest
    upstream: Upstream
    could_not_rebuild: str | None
    opinions: tuple[Opinion, ...]
    agrees: bool | None
    score: Score | None = None
    sheet: Digest | None = None

    @property
    def needs(self) -> set[tuple[str, str]]:
        outputs = {(digest, "output") for digest in self.output_digests}
        return outputs | ({(self.sheet, "sheet")} if self.sheet else set())
