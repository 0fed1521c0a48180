"""The SVG badge of a run."""

import re
from dataclasses import dataclass
from html import escape

from reperform.ledger.history import PastRun
from reperform.standards.claims import with_unit
from reperform.standards.text import shortened

_COLOURS = {"green": "#2c7a33", "blue": "#2469a0", "red": "#b3261e", "amber": "#8a6100", "grey": "#666"}
_CHARACTER_WIDTH, _PADDING = 6.4, 12


def label_of(metric: str, value: str, unit: str | None) -> str:
    return f"{metric.replace('_', ' ')} {with_unit(value, unit)}"


def score_label(source: str, passed: int | None, total: int | None) -> str:
    """The name is cut here, so that the score never is."""
    name = shortened(source.removeprefix("suite:"), 24)
    return name if passed is None else f"{name} {passed}/{total}"


@dataclass(frozen=True)
class Badge:
    """Green is kept for a verdict that others confirmed, under a standard no looser than `default`."""

    claim: str | None
    verdict: str
    status: str
    agreeing: int
    looser: bool
    patches: int

    @classmethod
    def of(cls, past: PastRun) -> "Badge":
        run, stands = past.record.body, past.standing
        claims = (label_of(f.claim.metric, f.claim.value, f.claim.unit) for f in run.findings)
        patches, looser = len(run.recipe.patches) if run.recipe else 0, past.standard.looser_than_default
        label = next(claims, None)
        if run.scoring:
            score = run.scoring.score
            label = score_label(run.source.address, *((score.passed, score.total) if score else (None, None)))
        return cls(label, run.verdict, stands.status, stands.count(agrees=True), looser, patches)

    @property
    def message(self) -> str:
        standing = {"unconfirmed": "self-run", "confirmed": f"independently confirmed ×{self.agreeing}"}
        parts = [self.verdict.replace("_", " "), standing.get(self.status, self.status)]
        return " · ".join(parts + ["patched"] * bool(self.patches) + ["looser standard"] * self.looser)

    @property
    def tone(self) -> str:
        if self.status == "disputed" or self.verdict == "contradicted":
            return "red"
        if self.status not in ("confirmed", "unconfirmed") or self.verdict != "verified":
            return "grey"
        return "amber" if self.looser else "green" if self.status == "confirmed" else "blue"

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
