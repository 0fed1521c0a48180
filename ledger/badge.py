"""The SVG badge of a run or a decision."""

import re
from dataclasses import dataclass
from html import escape

from reperform.ledger.history import Past, PastRun
from reperform.standards.claims import with_unit
from reperform.standards.text import shortened
from reperform.verify.inquiries.consensus import is_provisional, own_votes
from reperform.verify.records.decision import Decision
from reperform.verify.records.header import Judged
from reperform.verify.records.run import Run

_COLOURS = {"green": "#2c7a33", "blue": "#2469a0", "red": "#b3261e", "amber": "#8a6100", "grey": "#666"}
_CHARACTER_WIDTH, _PADDING = 6.4, 12
# What `Badge.of` finds in the records, for every decision at once.
DECISIONS = """
SELECT d.*, coalesce(own.upheld, false) AS self_validated FROM decisions d LEFT JOIN (
    SELECT run, bool_and(agrees) AS upheld FROM gradings WHERE not_counted = 'self_grading' GROUP BY run
) own ON own.run = d.id
"""


def label_of(metric: str, value: str, unit: str | None) -> str:
    return f"{metric.replace('_', ' ')} {with_unit(value, unit)}"


def score_label(source: str, passed: int | None, total: int | None) -> str:
    """The name is cut here, so that the score never is."""
    name = shortened(source.removeprefix("suite:"), 24)
    return name if passed is None else f"{name} {passed}/{total}"


@dataclass(frozen=True)
class Badge:
    """Green is kept for a verdict that others confirmed, under a standard no looser than `default`.

    A decision has its question as the `claim`. `self_validated` is for one that its asker's own validators all upheld.
    """

    claim: str | None
    verdict: str
    status: str
    agreeing: int
    looser: bool = False
    patches: int = 0
    provisional: bool = False
    self_validated: bool = False

    @classmethod
    def of(cls, past: Past[Judged]) -> "Badge":
        if ran := past.of(Run):
            return cls._of_run(ran)
        decided = past.of(Decision)
        assert decided is not None, "only runs and decisions are judged"
        return cls._of_decision(decided)

    @classmethod
    def _of_run(cls, past: PastRun) -> "Badge":
        run, stands = past.record.body, past.standing
        claims = (label_of(f.claim.metric, f.claim.value, f.claim.unit) for f in run.findings)
        patches, looser = len(run.recipe.patches) if run.recipe else 0, past.standard.looser_than_default
        label = next(claims, None)
        for each in run.measurements[:1]:
            label = label_of(each.metric, each.value, each.unit) if each.value else None
        if run.scoring:
            score = run.scoring.score
            label = score_label(run.source.address, *((score.passed, score.total) if score else (None, None)))
        return cls(label, run.verdict, stands.status, stands.count(agrees=True), looser, patches)

    @classmethod
    def _of_decision(cls, past: Past[Decision]) -> "Badge":
        asked, stands = past.record.body, past.standing
        return cls(
            asked.question,
            asked.outcome,
            stands.status,
            stands.count(agrees=True),
            provisional=is_provisional(asked.inquiry.rests_on_model, stands),
            self_validated=bool(own_votes(stands, agrees=True)) and not own_votes(stands, agrees=False),
        )

    @property
    def message(self) -> str:
        alone = "self-validated" if self.self_validated and not self.provisional else "self-run"
        standing = {"unconfirmed": alone, "confirmed": f"independently confirmed ×{self.agreeing}"}
        parts = [self.verdict.replace("_", " "), *["provisional"] * self.provisional]
        parts.append(standing.get(self.status, self.status))
        return " · ".join(parts + ["patched"] * bool(self.patches) + ["looser standard"] * self.looser)

    @property
    def tone(self) -> str:
        if self.status == "disputed" or (self.verdict in ("contradicted", "FAIL") and not self.provisional):
            return "red"
        if self.verdict == "measured" and self.status in ("confirmed", "unconfirmed"):
            return "blue"
        if self.status not in ("confirmed", "unconfirmed") or self.verdict not in (
            "verified",
            "PASS",
            "FAIL",
        ):
            return "grey"
        if self.looser or self.provisional:
            return "amber"
        return "green" if self.status == "confirmed" else "blue"

    @property
    def colour(self) -> str:
        return _COLOURS[self.tone]

    def svg(self) -> bytes:
        # XML cannot hold control characters even when they are escaped.
        label = shortened(re.sub(r"[^ -~\xa0-\u2027]+", " ", self.claim or "reperform"), 40)
        left, right = (round(len(text) * _CHARACTER_WIDTH) + _PADDING for text in (label, self.message))
        title = escape(f"Reperform: {label}: {self.message}")
        texts = "".join(
            f'<text x="{start + _PADDING // 2}" y="14" textLength="{width - _PADDING}">{escape(text)}</text>'
            for text, start, width in ((label, 0, left), (self.message, left, right))
        )
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + right}" height="20" role="img"'
            f' aria-label="{title}"><title>{title}</title>'
            f'<clipPath id="c"><rect width="{left + right}" height="20" rx="3"/></clipPath>'
            f'<g clip-path="url(#c)"><rect width="{left}" height="20" fill="#444"/>'
            f'<rect x="{left}" width="{right}" height="20" fill="{self.colour}"/></g>'
            f'<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">{texts}</g></svg>\n'
        ).encode()
