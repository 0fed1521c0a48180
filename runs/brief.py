"""Settle which claims one run is to judge, and by what plan. Values stop here: only measures go on."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass

from reperform.runs.claims.extract import Extraction
from reperform.runs.plans.plan import Cue, Plan
from reperform.runs.plans.planner import Planner
from reperform.runs.readings.labels import naming_words
from reperform.runs.readings.names import covered
from reperform.runs.readings.vocabulary import OWN, SUMMARIES
from reperform.runs.sources.document import Document
from reperform.runs.sources.tree import Tree
from reperform.standards.claims import Claim, Rival
from reperform.standards.numbers import Form
from reperform.standards.scale import scale_claim

_MOST_CLAIMS = 500
_MOST_RIVALS = 50


@dataclass(frozen=True)
class Brief:
    """The chosen claim comes first, then the others that the same plan might answer."""

    plan: Plan | None
    claims: list[Claim]


def brief_for(chosen: Claim, extraction: Extraction, document: Document, tree: Tree | None) -> Brief:
    planner = Planner(extraction.outline, extraction.session, tree, posixpath.dirname(document.path or ""))

    def plan_for(claim: Claim) -> Plan | None:
        step, dataset = extraction.pasted_for.get(claim.id), naming_words(claim.dataset or "")
        return planner.plan(Cue(claim.line, step, claim.measure, dataset))

    plan = plan_for(chosen)
    step = extraction.pasted_for.get(chosen.id)
    sharing = [chosen]
    for claim in extraction.claims:
        pasted_for = extraction.pasted_for.get(claim.id)
        if claim.id == chosen.id or len(sharing) >= _MOST_CLAIMS:
            continue
        if (plan and pasted_for in plan.statements) or (
            plan_for(claim) == plan and (plan or pasted_for == step)
        ):
            sharing.append(claim)
    return Brief(plan, [_with_rivals(claim, sharing, extraction) for claim in sharing])


def _with_rivals(claim: Claim, others: Sequence[Claim], extraction: Extraction) -> Claim:
    title = naming_words(extraction.outline.title)
    rivals: list[Rival] = []
    for other in others:
        if len(rivals) < _MOST_RIVALS and _compete(claim, other):
            ours, theirs = _identity(claim, extraction), _identity(other, extraction)
            # The project's own name is what unlabelled output is taken to be about.
            only_ours = tuple(word for word in ours if word not in covered(ours, (*theirs, *title)) | OWN)
            only_theirs = tuple(word for word in theirs if word not in covered(theirs, (*ours, *title)) | OWN)
            # A sentence that disagrees with pasted output of the same thing is wrong, not a rival.
            if only_ours or only_theirs or (other.stated_in == "output") == (claim.stated_in == "output"):
                rivals.append(Rival(ours=only_ours, theirs=only_theirs))
    measure = claim.measure.model_copy(update={"rivals": tuple(dict.fromkeys(rivals))})
    return claim.model_copy(update={"measure": measure})


def _compete(claim: Claim, other: Claim) -> bool:
    """Whether one printed value could be taken for either, although they state different results."""
    ours, theirs = claim.measure.label, other.measure.label
    if (ours.metric, ours.cutoff, set(ours.variants) - SUMMARIES) != (
        theirs.metric,
        theirs.cutoff,
        set(theirs.variants) - SUMMARIES,
    ):
        return False
    if ours.split != theirs.split and (
        None not in (ours.split, theirs.split) or "train" in (ours.split, theirs.split)
    ):
        return False
    if (
        claim.measure.pasted
        and other.measure.pasted
        and claim.measure.pasted.statement != other.measure.pasted.statement
    ):
        return False
    if theirs.settings and not ours.settings:
        return False
    first, second = scale_claim(claim), scale_claim(other)
    rounding = max(first.rounding, second.rounding)
    overlap = min(first.values) - rounding <= max(second.values) and min(second.values) - rounding <= max(
        first.values
    )
    return not overlap and (
        claim.form == other.form
        or Form.ABOUT in (claim.form, other.form)
        or claim.measure.names != other.measure.names
    )


def _identity(claim: Claim, extraction: Extraction) -> tuple[str, ...]:
    """What the claim names, or else what its section does."""
    names = tuple(word for name in claim.measure.names for word in name)
    headings = extraction.outline.headings_above(claim.line)
    return names or (naming_words(headings[-1].text) if headings and claim.stated_in != "output" else ())
