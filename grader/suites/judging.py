"""Score signed answers against the private half, and open its commitment when the suite is over."""

from dataclasses import dataclass, replace

from reperform.grader.suites.private import PrivateHalf
from reperform.ledger.exchange import import_bundle
from reperform.ledger.files import locked
from reperform.ledger.history import PastRun, past_run
from reperform.ledger.knowledge import knowledge
from reperform.ledger.ledger import Ledger
from reperform.ledger.signing import Attachments, Authorship, file_new
from reperform.standards.errors import InputError, IntegrityError, NoSuchRecord, NotIntact
from reperform.standards.version import VERSION
from reperform.verify.bundle import Bundle
from reperform.verify.checks.suites import LARGEST_SHEET, cited
from reperform.verify.records.record import Record
from reperform.verify.records.run import Run, Source
from reperform.verify.records.score import CaseResult, Score, Scoring
from reperform.verify.records.suite import Answers, Reveal, Suite
from reperform.verify.scoring import marked, score_of, unsealed


@dataclass(frozen=True)
class Judgement:
    """`cases` and `log` are for the judge's own eyes. The record has the cases only if the suite shows them."""

    run: PastRun
    cases: list[CaseResult]
    log: str
    cached: bool


def judge(ledger: Ledger, private: PrivateHalf, bundle: Bundle, authorship: Authorship) -> Judgement:
    answers = bundle.main.of(Answers)
    if answers is None or not answers.checkable:
        raise InputError(
            f"this is the bundle of {bundle.main.title}", "give the file that `suite answer` wrote"
        )
    if bundle.listing.withheld:
        raise InputError("the bundle withholds the submission's code", "export it without --thin")
    suite = cited(bundle.records, answers.body.suite, Suite)
    opening = private.opening_of(suite)
    _require_a_named_runner(ledger, bundle, answers, suite)
    try:
        content = bundle.objects.read(answers.body.sheet, LARGEST_SHEET)
        sheet = unsealed(content, opening, suite.id, answers.body.code.tree)
    except IntegrityError as error:
        raise NotIntact(error.cause, "have a runner answer again") from None
    cases = marked(sheet, opening)
    changes = {change.id for change in bundle.records.key_changes()}
    reveals = {record.id for record in bundle.records.of(Reveal)}
    import_bundle(ledger, bundle, only={suite.id, answers.id, *reveals, *changes})
    with locked(ledger.folder / ".judging.lock"):
        earlier = scorings(ledger, suite.id)
        run = next((run for run, scoring in earlier.items() if scoring.answers == answers.id), None)
        attempt = 1 + sum(scoring.submitter == answers.body.submitter for scoring in earlier.values())
        as_judge = replace(authorship, cosigners=(private.judge_key,))
        filed = run or _file(ledger, suite, answers, attempt, score_of(cases, opening, suite.body), as_judge)
    past = past_run(ledger, filed)
    is_scored = past.record.body.scoring and past.record.body.scoring.score
    return Judgement(past, cases if is_scored else [], sheet.log, cached=run is not None)


def reveal(ledger: Ledger, private: PrivateHalf, authorship: Authorship) -> Record[Reveal]:
    try:
        _, records = ledger.concerning(private.suite)
    except NoSuchRecord:
        raise InputError(
            f"this ledger lacks suite {private.suite[:12]}",
            "reveal it where it was judged, or import public.zip",
        ) from None
    private.opening_of(cited(records, private.suite, Suite))
    with locked(ledger.folder / ".judging.lock"):
        for earlier in ledger.concerning(private.suite)[1].of(Reveal):
            return earlier
        attachments, as_judge = Attachments(), replace(authorship, cosigners=(private.judge_key,))
        opening = attachments.add("opening", private.opening)
        return file_new(ledger, Reveal, attachments, as_judge, about=private.suite, opening=opening)


def scorings(ledger: Ledger, suite: str) -> dict[str, Scoring]:
    """By run, every attempt at a suite that this ledger holds."""
    with ledger.catalog() as catalog:
        runs = ledger.records(filed.entry for filed in catalog.answering(suite)).of(Run)
    return {run.id: run.body.scoring for run in runs if run.body.scoring}


def require_unrevealed(ledger: Ledger, suite: Record[Suite]) -> None:
    if ledger.concerning(suite.id)[1].of(Reveal):
        raise InputError(
            f"the expected results of {suite.body.name} are revealed, so no further score would be blind",
            "freeze a new suite, with new cases",
        )


def _require_a_named_runner(
    ledger: Ledger, bundle: Bundle, answers: Record[Answers], suite: Record[Suite]
) -> None:
    # In an intact bundle, observed answers are attested by the suite's own judge.
    if answers.body.observed:
        return
    trust = ledger.home.trust().informed_by(knowledge(ledger.home) + bundle.records)
    signers = [s for s in trust.attesters(answers, bundle.records) if s.id not in trust.revoked]
    if not any(signer.is_(runner) for signer in signers for runner in suite.body.runners):
        who = ", ".join(signer.id for signer in signers) or "nobody, or only by a revoked key"
        raise NotIntact(
            f"the answers come from no runner that the suite names: they are attested by {who}",
            "have one of its runners answer, or freeze a new suite with --runner",
        )


def _file(
    ledger: Ledger,
    suite: Record[Suite],
    answers: Record[Answers],
    attempt: int,
    score: Score,
    authorship: Authorship,
) -> str:
    terms, said, attachments = suite.body, answers.body, Attachments()
    require_unrevealed(ledger, suite)
    for digest, role in (*said.code.needs, (terms.standard, "standard")):
        attachments.add(role, ledger.store.path(digest))
    scoring = Scoring(
        suite=suite.id,
        answers=answers.id,
        submitter=said.submitter,
        attempt=attempt,
        outcome=said.outcome,
        accept=terms.accept,
        score=score if terms.attempts is None or attempt <= terms.attempts else None,
    )
    statement = attachments.add("source", suite.statement)
    return file_new(
        ledger,
        Run,
        attachments,
        authorship,
        request=suite.id,
        source=Source(
            address=terms.subject.name, digest=statement, name="suite.json", encoding="utf-8", path=None
        ),
        code=said.code,
        scoring=scoring,
        standard=terms.standard,
        verdict=scoring.cause.verdict,
        cause=scoring.cause,
        tool=VERSION,
        **dict.fromkeys(("recipe", "recipe_digest", "pointer", "machine")),
        **dict.fromkeys(("repairs", "attempts", "findings", "notes"), ()),
    ).id
