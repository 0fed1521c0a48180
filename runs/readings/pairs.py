"""Decide which number in a line or a sentence belongs to which metric."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from reperform.runs.readings.labels import naming_words, words_of
from reperform.runs.readings.vocabulary import NOT_RESULTS, SETTINGS, SPLITS, VARIANTS
from reperform.standards.metrics import Mention, mentions, metric_named
from reperform.standards.numbers import Quantity, is_duration, quantities
from reperform.standards.scale import suits
from reperform.standards.units import unit_in_label, unit_named

VERBS = (
    r"(?:is|are|was|were|be|being|has|have|had|gets?|got|getting|gives?|gave|hits?|scor(?:es|ed|ing)|makes?"
    r"|(?:achiev|produc|improv|increas|ris|manag|averag|converg|provid)(?:e|es|ed|ing)"
    r"|(?:reach|obtain|attain|yield|report|deliver|show|remain|stand|perform|offer|record)(?:s|es|ed|ing)?)"
)
COMPARED = re.compile(
    r"\b(?:vs\.?|versus|compared|against|than|from|whereas|beat(?:s|ing)?|outperform(?:s|ing)?|previous(?:ly)?)\b",
    re.IGNORECASE,
)
_QUOTES = r"[\"'\])]*"
_TIGHT = re.compile(
    rf"{_QUOTES}\s*(?:[(\[][^()\[\]]{{0,20}}[)\]])?\s*(?:[:=：]|=>|->|→|(?<=[\"']),)?\s*(?:[\w.]+\()?[\"'\[(]*\s*"
)
_LINKED = re.compile(
    rf"(?:[:=：(\[→>–—为是约到]|\s-|\.\.|\b(?:{VERBS}|of|at|to|by|from))\s*(?:(?:only|just|an?|now)\s+)?[\"'\[(]*$",
    re.IGNORECASE,
)
_LIST_GAP = re.compile(r"\s*(?:[,/&]|,? and )?\s*")
_SEPARATOR = re.compile(
    r"[,;|，；\t]| [-–—] | {3,}|\b(?:and|while|whereas|but|vs|versus|compared|against)\b", re.IGNORECASE
)
_PARENTHESES = re.compile(r"\([^()]*\)")
_BETWEEN = re.compile(r"[ \n]*(?:(?!(?:and|or|with|for|on|at|but|to|the|of|while)\b)[\w'-]+[ \n]+){0,3}的?")
_LONGEST_GAP = 100
_HOW_MEASURED = {
    "samples",
    "examples",
    "rows",
    "features",
    "classes",
    "epoch",
    "epochs",
    "steps",
    "iterations",
    "rate",
}


@dataclass(frozen=True)
class Pair:
    """`lead` is the text that all pairs of the line share, and `clause` this pair's own."""

    mention: Mention
    quantity: Quantity
    start: int
    end: int
    follows_on: bool = False
    lead: str = ""
    clause: str = ""
    before: str = ""


def pairs_in(text: str, *, prose: bool) -> list[Pair]:
    named = list(mentions(text))
    if not named and not re.search(r"/s|per s|(?i:[fqr]ps)", text):
        return []
    values = [
        _target_of_a_change(text, quantity)
        for quantity in quantities(text)
        if not any(m.start <= quantity.start < m.end for m in named) and _could_be_a_result(text, quantity)
    ]
    return _with_clauses(text, _Pairing(text, named, values, prose).pairs(), prose)


def is_value_of(mention: Mention, quantity: Quantity) -> bool:
    if not suits(mention.metric, quantity.value, quantity.unit):
        return False
    bare = quantity.unit is None and not is_duration(quantity.value)
    if mention.metric.name == "speedup" or (mention.vague and mention.metric.hardware):
        return not bare
    return not (mention.vague and bare and quantity.is_whole)


