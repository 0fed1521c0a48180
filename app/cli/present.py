"""Show claims, runs and gradings in a terminal."""

from collections.abc import Sequence
from decimal import Decimal

from reperform.cli.present_reviews import say_review_in_brief
from reperform.cli.terminal import Piece, coloured, say, say_field, say_table
from reperform.ledger.history import PastRun
from reperform.standards.claims import Claim
from reperform.standards.identities import abbreviated
from reperform.standards.limits import format_size
from reperform.standards.measurements import Measurement
from reperform.standards.standard import Standard
from reperform.standards.text import shortened
from reperform.standards.verdicts import Attempt, Finding
from reperform.verify.checks.outcome import counted
from reperform.verify.dossier import Revision
from reperform.verify.evidence import Records
from reperform.verify.records.grading import Grading
from reperform.verify.records.header import Judged
from reperform.verify.records.record import Record
from reperform.verify.records.run import Execution, Run
from reperform.verify.standing import Standing, Vote
from reperform.views.reviews import reviews_of
from reperform.views.runs import (
    AGREEMENT,
    claim_context,
    dispute_of,
    finding_detail,
    observed_text,
    repeats_text,
    score_text,
    topic_text,
)


def say_claims(claims: Sequence[Claim]) -> None:
    rows = (
        (c.id, c.title, (c.stated, "bold"), claim_context(c), shortened(" ".join(c.quote.split()), 90))
        for c in claims
    )
    say_table(("id", "metric", "value", "of", "quote"), rows)


def say_findings(findings: Sequence[Finding], attempts: Sequence[Attempt], most: int | None = 10) -> None:
    if not findings:
        return
    first, claim = findings[0], findings[0].claim
    say_field(
        "claim",
        f"{claim.title} ",
        (claim.stated, "bold"),
        f"  {claim_context(claim)}".rstrip(),
        (f"  [{claim.id}]", "dim"),
    )
    say_field("quote", f"“{shortened(claim.quote, 400)}”", (f"  {claim.place}", "dim"))
    if first.observations:
        say_field("observed", (observed_text(first), "bold"), (f"  {repeats_text(first)}", "dim"))
    say_field("verdict", coloured(first.verdict), f": {first.cause.meaning}")
    if detail := finding_detail(first, attempts):
        say_field("detail", detail)
    # A contradiction decides the run's verdict, so it is never among those cut.
    others = sorted(findings[1:], key=lambda finding: finding.verdict != "contradicted")
    if others:
        say()
        rows = (
            (
                f"  {f.claim.id}",
                f.claim.title,
                shortened(claim_context(f.claim), 40),
                f.claim.stated,
                observed_text(f),
                coloured(f.verdict),
            )
            for f in others[:most]
        )
        say_table(("  also judged", "metric", "of", "claimed", "observed", "verdict"), rows)
        if most and len(others) > most:
            say((f"  and {len(others) - most} more, which `reperform show` lists", "dim"))
    say()


def say_measurements(measurements: Sequence[Measurement], attempts: Sequence[Attempt]) -> None:
    for each in measurements:
        if each.value:
            say_field("measured", f"{each.name} ", (each.stated, "bold"), (f"  {repeats_text(each)}", "dim"))
        else:
            why = ": ".join(filter(None, (each.cause.meaning, finding_detail(each, attempts))))
            say_field("no value", f"{each.name}: {why}")


def _heading(run: Run) -> list[Piece]:
    name = [] if run.measurements else [(f"  {run.source.path or run.source.name}", "dim")]
    return [coloured(run.verdict), *_patched(run), f"  {run.source.address}", *name]


def say_run(past: PastRun, *, in_full: bool) -> None:
    run, code = past.record.body, past.record.body.code
    say(*_heading(run))
    if not (run.findings or run.measurements):
        say_field("verdict", run.cause.meaning)
    say_findings(run.findings, run.attempts, None if in_full else 10)
    if code:
        say_field(
            "code",
            f"{code.repository} ",
            (f"commit {code.commit[:12]}" if code.commit else f"SHA-256 {code.tree[:12]}", "dim"),
        )
    say_recipe(run)
    say_standard(past.standard)
    for note in run.notes:
        say_field("note", note)
    if past.standing.lacks_review:
        say_field("note", "it lacks the clean review that its standard demands")
    if run.previous:
        say_field("revises", run.previous[:12], "; its owner did not make this" * past.standing.usurps)
    if in_full:
        _say_details(past)
    say_field("run", past.record.id if in_full else past.record.id[:12], "  ", coloured(past.standing.status))


def say_recipe(run: Run) -> None:
    """From the recipe itself as well as the repairs, which are only the author's account of it."""
    say_measurements(run.measurements, run.attempts)
    if scoring := run.scoring:
        needed = f"  {Decimal(scoring.accept):%} must pass"
        say_field("score", (score_text(scoring), "bold"), (needed, "dim"))
        say_field(
            "submitter",
            scoring.submitter,
            (f"  attempt {scoring.attempt} at suite {scoring.suite[:12]}", "dim"),
        )
    if use := run.model:
        part = (
            f"proposed the {', '.join(use.steps)}" if use.steps else "was asked, and nothing of its was used"
        )
        say_field("model", (use.name, "bold yellow"), f" {part}", (f"  {use.tokens:,} tokens", "dim"))
    for repair in run.repairs:
        say_field("repair", f"{repair.reason}: {repair.change}")
    if (recipe := run.recipe) is None:
        return
    for patch in recipe.patches:
        say_field("patch", (patch.path or "the example", "bold yellow"), (f"  {patch.diff[:12]}", "dim"))
    if bodies := [download.size for download in recipe.downloads if download.sha256]:
        say_field(
            "downloads",
            f"{counted(len(bodies), 'pinned file')}, {format_size(sum(bodies))}, replayed with no network",
        )
    for pin in recipe.inputs:
        say_field(
            "input",
            pin.name,
            (f"  a {pin.kind} of {format_size(pin.size)}, SHA-256 {pin.digest[:12]}", "dim"),
        )
    _say_gpus(run)
    for line in recipe.prepare:
        say_field("prepare", (line, "dim"))
    setting = f"Python {recipe.image.python}" if recipe.image.python else recipe.image.name
    say_field(
        "command",
        recipe.command,
        (f"  {setting}" + (f", in {recipe.directory}" if recipe.directory else ""), "dim"),
    )


