"""Check that verdicts follow from observations, and agreement from verdicts and values."""

from reperform.standards.agreement import agreements, overall_agreement
from reperform.standards.errors import IntegrityError
from reperform.standards.judging import rejudge
from reperform.standards.measurements import measured
from reperform.standards.repeats import must_repeat
from reperform.standards.standard import Repeats
from reperform.verify.checks.outcome import Unchecked, counted, require
from reperform.verify.evidence import Objects, Records
from reperform.verify.records.grading import Grading
from reperform.verify.records.header import Header
from reperform.verify.records.recipe import recipe_digest
from reperform.verify.records.record import Record
from reperform.verify.records.run import Execution, Run


def verdicts(records: Records, objects: Objects) -> str:
    for record, execution in executions(records):
        run = _run_of(record, records)
        digest = recipe_digest(run.code, run.recipe, as_signed=True) if run.recipe else None
        require(execution.recipe_digest == digest, f"{record.title} names another recipe than the run holds")
        require(run.recipe or not execution.attempts, f"{record.title} has attempts, but there is no recipe")
        if run.recipe and execution.machine and execution.attempts:
            require(
                run.recipe.gpu == bool(execution.machine.gpus),
                f"{record.title} and its recipe differ on whether it had a GPU",
            )
        terms = objects.standard(run.standard).terms
        for finding in execution.findings if record.checkable else ():
            derived = rejudge(finding, execution.attempts, terms.tolerance)
            stated = f"{record.title} says {finding.verdict} ({finding.cause}) of claim {finding.claim.id}"
            require(
                derived == finding, f"{stated}, but its evidence gives {derived.verdict} ({derived.cause})"
            )
        for each in execution.measurements if record.checkable else ():
            follows = each == measured(
                each.name, each.label, execution.attempts, each.observations, each.unobserved
            )
            require(follows, f"what {record.title} says of {each.name} does not follow from its evidence")
        if execution is run:
            cause = run.cause_given(run.findings)
            leads = (run.verdict, run.cause) == (cause.verdict, cause)
            require(leads, f"the verdict of {record.title} is not that of its claims")
            # A grader's own time limit may be shorter, so only the author is held to the count.
            require(_repeated_by_the_rule(run, terms.repeats), f"{record.title} breaks the repeat rule")
    return "each verdict follows from its observations, under the run's standard"


def agreement(records: Records, objects: Objects) -> str:
    gradings = [record for record in _gradings_of_runs(records) if record.checkable]
    for record in gradings:
        grading, run = record.body, _run_of(record, records)
        expected = [] if grading.could_not_rebuild is not None else [f.claim.assertion for f in run.findings]
        graded = [finding.claim.assertion for finding in grading.findings]
        require(graded == expected, f"{record.title} does not judge the run's claims")
        asked, taken = ([(m.name, m.metric) for m in each.measurements] for each in (run, grading))
        require(
            taken == (asked if grading.could_not_rebuild is None else []),
            f"{record.title} does not measure what the run did",
        )
        derived = agreements(
            zip(run.findings, grading.findings, strict=False),
            zip(run.measurements, grading.measurements, strict=False),
            objects.standard(run.standard).terms.tolerance,
        )
        stated = [opinion.agrees for opinion in grading.opinions]
        overall = overall_agreement(derived)
        if run.scoring and run.scoring.score and grading.score:
            overall = grading.score == run.scoring.score
        follows = stated == derived and grading.agrees == overall
        require(follows, f"the agreement that {record.title} states does not follow from its values")
    if not gradings:
        return "there is no grading to check"
    return f"agreement or dissent follows from the values in {counted(len(gradings), 'grading')}"


def executions(records: Records) -> list[tuple[Record[Header], Execution]]:
    found: list[Record[Run] | Record[Grading]] = [*records.of(Run), *_gradings_of_runs(records)]
    return [(record, record.body) for record in found]


def _gradings_of_runs(records: Records) -> list[Record[Grading]]:
    decisions = {record.id for record in records.by_id.values() if record.kind == "decision"}
    return [record for record in records.of(Grading) if record.body.about not in decisions]


def _run_of(record: Record[Header], records: Records) -> Run:
    run = records.run_of(record)
    if run is None:
        raise IntegrityError(f"the run that {record.title} is about is missing")
    if not run.checkable:
        raise Unchecked(f"{run.title} was judged under rules {run.body.rules}, which this version lacks")
    return run.body


def _repeated_by_the_rule(run: Run, rule: Repeats) -> bool:
    if not run.attempts or run.recipe is None:
        return True
    due = must_repeat(run.attempts, run.findings, rule, run.recipe.limits.seconds, run.measurements)
    return not due and len(run.attempts) <= rule.most