class _Pairing:
    def __init__(self, text: str, named: list[Mention], values: list[Quantity], prose: bool) -> None:
        self._text, self._named, self._values, self._prose = text, named, values, prose
        self._found: list[Pair] = []

    def pairs(self) -> list[Pair]:
        position = 0
        while position < len(self._values):
            value = self._values[position]
            taken_to = self._found[-1].end if self._found else 0
            earlier = [m for m in self._named if taken_to <= m.start and m.end <= value.extent[0]]
            if listed := self._respectively(earlier, position):
                self._found += listed
            elif pair := (
                self._after_its_metric(earlier, value, tight=True)
                or self._before_its_metric(position)
                or self._after_its_metric(earlier, value, tight=False)
                or self._following_on(value)
                or self._by_its_unit(value)
            ):
                self._found.append(pair)
            position += len(listed) or 1
        return self._found

    def _respectively(self, earlier: list[Mention], position: int) -> list[Pair]:
        """'Precision and recall are 0.9 and 0.8', or 'loss/acc: 0.3/0.9'."""
        names = earlier[-1:]
        for mention in reversed(earlier[:-1]):
            gap = self._text[mention.end : names[0].start]
            if not (
                gap.strip() and _LIST_GAP.fullmatch(re.sub(r"(?i)\b(?:an?|the|test|val|train)\b ?", "", gap))
            ):
                break
            names.insert(0, mention)
        values = self._values[position : position + len(names)]
        if (
            len(names) < 2
            or len(values) < len(names)
            or not self._after_its_metric(names[-1:], values[0], False, False)
        ):
            return []
        if not all(_LIST_GAP.fullmatch(self._gap(a.extent[1], b)) for a, b in pairwise(values)):
            return []
        span = names[0].start, values[-1].extent[1]
        return [Pair(m, v, *span) for m, v in zip(names, values, strict=True)]

    def _after_its_metric(
        self, earlier: list[Mention], value: Quantity, tight: bool, checked: bool = True
    ) -> Pair | None:
        # In 'accuracy score' or 'RMSE loss', the vague word only repeats the exact one.
        exact = [m for m in earlier[-2:] if not m.vague and earlier[-1].start - m.end <= 2]
        mention = exact[-1] if exact else earlier[-1] if earlier else None
        if mention is None:
            return None
        gap = self._gap(earlier[-1].end, value)
        if len(gap) > _LONGEST_GAP or not (_TIGHT.fullmatch(gap) or (not tight and self._links(gap))):
            return None
        labelled = replace(value, unit=value.unit or unit_in_label(self._text[mention.start : value.start]))
        # A bare whole number further off is more likely a count, and one in quotation marks an illustration.
        is_count = not self._prose and labelled.unit is None and value.is_whole and naming_words(gap)
        if is_count or (self._prose and gap.endswith(('"', "“"))):
            return None
        if checked and not is_value_of(mention, labelled):
            return None
        return Pair(mention, labelled, mention.start, value.extent[1])

    def _links(self, gap: str) -> bool:
        outside = _PARENTHESES.sub(" ", gap)
        words = words_of(outside)
        if re.search(r"[;|]" if self._prose else r"[;|,]", outside):
            return False
        # 'Accuracy threshold' is a setting, where 'accuracy on 100 samples' is a result.
        if NOT_RESULTS.intersection(words[:1] + words[-2:]) - _HOW_MEASURED:
            return False
        if self._prose and re.search(r"(?i)\b(?:and|but|with a|while|when|which|that|if)\b", outside):
            return False
        is_verb = self._prose and len(words) == 1 and words[0].endswith(("s", "ed"))
        return (
            is_verb
            or bool(_LINKED.search(outside))
            or all(word in SPLITS or word in VARIANTS for word in words)
        )

    def _before_its_metric(self, position: int) -> Pair | None:
        """'90% accuracy', unless that metric has a value of its own after it."""
        value = self._values[position]
        mention = next((m for m in self._named if m.start >= value.extent[1]), None)
        if mention is None or not is_value_of(mention, value):
            return None
        gap = self._text[value.extent[1] : mention.start]
        if not _BETWEEN.fullmatch(gap) or NOT_RESULTS.intersection(words_of(gap)):
            return None
        has_a_label = not self._prose and self._text[: value.start].rstrip().endswith((":", "="))
        if value.unit is None and (has_a_label or (value.is_whole and gap.strip())):
            return None
        for later in self._values[position + 1 : position + 2]:
            if later.start < mention.start:
                return None
            owns_it = re.fullmatch(r"\s*(?:[:=]|of|is|was)?\s*", self._gap(mention.end, later))
            if owns_it and (owns_it[0].strip() or position > 50 or not self._before_its_metric(position + 1)):
                return None
        return Pair(mention, value, value.extent[0], mention.end)

    def _following_on(self, value: Quantity) -> Pair | None:
        """A further value of the same metric: '90% on train and 85% on test', or 'accuracy: 0.9 0.8'."""
        if not self._found:
            return None
        last = self._found[-1]
        gap, labelled = self._gap(last.end, value), replace(value, unit=value.unit or last.quantity.unit)
        alike = value.unit in (last.quantity.unit, None) and (
            value.unit or value.is_whole == last.quantity.is_whole
        )
        if not alike or len(gap) > _LONGEST_GAP or not is_value_of(last.mention, labelled):
            return None
        if self._prose:
            tail = _SEPARATOR.split(gap)[-1]
            continues = value.unit == last.quantity.unit and (
                tail != gap or COMPARED.search(gap) or gap.endswith("(")
            )
            continues = continues and re.search(
                rf"(?i)(?:^|[(.:]|\b(?:{VERBS}|to|with|than|from|of))\s*(?:only )?$", tail
            )
            continues = (
                continues
                and not NOT_RESULTS.intersection(words_of(tail))
                and not self._text.startswith(" of ", value.extent[1])
            )
        else:
            first = next(pair for pair in reversed(self._found) if not pair.follows_on)
            named_values = re.search(r"[:=-].*\w\s*[:=]", self._gap(first.mention.end, first.quantity))
            listed = re.fullmatch(r"[\s,|]+|\s*(?:->|→|vs\.?|/)\s*", gap) and not self._text.startswith(
                "/", value.end
            )
            words = words_of(gap)
            continues = listed or (
                words and (named_values or all(w in SPLITS or w in VARIANTS for w in words))
            )
        return Pair(last.mention, labelled, *value.extent, follows_on=True) if continues else None

    def _by_its_unit(self, value: Quantity) -> Pair | None:
        unit = unit_named(value.unit)
        if unit is None or unit.dimension not in ("rate", "bandwidth"):
            return None
        return Pair(
            Mention(metric_named("throughput"), None, False, value.end, value.end), value, *value.extent
        )

    def _gap(self, start: int, value: Quantity) -> str:
        # Padding that aligns a column is no distance.
        return re.sub(r"\s+", " ", self._text[start : value.extent[0]])


