"""Checks that what records say follows from the bytes that they pin."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from reperform.standards.agreement import agreements, overall_agreement
from reperform.standards.errors import InputError, IntegrityError
from reperform.standards.judging import rejudge
from reperform.standards.measurements import measured
from reperform.standards.numbers import quantities
from reperform.standards.repeats import must_repeat
from reperform.standards.standard import Repeats
from reperform.standards.text import decode, page_finder
from reperform.standards.verdicts import Printed
from reperform.verify.checks.outcome import Check, Unchecked, attempt, counted, require
from reperform.verify.checks.parts import Archives
from reperform.verify.checks.receipts import receipts
from reperform.verify.checks.suites import commitment, suite
from reperform.verify.evidence import Objects, Records, Withheld
from reperform.verify.records.decision import Decision
from reperform.verify.records.grading import Grading
from reperform.verify.records.header import Header
from reperform.verify.records.recipe import recipe_digest
from reperform.verify.records.record import Record
from reperform.verify.records.run import Execution, Run

_CONTINUES_BEFORE = re.compile(rb"(?:[0-9]\.?|(?<![A-Za-z0-9.])\.|(?<![A-Za-z0-9-])-|[0-9][eE][-+]?)\Z")
_CONTINUES_AFTER = re.compile(rb"[0-9]|\.[0-9]|[eE][-+]?[0-9]")
_DIGITS = re.compile(r"[0-9]+(?:[.,][0-9]+)*")
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")


def tree(records: Records, objects: Objects) -> str:
    established = "the run names no code"
    archives = Archives(objects, {run.body.source.path for run in records.of(Run)})
    for run in records.of(Run):
        code, source = run.body.code, run.body.source
        require(code or source.path is None, "the source has a path, but there is no code")
        if code is None:
            continue
        found = archives.survey(code.tree, code.format, code.commit).digests
        require(
            source.path is None or found.get(source.path) == source.digest,
            f"the source is not the code's {source.path}",
        )
        established = f"the code is the {code.kind} with SHA-256 {code.tree[:12]}"
        if code.commit and code.commit_object:
            require(code.format == "tar", "the archive of a commit is not a plain tar")
            archives.require_tree_of(code.commit, code.commit_object, code.tree)
            established = f"the code is the tree of commit {code.commit[:12]}"
        archives.require_parts(code)
    return established


def quotes(records: Records, objects: Objects) -> str:
    count = 0
    for run in records.of(Run):
        source = run.body.source
        content = objects.read(source.transcript or source.digest, objects.limits.document)
        try:
            lines = decode(content, source.name, "utf-8" if source.transcript else source.encoding).split(
                "\n"
            )
        except InputError as error:
            raise IntegrityError(error.cause) from None
        page_of = page_finder(lines)
        for claim in (finding.claim for finding in run.body.findings):
            place = "\n".join(lines[max(claim.line - 1, 0) : claim.line + claim.quote.count("\n")])
            require(
                claim.quote in place,
                f"the quote of claim {claim.id} is not at line {claim.line} of the source",
            )
            require(
                claim.page in (None, page_of(claim.line)),
                f"the quote of claim {claim.id} is not on page {claim.page} of the source",
            )
            require(states(claim.quote, claim.value), f"the value of claim {claim.id} is not in its quote")
            require(
                all(any(named in line for line in lines) for named in claim.measure.hardware),
                f"the hardware of claim {claim.id} is not named in the source",
            )
            count += 1
    transcribed = any(run.body.source.transcript for run in records.of(Run))
    where = "the author's transcript of the source" if transcribed else "the source"
    return f"{counted(count, 'quote')} found in {where}, with the claimed value"


def observations(records: Records, objects: Objects) -> str:
    by_artefact: dict[str, list[Printed]] = defaultdict(list)
    for record, execution in _executions(records):
        read = [(finding.claim.metric, finding.observations) for finding in execution.findings]
        for metric, values in (*read, *((each.metric, each.observations) for each in execution.measurements)):
            numbers = [seen.attempt for seen in values]
            require(numbers == sorted(set(numbers)), f"{record.title} reads one attempt twice for a claim")
            for seen in values:
                its_attempt = (
                    execution.attempts[seen.attempt] if seen.attempt < len(execution.attempts) else None
                )
                made = (
                    [a.digest for a in its_attempt.artefacts]
                    if its_attempt and not its_attempt.failed
                    else []
                )
                for printed in filter(None, (seen, seen.divisor)):
                    require(
                        printed.artefact in made,
                        f"{record.title} reads {printed.value} from bytes that no successful attempt made",
                    )
                    by_artefact[printed.artefact].append(printed)
                require(
                    seen.divisor is None or metric == "speedup",
                    f"{record.title} divides one value by another for a claim that is no speed-up",
                )
                require(
                    seen.processor in (None, execution.machine and execution.machine.timed_on),
                    f"{record.title} judges a speed on another processor than its machine's",
                )
    unseen = 0
    for digest, readings in by_artefact.items():
        try:
            _require_printed(digest, readings, objects)
        except Withheld:
            # The rest are still checked, or one withheld log would cover for a false value in another.
            unseen += len(readings)
    total = counted(sum(map(len, by_artefact.values())), "value")
    if unseen:
        raise Unchecked(f"{unseen} of {total} could not be checked against their output, which is withheld")
    return f"{total} found at the recorded bytes"


def _require_printed(digest: str, readings: list[Printed], objects: Objects) -> None:
    with objects.open(digest) as file:
        for printed in sorted(readings, key=lambda printed: printed.start):
            lead = min(printed.start, 16)
            file.seek(printed.start - lead)
            before, value, after = file.read(lead), file.read(len(printed.value.encode())), file.read(3)
            where = f"bytes {printed.start} to {printed.end} of output {digest[:12]}"
            require(
                value == printed.value.encode() and len(value) == printed.end - printed.start,
                f"{printed.value} is not at {where}",
            )
            require(stands_alone(before, after), f"{printed.value} is only a part of the number at {where}")


def rules(records: Records, objects: Objects) -> str:
    objects.standards_of(records)
    for record in records.by_id.values():
        if not record.checkable:
            raise Unchecked(f"this version does not know the kind or the rules of {record.title}")
    return "this version knows every record's kind and rules"


def verdicts(records: Records, objects: Objects) -> str:
    for record, execution in _executions(records):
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


def check_content(records: Records, objects: Objects) -> list[Check]:
    return list(checking_content(records, objects))


def checking_content(records: Records, objects: Objects) -> Iterator[Check]:
    checks = [rules, tree, quotes, observations, verdicts, receipts, agreement]
    if records.of(Decision):
        # Its readers of dates and XML are slow to import, and most bundles need none.
        from reperform.verify.checks.decisions import citations, decision

        checks += [decision, citations]
    if any(
        r.kind in ("suite", "answers", "reveal") or getattr(r.body, "scoring", None)
        for r in records.by_id.values()
    ):
        checks += [suite, commitment]
    if any(record.kind == "review" for record in records.by_id.values()):
        from reperform.verify.checks.reviews import reviews

        checks.append(reviews)
    return (attempt(check.__name__, partial(check, records, objects)) for check in checks)


def _executions(records: Records) -> list[tuple[Record[Header], Execution]]:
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


def states(quote: str, value: str) -> bool:
    """Markup may stand inside a range, so ask for each number, whole."""
    unseen = set(_DIGITS.findall(value)).difference(_DIGITS.findall(quote))
    lists_apart = (number for found in quantities(quote) for number in _DIGITS.findall(found.value))
    return not unseen or unseen.issubset(lists_apart)


def stands_alone(before: bytes, after: bytes) -> bool:
    """Whether the bytes around a value leave it a whole number, and not the part of a longer one."""
    return not (_CONTINUES_BEFORE.search(_COLOUR.sub(b" ", before)) or _CONTINUES_AFTER.match(after))