def run_row(past: PastRun) -> list[Piece]:
    run = past.record.body
    warnings = {
        "untrusted signer": not past.standing.attributed,
        "looser standard": past.standard.looser_than_default,
        "patched": bool(_patched(run)),
        "a review has concerns": past.standing.reviewed == "concerns",
    }
    return [
        past.record.id[:12],
        run.time,
        run.source.address,
        topic_text(run),
        coloured(run.verdict),
        coloured(past.standing.status),
        ", ".join(warning for warning, applies in warnings.items() if applies),
    ]


def say_standard(standard: Standard, *more: Piece) -> None:
    looser = [("  looser than default", "bold yellow")] if standard.looser_than_default else []
    say_field("standard", standard.terms.name, *more, *looser)


def say_opinions(stands: Standing, records: Records) -> None:
    for vote in stands.votes:
        say_field("grading", f"{vote.record[:12]} ", coloured(AGREEMENT[vote.agrees]), f", {_by(vote)}")
    for vote in stands.disputes:
        dispute = dispute_of(vote, records)
        say_field("dispute", f"{vote.record[:12]} {_by(vote)}")
        for line in (f"“{dispute.reason}”", *dispute.evidence):
            say_field("", (f"  {line}", "dim"))
    for vote, review in reviews_of(stands, records):
        say_review_in_brief(vote.record, review, _by(vote))


def say_revision(revision: Revision[Judged], records: Records) -> None:
    run, stands = revision.record.body, revision.standing
    values = (
        [*map(observed_text, run.findings[:1]), *(m.stated for m in run.measurements)]
        if isinstance(run, Run)
        else []
    )
    observed = f" ({values[0]})" if values else ""
    remarks = [f", expires {stands.expires}"] * bool(stands.expires)
    remarks += [", looser standard"] * revision.standard.looser_than_default
    when = f"{revision.record.id[:12]} {run.time} "
    say_field("revision", when, coloured(run.outcome), f"{observed}, ", coloured(stands.status), *remarks)
    say_opinions(stands, records)


def say_grading(record: Record[Grading]) -> None:
    grading = record.body
    say(coloured(AGREEMENT[grading.agrees]), f"  run {grading.about[:12]}")
    if grading.could_not_rebuild is not None:
        say_field("cause", grading.could_not_rebuild)
    if grading.score:
        say_field("here", f"{grading.score.passed:,} of {grading.score.total:,} passed")
    say_findings(grading.findings, grading.attempts)
    for each, opinion in zip(grading.measurements, grading.opinions, strict=False):
        said = {True: "agrees", False: "dissents", None: "cannot be compared"}[opinion.agrees]
        say_field("here", f"{each.name} ", (each.stated, "bold"), f": {said}")
        if detail := finding_detail(each, grading.attempts):
            say_field("detail", detail)
    for finding, opinion in zip(grading.findings, grading.opinions, strict=False):
        if opinion.agrees is False:
            say_field(
                "dissent", f"on claim {finding.claim.id}: here {observed_text(finding)}, {finding.verdict}"
            )
        if opinion.needed_pointer:
            say_field(
                "note", f"claim {finding.claim.id} was read where the author pointed, not by our own rules"
            )
    _say_gpus(grading, "gpu here")
    say_field("upstream", f"the code was {grading.upstream.replace('_', ' ')}")
    say_field("grading", record.id[:12])


def _say_gpus(made: Execution, label: str = "gpu") -> None:
    for gpu in made.machine.gpus if made.machine else ():
        say_field(label, str(gpu))


def _say_details(past: PastRun) -> None:
    run = past.record.body
    if run.recipe:
        say_field("image", run.recipe.image.digest)
    for number, attempt in enumerate(run.attempts, 1):
        ending = attempt.trouble.detail if attempt.failed and attempt.trouble else "exit status 0"
        memory = f", {format_size(attempt.peak_memory)}" if attempt.peak_memory else ""
        say_field(f"attempt {number}", f"{attempt.seconds} s{memory}: {ending}")
    if machine := run.machine:
        say_field("machine", f"{machine.processor}, {machine.cores} cores, {machine.sandbox}")
    trusted = "trusted" if past.standing.attributed else "not trusted"
    say_field("signed", f"{run.time} by {', '.join(map(abbreviated, past.signers)) or 'nobody'} ({trusted})")
    say_opinions(past.standing, past.dossier.records)
    if past.standing.expires:
        say_field("expires", past.standing.expires)
    for revision in past.dossier.history():
        if revision.record.id != past.record.id:
            say_revision(revision, past.dossier.records)


def _patched(run: Run) -> list[Piece]:
    return [(" with patches", "bold yellow")] if run.recipe and run.recipe.patches else []


def _by(vote: Vote) -> str:
    # In full unless it is trusted already, so that the reader can copy it.
    who = abbreviated(vote.signer) if vote.signer and vote.trusted else vote.signer or "nobody"
    operator = (
        f" ({vote.operator})" if vote.operator and not (vote.signer or "").startswith(vote.operator) else ""
    )
    return f"by {who}{operator}; " + (
        f"not counted: {vote.not_counted.meaning}" if vote.not_counted else "counted"
    )
