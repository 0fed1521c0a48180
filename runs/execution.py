"""Run a recipe as often as the repeat rule says, and judge what it made. Authors and graders both use this."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from reperform.ledger.signing import Attachments
from reperform.runs.bench import Bench
from reperform.runs.observing.given import as_given, given_files
from reperform.runs.observing.observe import Made, observe, observe_unaided_first
from reperform.runs.observing.output import Output
from reperform.runs.observing.results import files_asked_for, result_files
from reperform.sandbox.downloads.recorder import Recorder
from reperform.sandbox.trouble import trouble_of
from reperform.sandbox.workspace import records_reads, regular_files, was_read, was_written
from reperform.standards.claims import Claim
from reperform.standards.judging import judge
from reperform.standards.limits import MB
from reperform.standards.repeats import must_repeat
from reperform.standards.standard import Terms
from reperform.standards.verdicts import Artefact, Attempt, Finding, Observation, Trouble
from reperform.verify.records.recipe import Pointer

Observer = Callable[[Claim, Made], Observation | Trouble]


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
    while must_repeat(attempts, findings, terms.repeats, bench.site.limits.seconds):
        shown = " ".join(bench.recipe.command.split())[:100]
        bench.site.workshop.progress(f"attempt {len(attempts) + 1}: {shown}")
        attempt, made = attempt_of(bench, len(attempts), attachments)
        attempts.append(attempt)
        # Reading a long log is slow, and a repeat often prints the very same bytes.
        made = replace(made, outputs=_as_before(made.outputs, earlier), given=_as_before(made.given, earlier))
        earlier = [*made.outputs, *made.given]
        if sum(len(output.content) for output in made.outputs) > MB:
            bench.site.workshop.progress("reading the output")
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


def attempt_of(
    bench: Bench, number: int, attachments: Attachments, recorder: Recorder | None = None
) -> tuple[Attempt, Made]:
    recipe, site = bench.recipe, bench.site
    with bench.run(recorder) as (outcome, workspace):
        trouble = trouble_of(outcome, site.limits)
        outputs = [
            Output("stdout", outcome.stdout.read_bytes()),
            Output("stderr", outcome.stderr.read_bytes()),
        ]
        given = [Output("the command", "\n".join([*recipe.prepare, recipe.command]).encode())]
        if outcome.succeeded and not recorder:
            files = regular_files(workspace)
            # Where the disk keeps no access times, any file may have been read, but for the document itself.
            knows = records_reads(workspace.parent)
            untouched = (
                {p for p, status in files.items() if not was_read(status)} if knows else {site.document_path}
            )
            given += [*given_files(site.tree, untouched), *_handed_over(bench)]
            written = {p: status.st_size for p, status in files.items() if was_written(status)}
            asked = files_asked_for(recipe, site.result_file)
            outputs += result_files(workspace, written, asked, site.tree, given, site.limits.output)
    artefacts = tuple(Artefact(name=o.name, digest=attachments.add("output", o.content)) for o in outputs)
    attempt = Attempt(
        exit_status=outcome.exit_status,
        seconds=f"{outcome.seconds:.3f}",
        peak_memory=outcome.peak_memory or None,
        artefacts=artefacts,
        trouble=trouble,
    )
    return attempt, Made(number, recipe.command, outputs, given, bench.machine.timed_on)


def _handed_over(bench: Bench) -> Iterator[Output]:
    """Downloads and patches are no more the run's own work than a committed file is."""
    for download in bench.recipe.downloads:
        if download.sha256 and (path := bench.site.store.path(download.sha256)).stat().st_size <= 16 * MB:
            yield from as_given(download.url, path.read_bytes())
    for edit in bench.edits:
        lines = edit.diff.split(b"\n")[2:]
        removed = b"\n".join(line for line in lines if line.startswith(b"-"))
        added = b"\n".join(line[1:] for line in lines if line.startswith(b"+"))
        if set(re.findall(rb"\d+\.?\d*", added)) - set(re.findall(rb"\d+\.?\d*", removed)):
            yield Output(f"the patch to {edit.path or 'the example'}", added)
