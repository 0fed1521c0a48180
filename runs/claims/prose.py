"""Results stated in sentences and list items."""

import re
from collections.abc import Iterator
from dataclasses import replace

from reperform.runs.claims.ownership import is_called_a_baseline, is_called_ours
from reperform.runs.claims.statement import Stated
from reperform.runs.markup.inline import plain_with_offsets
from reperform.runs.readings.grid import row_values
from reperform.runs.readings.labels import (
    naming_words,
    settings_in,
    split_in,
    variants_in,
    without_metrics,
    words_of,
)
from reperform.runs.readings.pairs import COMPARED, VERBS, Pair, pairs_in
from reperform.runs.readings.vocabulary import NOT_RESULTS, SETTINGS
from reperform.standards.claims import Label
from reperform.standards.metrics import Mention

_BOUNDARY = re.compile(
    r"(?<!\bvs)(?<!\be\.g)(?<!\bi\.e)(?<!\bet al)(?<!\bapprox)(?<!\b[Aa]cc)(?<!\b[Aa]vg)(?<!\b[Vv]al)[.!?](?=\s+[^\sa-z]|\s*$)"
    r"|[。！？]|\n(?=[ \t>]*[^\n:.]{1,60}[:：=][ \t]*[~≈<>]?[-\d.])"
)
_BULLET = re.compile(r"[\s>]*(?:(?:[-*+•]|\d{1,3}[.)]|#{1,6})\s+)?")
_HYPOTHETICAL = re.compile(
    r"\b(?:if|unless|until|whenever|suppose|assum\w+|imagine|would|goal|aims?|hope|todo|must|needs?|requir\w+"
    r"|defaults?|set(?:s|ting)? (?:the|a|an|it)|stops?|means|target|threshold|not|never|cannot|n't)\b",
    re.IGNORECASE,
)
_VERB = re.compile(
    rf"\b(?:(?:can|will|should|also|now|only) )*(?:{VERBS}|[a-z]+(?:s|ed)(?= (?:the|an?|with|at|in)\b))\b"
)
_NAME = r"([^\s,;:()]+(?: (?!(?:and|with|using|after|in|on|for|is|was|at|when|while|of|by|to)\b)[^\s,;:()]+){0,4})"
_DATASET = re.compile(rf"\bon (?:the |a |an |our )?{_NAME}", re.IGNORECASE)
_SYSTEM = re.compile(rf"\b(?:for|with|using|of|by) (?:the |a |an |our )?{_NAME}", re.IGNORECASE)
_LONGEST_SENTENCE = 2000
_NEAR = 30


def in_prose(raw: str, first_line: int, implied: Mention | None) -> Iterator[Stated]:
    """`implied` is the metric that a heading or an introduction gives to items like 'SVM: 91%'."""
    text, offsets = plain_with_offsets(raw)
    start, line, counted_to = 0, first_line, 0
    for end in (*(match.end() for match in _BOUNDARY.finditer(text)), len(text)):
        bullet = _BULLET.match(text, start, end)
        start = bullet.end() if bullet else start
        sentence = text[start:end].rstrip()
        if sentence and len(sentence) <= _LONGEST_SENTENCE:
            opening = _with_opening_markup(raw, offsets[start], offsets[start - 1] + 1 if start else 0)
            line += raw.count("\n", counted_to, opening)
            counted_to = opening
            quote = raw[opening : offsets[start + len(sentence)]].strip()
            flat = re.sub(r"\n[ \t>]*", " ", sentence)
            for stated in list(_results(flat)) or _item(flat, implied):
                yield replace(stated, quote=quote, line=line)
        start = end


def _with_opening_markup(raw: str, first_character: int, earliest: int) -> int:
    return first_character if raw[earliest:first_character].strip()[-1:] in ("", ">") else earliest


