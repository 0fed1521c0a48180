"""Choose the reading that answers a measure: by its label, and never by how near its value is."""

from collections.abc import Sequence
from itertools import pairwise

from reperform.runs.readings.labels import covered
from reperform.runs.readings.reading import Reading
from reperform.runs.readings.vocabulary import AVERAGINGS, COUNTERS, EXCLUSIVE_VARIANTS, OWN, PARTS, SUMMARIES
from reperform.standards.claims import Label, Measure
from reperform.standards.metrics import metric_named
from reperform.standards.scale import rounds_to

_HELD_OUT = ("test", "validation", "cross_validation")
# A program may print a metric under a looser name than the one that the claim uses.
_LOOSER_NAMES = {"error_rate": "error", "latency": "time", "time": "latency", "error": "error_rate"}


def attribute(measure: Measure, readings: Sequence[Reading], command_words: Sequence[str]) -> list[Reading]:
    """One reading if the labels decide; otherwise none, or the rivals."""
    statement = measure.pasted.statement if measure.pasted else None
    if statement is not None and any(reading.statement is not None for reading in readings):
        readings = [reading for reading in readings if reading.statement == statement]
    metric = measure.label.metric
    named = [r for r in readings if r.label.metric == metric]
    named = named or [r for r in readings if r.label.metric == _LOOSER_NAMES.get(metric)]
    candidates = _as_pasted(measure, named)
    if candidates is None:
        fitting = [r for r in _ends_of_series(measure.label, named) if _fits(measure, r, command_words)]
        merits = [_merits(measure, reading) for reading in fitting]
        best = {merit for merit in set(merits) if not any(_outdoes(other, merit) for other in set(merits))}
        candidates = [reading for reading, merit in zip(fitting, merits, strict=True) if merit in best]
    finest = max(candidates, key=lambda reading: len(reading.quantity.value.lstrip("0.")), default=None)
    if finest and all(_repeats(finest, reading) for reading in candidates):
        return [finest]
    return candidates


def _repeats(finest: Reading, other: Reading) -> bool:
    """One result is often printed twice, or printed short and saved in full."""
    metric, exact, short = (
        finest.label.metric,
        *((r.quantity.value, r.quantity.unit) for r in (finest, other)),
    )
    return rounds_to(metric, exact, short) and (
        finest.label.words == other.label.words or rounds_to(metric, short, exact)
    )


def _as_pasted(measure: Measure, readings: Sequence[Reading]) -> list[Reading] | None:
    """The reading at the same place under the same label as in the pasted output, if there is such a label."""
    pasted = measure.pasted
    alike = [r for r in readings if pasted and r.label == measure.label and r.banner.words == pasted.banner]
    if not pasted or not alike:
        return None
    alike = [reading for reading in alike if reading.shape == pasted.shape] or alike
    if len(alike) == pasted.among:
        return [alike[pasted.ordinal]]
    if pasted.among == 1:
        return alike[-1:] if _is_series(alike) else alike
    # Some were left out of the paste, or out of the run, so position says nothing.
    return alike if len({reading.quantity.value for reading in alike}) > 1 else []


def _counters(label: Label) -> dict[str, str]:
    return {name: value for name, value in label.settings if name in COUNTERS.values()}


def _is_series(readings: Sequence[Reading]) -> bool:
    """One training, counting upwards. A count that starts again belongs to another."""
    progress = [reading.progress for reading in readings if reading.progress is not None]
    if len(progress) < max(2, len(readings) - 1):
        return False
    return all(a <= b for a, b in pairwise(progress)) and (
        progress[0] < progress[-1] or _counts_steps(readings)
    )


def _counts_steps(readings: Sequence[Reading]) -> bool:
    steps = [dict(reading.label.settings).get("step", "") for reading in readings]
    return all(step.isdigit() for step in steps) and all(int(a) < int(b) for a, b in pairwise(steps))


def _ends_of_series(wanted: Label, readings: Sequence[Reading]) -> list[Reading]:
    groups: dict[object, list[Reading]] = {}
    for reading in readings:
        label = reading.label
        fixed = tuple(setting for setting in label.settings if setting[0] not in COUNTERS.values())
        title = reading.banner.words if reading.banner.marked else ()
        key = label.cutoff, label.split, label.variants, label.words, fixed, title, bool(_counters(label))
        groups.setdefault(key, []).append(reading)
    kept = []
    for group in groups.values():
        asked = {
            name: value for name, value in _counters(wanted).items() if name in _counters(group[0].label)
        }
        if asked:
            kept += _at_count(group, asked)
        elif "best" in wanted.variants and "best" not in group[0].label.variants and _is_series(group):
            continue
        else:
            kept += group[-1:] if _is_series(group) else group
    return kept