def _could_be_a_result(text: str, quantity: Quantity) -> bool:
    """Not a setting, a count, or a part of a fraction."""
    before, after = (
        text[max(0, quantity.extent[0] - 30) : quantity.extent[0]],
        text[quantity.extent[1] :][:30],
    )
    if re.search(r"(?i)\btop $", before):
        return False
    if quantity.unit or is_duration(quantity.value):
        return True
    named = re.search(r"([A-Za-z]+)[\"']?\s?[:=#]?\s{0,4}\[?$", before)
    word = words_of(named[1])[-1] if named else ""
    # In 'accuracy after the last epoch: 0.9', the number is no epoch.
    if word in SETTINGS and (
        quantity.is_whole or SETTINGS[word] not in ("epoch", "step", "fold", "trial", "seed", "category")
    ):
        return False
    if not quantity.is_whole:
        return True
    if before.rstrip().endswith("/") or re.match(r"\s?/|\s?[:=]|-[A-Za-z]", after):
        return False
    counts_something = re.match(r" [a-z]", after) and not re.match(
        r" (?:on|in|for|with|and|at|after|when)\b", after
    )
    names_a_metric = any(mention.start == 1 for mention in mentions(after))
    return not counts_something or names_a_metric or before.rstrip().endswith((":", "="))


def _target_of_a_change(text: str, quantity: Quantity) -> Quantity:
    """'From 80% to 90%' states 90, unless the value is said to range."""
    lead = text[max(0, quantity.start - 30) : quantity.start].lower()
    _, to, target = quantity.value.partition(" to ")
    if to and lead.endswith("from ") and not re.search(r"rang|var[yi]", lead):
        start = quantity.end - len(target)
        return replace(quantity, value=target, start=start, extent=(start, quantity.extent[1]))
    return quantity


def _with_clauses(text: str, pairs: list[Pair], prose: bool) -> list[Pair]:
    spans = list(dict.fromkeys((pair.start, pair.end) for pair in pairs))
    starts, ends = {}, {}
    for (_, end), (start, _) in zip([(0, 0), *spans], [*spans, (len(text), 0)], strict=True):
        separator = _SEPARATOR.search(text, end, start) if end else None
        if prose and end and not separator and start < len(text):
            separator = re.compile(r"\b(?:with|than|from)\b|\(").search(text, end, start)
        cut = separator.start() if separator else len(text) if start == len(text) and end else end
        ends[end] = cut if prose else end + _trailing_label(text[end:cut])
        starts[start] = cut
    opening = text[: spans[0][0]] if spans else ""
    shared = re.match(r"(?s).*(?:[:|,\]\t]| - )", opening)
    return [
        replace(
            pair,
            lead=shared[0] if shared and starts[pair.start] else "",
            clause=text[starts[pair.start] : ends[pair.end]],
            before=text[starts[pair.start] : pair.start],
        )
        for pair in pairs
    ]


def _trailing_label(text: str) -> int:
    """How much of what follows a value describes it, as '(test)' does, and is not the next number's label."""
    match = re.match(
        r"\s*(?:[(\[][^\d()\[\]]{1,40}[)\]]|(?:on|for|with|using|at|after|in)\b[^:]{1,60}$)", text
    )
    return match.end() if match else 0