def _results(sentence: str) -> Iterator[Stated]:
    pairs = pairs_in(sentence, prose=True)
    subject = ""
    datasets = {_dataset(pair.clause) for pair in pairs} - {""}
    splits = {split_in(pair.clause, prose=True) for pair in pairs} - {None}
    for pair in pairs:
        if _HYPOTHETICAL.search(re.split(r"[;:]", sentence[: pair.start])[-1]) or _is_a_setting(
            sentence, pair
        ):
            continue
        own_subject = _subject(pair)
        subject = own_subject or subject
        near = f"{pair.before[-_NEAR:].rpartition(',')[2]} {sentence[pair.start : pair.end]}"
        changed = (
            re.search(r"\bby (?:\w+ )?$", sentence[: pair.quantity.extent[0]])
            and not pair.mention.metric.hardware
        )
        variants = set(
            variants_in(_VERB.split(near, maxsplit=1)[-1] if _VERB.search(pair.before[-_NEAR:]) else near)
        )
        variants -= {"baseline", "quoted", "untrained"} | (
            set() if pair.start == pair.quantity.extent[0] else {"difference"}
        )
        # What closes a sentence, as 'on the test set' does, holds for all of its values.
        alone = not any(other.mention.metric == pair.mention.metric for other in pairs if other is not pair)
        label = Label(
            metric=pair.mention.metric.name,
            cutoff=pair.mention.cutoff,
            split=split_in(pair.clause, prose=True)
            or (next(iter(splits)) if len(splits) == 1 and alone else None),
            variants=tuple(sorted(variants | ({"difference"} if changed else set()))),
            settings=tuple(sorted(settings_in(pair.clause).items())),
        )
        dataset = _dataset(pair.clause) or (next(iter(datasets)) if len(datasets) == 1 else "")
        compared = pair is not pairs[0] and COMPARED.search(pair.before) and not is_called_ours(pair.clause)
        actor = _VERB.split(pair.before)[0].strip(" ,").rpartition(",")[2]
        named = (actor, own_subject, pair.clause if pair.follows_on else "")
        is_baseline = bool(compared) or any(map(is_called_a_baseline, named))
        yield Stated(pair.quantity, label, "", 0, "prose", subject, dataset, pair.clause, is_baseline)


def _item(sentence: str, implied: Mention | None) -> list[Stated]:
    """'Random forest: 91%' under a heading that names the metric, or 'Top-1: 76%'."""
    item = re.fullmatch(r"([^:=]{1,60})(?:[:：=]| [-–—] )\s*(\S.{0,40}?)\.?", sentence)
    if item is None or (NOT_RESULTS | SETTINGS.keys()).intersection(words_of(item[1])):
        return []
    name = item[1].strip()
    return [
        Stated(value.quantity, value.label, "", 0, "prose", name, "", name, is_called_a_baseline(name))
        for value in row_values(["", "value"], [name, item[2]], implied)
    ]


def _is_a_setting(sentence: str, pair: Pair) -> bool:
    """'Mixed precision', 'loss of 0.5 dB' and 'a recall of 3 items' look like results, and are not."""
    before = words_of(sentence[max(0, pair.mention.start - 20) : pair.mention.start])[-1:]
    technical = {
        "mixed",
        "half",
        "single",
        "double",
        "floating",
        "point",
        "packet",
        "data",
        "weight",
        "rounding",
        "build",
    }
    return bool(technical.intersection(before)) and pair.mention.vague


def _subject(pair: Pair) -> str:
    lead = pair.before.strip(" ,;")
    candidates = []
    if verb := _VERB.search(lead):
        candidates.append(
            re.split(r"[,:;]|\b(?:and|while|whereas|but|that|which)\b", lead[: verb.start()])[-1]
        )
        candidates.append(lead[: verb.start()].partition(",")[0] if re.search(r", which\b", lead) else "")
    elif not COMPARED.search(lead):
        candidates.append(re.sub(r"^(?:and|while|but)\b", "", lead.rpartition(",")[2]))
    candidates += [
        match[1]
        for match in _SYSTEM.finditer(without_metrics(pair.clause, " ; "))
        if not match[1][0].isdigit()
    ]
    for candidate in candidates:
        name = _DATASET.sub("", without_metrics(candidate)).strip(" .:-–—(")
        name = re.sub(r"^(?:the|an?)\s+", "", " ".join(name.split()), flags=re.IGNORECASE)
        is_a_name = len(name.split()) <= 6 and not {"we", "it", "i", "you"}.intersection(words_of(name))
        if is_a_name and (naming_words(name) or is_called_a_baseline(name)):
            return name
    return ""


def _dataset(clause: str) -> str:
    for match in _DATASET.finditer(without_metrics(clause, " ; ")):
        name = _VERB.split(match[1])[0].strip(" .")
        is_hardware = re.search(
            r"(?i)\b(?:[cgt]pus?|cores?|laptop|machine|apple|intel|amd|nvidia|[rg]tx|[avh]100)\b", name
        )
        if naming_words(name) and not is_hardware:
            return name
    return ""