def _at_count(series: Sequence[Reading], asked: dict[str, str]) -> list[Reading]:
    there = [reading for reading in series if asked.items() <= _counters(reading.label).items()]
    first, last = _counters(series[0].label), _counters(series[-1].label)
    # Counting from 0, the tenth epoch is number 9.
    ends_there = all(
        first.get(n) == "0" and v.isdigit() and last.get(n) == str(int(v) - 1) for n, v in asked.items()
    )
    return there or (list(series[-1:]) if ends_there and _is_series(series) else [])


def _fits(measure: Measure, reading: Reading, command_words: Sequence[str]) -> bool:
    wanted, label = measure.label, reading.label
    ours, theirs = set(wanted.variants), set(label.variants)
    if (ours ^ theirs) & EXCLUSIVE_VARIANTS or (ours & AVERAGINGS and theirs & AVERAGINGS - ours):
        return False
    if not _cutoff_fits(wanted, label) or not _split_fits(wanted, label):
        return False
    settings = dict(wanted.settings)
    for name, value in label.settings:
        if name in COUNTERS.values():
            continue
        if settings.get(name, None if name in PARTS.values() and name != "seed" else value) != value:
            return False
    return _subject_fits(measure, reading, command_words)


def _cutoff_fits(wanted: Label, label: Label) -> bool:
    default = {"accuracy": "1", "error": "1", "error_rate": "1", "bleu": "4"}.get(wanted.metric)
    return (wanted.cutoff or default) == (label.cutoff or default)


def _split_fits(wanted: Label, label: Label) -> bool:
    if wanted.split == label.split:
        return True
    if label.split is None:
        # What a training loop prints with no other word is its score on the training data.
        return wanted.split == "train" or not _counters(label)
    if wanted.split is None:
        return label.split != "train" or metric_named(wanted.metric).hardware
    pair = {wanted.split, label.split}
    return pair == {"validation", "cross_validation"} or ("held_out" in pair and "train" not in pair)


def _subject_fits(measure: Measure, reading: Reading, command_words: Sequence[str]) -> bool:
    names = [word for name in measure.names for word in name]
    ours = (*names, *measure.context)
    around = (*reading.label.words, *reading.banner.words)
    stated = around if reading.banner.marked else reading.label.words
    if any(
        covered(baseline, around) - covered(baseline, ours) == set(baseline) for baseline in measure.baselines
    ):
        return False
    foreign = set(stated) - covered(stated, ours) - OWN
    if foreign and set(names) - covered(names, (*around, *command_words)) - OWN:
        return False
    # Where the source claims this metric of several things, the run must say which one it measured.
    said = (*around, *command_words)
    for rival in measure.rivals:
        lead = len(covered(rival.ours, said)) - len(covered(rival.theirs, said))
        by_default = not rival.ours and bool(rival.theirs)
        if lead < 0 or (lead == 0 and not by_default and not _settings_decide(measure, reading)):
            return False
    return True


def _settings_decide(measure: Measure, reading: Reading) -> bool:
    return bool(measure.label.settings) and set(measure.label.settings) <= set(reading.label.settings)


def _merits(measure: Measure, reading: Reading) -> tuple[int, ...]:
    """A reading is preferred only if it is as good as another in every one of these ways."""
    wanted, label = measure.label, reading.label
    names = [word for name in measure.names for word in name]
    around = (*label.words, *reading.banner.words)
    is_running = bool(_counters(label))
    if wanted.split:
        split = 2 if label.split == wanted.split else int(label.split is not None)
    else:
        split = int(label.split in (*_HELD_OUT, "held_out") or not is_running)
    familiar = covered(label.words, (*names, *measure.context)) == set(label.words)
    is_ours = bool(OWN.intersection(label.words)) or (familiar and bool(label.words or names))
    # One system's mean must not outrank another system's only value.
    sums_up = familiar and bool(SUMMARIES.intersection(label.variants))
    return (
        len(covered(names, around)),
        is_ours,
        split,
        set(label.variants) - SUMMARIES == set(wanted.variants) - SUMMARIES,
        0 if is_running and not _counters(wanted) else 1 + sums_up,
        len(set(wanted.settings) & set(label.settings)),
    )


def _outdoes(merits: tuple[int, ...], others: tuple[int, ...]) -> bool:
    return merits != others and all(a >= b for a, b in zip(merits, others, strict=True))
