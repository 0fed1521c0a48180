"""Run a recipe as often as the repeat rule says, and judge what it made. Authors and graders both use this."""

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reperform.ledger.signing import Attachments
from reperform.runs.observing.given import given_files
from reperform.runs.observing.observe import Made, observe, observe_unaided_first
from reperform.runs.observing.output import Output
from reperform.runs.observing.results import files_asked_for, result_files
from reperform.runs.plans.examples import EXAMPLE_FILE
from reperform.runs.sources.tree import Tree
from reperform.sandbox.image.conda import open_to_all
from reperform.sandbox.interface import JOB, PACKAGES, REPOSITORY, BuiltImage, Job
from reperform.sandbox.machine import tuning
from reperform.sandbox.trouble import trouble_of
from reperform.sandbox.workshop import Workshop
from reperform.sandbox.workspace import records_reads, regular_files, unpack, was_read, was_written
from reperform.standards.claims import Claim
from reperform.standards.judging import judge
from reperform.standards.limits import MB, RunLimits
from reperform.standards.repeats import must_repeat
from reperform.standards.standard import Terms
from reperform.standards.verdicts import Artefact, Attempt, Finding, Observation, Trouble
from reperform.verify.records.recipe import Pointer, Recipe

Observer = Callable[[Claim, Made], Observation | Trouble]


@dataclass(frozen=True)
class Bench:
    """A recipe with everything that it pins at hand. `result_file` is kept whatever its format."""

    workshop: Workshop
    recipe: Recipe
    tree: Tree | None
    image: BuiltImage
    packages: Path | None
    example: bytes | None
    limits: RunLimits
    document_path: str | None
    result_file: str | None


def authors_observer(chosen: str, pointer: Pointer | None) -> Observer:
    """A pointer is for the chosen claim alone."""

    def observer(claim: Claim, made: Made) -> Observation | Trouble:
        own = pointer if claim.id == chosen else None
        if own and (own.file or own.pattern):
            return observe(claim.measure, made, own)
        return observe_unaided_first(claim.measure, made, own)

    return observer


def measure(
    bench: Bench,
    claims: Sequence[Claim],
    observer: Observer,
    terms: Terms,
    attachments: Attachments,
    *,
    keep_unanswered: bool = False,
) -> tuple[list[Attempt], list[Finding]]:
    """Unless asked to keep them, claims after the first are dropped if the first attempt does not answer them."""
    attempts: list[Attempt] = []
    findings: list[Finding] = []
    earlier: list[Output] = []
    seen: list[tuple[Claim, list[Observation | Trouble]]] = [(claim, []) for claim in claims]
    while must_repeat(attempts, findings, terms.repeats, bench.limits.seconds):
        shown = " ".join(bench.recipe.command.split())[:100]
        bench.workshop.progress(f"attempt {len(attempts) + 1}: {shown}")
        attempt, made = _attempt(bench, len(attempts), attachments)
        attempts.append(attempt)
        # Reading a long log is slow, and a repeat often prints the very same bytes.
        made = replace(made, outputs=_as_before(made.outputs, earlier), given=_as_before(made.given, earlier))
        earlier = [*made.outputs, *made.given]
        if sum(len(output.content) for output in made.outputs) > MB:
            bench.workshop.progress("reading the output")
        for claim, results in seen if not attempt.failed else ():
            results.append(observer(claim, made))
        if len(attempts) == 1 and not keep_unanswered:
            seen[1:] = [
                (c, results) for c, results in seen[1:] if results and isinstance(results[0], Observation)
            ]
        findings = [_finding(claim, results, attempts, terms) for claim, results in seen]
    return attempts, findings


def _as_before(outputs: Sequence[Output], earlier: Sequence[Output]) -> list[Output]:
    known = {output: output for output in earlier}
    return [known.get(output, output) for output in outputs]


def _finding(
    claim: Claim, results: Sequence[Observation | Trouble], attempts: Sequence[Attempt], terms: Terms
) -> Finding:
    observations = [result for result in results if isinstance(result, Observation)]
    unobserved = next((result for result in results if isinstance(result, Trouble)), None)
    return judge(claim, attempts, observations, unobserved, terms.tolerance)


def _attempt(bench: Bench, number: int, attachments: Attachments) -> tuple[Attempt, Made]:
    """Each attempt starts from a fresh tree, so that none can read what an earlier one left."""
    recipe = bench.recipe
    with bench.workshop.cache.scratch() as scratch:
        workspace = scratch / "repo"
        unpack(bench.tree.items() if bench.tree else (), workspace)
        readable = {PACKAGES: bench.packages} if bench.packages else {}
        if bench.example is not None:
            readable[JOB] = scratch / "job"
            readable[JOB].mkdir()
            (readable[JOB] / EXAMPLE_FILE).write_bytes(bench.example)
            open_to_all(readable[JOB])
        directory = posixpath.join(REPOSITORY, recipe.directory or "")
        variables = tuning() | recipe.variables
        job = Job(
            bench.image,
            recipe.command,
            bench.limits,
            scratch,
            directory,
            variables,
            readable,
            {REPOSITORY: workspace},
        )
        outcome = bench.workshop.sandbox.run(job)
        trouble = trouble_of(outcome, bench.limits)
        outputs = [
            Output("stdout", outcome.stdout.read_bytes()),
            Output("stderr", outcome.stderr.read_bytes()),
        ]
        given = [Output("the command", recipe.command.encode())]
        if outcome.succeeded:
            files = regular_files(workspace)
            # Where the disk keeps no access times, any file may have been read, but for the document itself.
            knows = records_reads(scratch)
            untouched = (
                {p for p, status in files.items() if not was_read(status)} if knows else {bench.document_path}
            )
            given += given_files(bench.tree, untouched)
            written = {p: status.st_size for p, status in files.items() if was_written(status)}
            asked = files_asked_for(recipe, bench.result_file)
            outputs += result_files(workspace, written, asked, bench.tree, given, bench.limits.output)
    artefacts = tuple(Artefact(name=o.name, digest=attachments.add("output", o.content)) for o in outputs)
    attempt = Attempt(
        exit_status=outcome.exit_status,
        seconds=f"{outcome.seconds:.3f}",
        peak_memory=outcome.peak_memory or None,
        artefacts=artefacts,
        trouble=trouble,
    )
    return attempt, Made(number, recipe.command, outputs, given)
