"""Find what one attempt says of one measure. The claimed value is never passed in."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reperform.runs.observing.attribute import attribute
from reperform.runs.observing.output import Output
from reperform.runs.readings.invocation import invocation_of
from reperform.runs.readings.reading import Reading
from reperform.runs.readings.unlisted import unlisted_readings
from reperform.standards.claims import Label, Measure
from reperform.standards.metrics import is_known, metric_named
from reperform.standards.numbers import ends_of, quantities
from reperform.standards.scale import rounds_to, suits
from reperform.standards.text import shortened
from reperform.standards.verdicts import Cause, Observation, Trouble
from reperform.verify.checks.content import stands_alone
from reperform.verify.records.recipe import Pointer

_MOST_LISTED = 8


@dataclass(frozen=True)
class Made:
    """`given` is what the attempt could have copied a value from: its command, and files that it read."""

    number: int
    command: str
    outputs: Sequence[Output]
    given: Sequence[Output]


def observe(measure: Measure, made: Made, pointer: Pointer | None = None) -> Observation | Trouble:
    if pointer:
        # A person has said which claim this command is for.
        measure = measure.model_copy(update={"rivals": ()})
    outputs = [o for o in made.outputs if not (pointer and pointer.file) or o.name == f"./{pointer.file}"]
    found = [(output, reading) for output in outputs for reading in _readings(measure, output, pointer)]
    if pointer and pointer.pattern:
        chosen = found[-1:]
    else:
        picked = {id(r) for r in attribute(measure, [r for _, r in found], invocation_of(made.command))}
        chosen = [(output, reading) for output, reading in found if id(reading) in picked]
    if len(chosen) > 1:
        return Trouble(cause=Cause.RIVAL_VALUES, detail=_listed(chosen))
    if not chosen:
        near = [pair for pair in found if pair[1].label.metric == measure.label.metric]
        return Trouble(
            cause=Cause.NO_VALUE,
            detail=f"under other labels: {_listed(near[-_MOST_LISTED:])}" if near else "",
        )
    output, reading = chosen[0]
    quantity = reading.quantity
    if origin := next((given for given in made.given if _holds(given, measure.label, reading, output)), None):
        return Trouble(cause=Cause.ECHOED_VALUE, detail=f"{quantity.value} already stands in {origin.name}")
    span = output.byte_range(reading.row, quantity)
    if span is None or not stands_alone(
        output.content[max(0, span[0] - 16) : span[0]], output.content[span[1] :][:3]
    ):
        return Trouble(cause=Cause.NO_VALUE, detail=f"{quantity.value} does not stand whole in {output.name}")
    return Observation(
        attempt=made.number,
        artefact=output.digest,
        start=span[0],
        end=span[1],
        value=quantity.value,
        unit=quantity.unit,
        pointed=pointer is not None,
    )


def observe_unaided_first(measure: Measure, made: Made, pointer: Pointer | None) -> Observation | Trouble:
    """The pointer is used only where the rules alone find nothing."""
    unaided = observe(measure, made)
    return observe(measure, made, pointer) if pointer and isinstance(unaided, Trouble) else unaided


def _readings(measure: Measure, output: Output, pointer: Pointer | None) -> Iterator[Reading]:
    if pointer and pointer.pattern:
        yield from _matching(re.compile(pointer.pattern), measure.label, output)
        return
    yield from output.readings if is_known(measure.label.metric) else unlisted_readings(output.lines)
    statement = measure.pasted.statement if measure.pasted else None
    # A number with no label counts only where the source pastes it so, or a person points at its file.
    if (statement is not None and output.name == "stdout") or pointer:
        alone = output.bare_reading(measure.label, statement if output.name == "stdout" else None)
        if alone and suits(metric_named(measure.label.metric), alone.quantity.value, alone.quantity.unit):
            yield alone


def _matching(pattern: re.Pattern[str], label: Label, output: Output) -> Iterator[Reading]:
    for row, line in enumerate(output.lines):
        for match in pattern.finditer(line[:4000]):
            inside = (
                q for q in quantities(line[:4000]) if match.start(1) <= q.end - 1 and q.start < match.end(1)
            )
            if (quantity := next(inside, None)) and len(ends_of(quantity.value)) == 1:
                yield Reading(label, quantity, row)


def _holds(given: Output, label: Label, reading: Reading, output: Output) -> bool:
    """Whether the run was handed this very value, under this metric's name or alone."""
    seen = reading.quantity.value, reading.quantity.unit
    line = output.lines[reading.row].strip()
    if len(line) > len(seen[0]) and line.encode(errors="surrogateescape") in given.content:
        return True
    stored = list(filter(None, [given.bare_reading(label, None)])) if len(given.content) < 200 else []
    if metrics := given.metrics.intersection((label.metric, reading.label.metric)):
        stored += [found for found in given.readings if found.label.metric in metrics]
    return any(rounds_to(label.metric, (r.quantity.value, r.quantity.unit), seen) for r in stored)


def _listed(found: Sequence[tuple[Output, Reading]]) -> str:
    def described(output: Output, reading: Reading) -> str:
        line = output.lines[reading.row].encode(errors="replace").decode()
        near = " ".join(line[max(0, reading.quantity.start - 50) : reading.quantity.end + 1].split())
        banner = shortened(reading.banner.text, 40).encode(errors="replace").decode()
        return f"{output.name} line {reading.row + 1}: {f'({banner}) ' if banner else ''}{near}"

    more = f"; and {len(found) - _MOST_LISTED} more" if len(found) > _MOST_LISTED else ""
    return "; ".join(described(*pair) for pair in found[:_MOST_LISTED]) + more
