"""Turn the words around a number into a label, and compare names that are spelled differently."""

import re
from collections.abc import Iterable, Sequence

from reperform.runs.readings.vocabulary import ALIASES, COUNTERS, GENERIC, SETTINGS, SPLITS, VARIANTS
from reperform.standards.claims import Label, Split
from reperform.standards.metrics import Mention, mentions
from reperform.standards.numbers import quantities

_JOINED = re.compile(r"\b(held|hold|cross|in)[\s_-](out|valid\w*|val|sample)\b", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\d_A-Za-z]+")
_SETTING = re.compile(r"([A-Za-z]+)[\"']?\s?[:=#]?\s{0,4}\[?\s?$")
_COUNTED = re.compile(r"\s?([A-Za-z]+)")
_SPLIT_WORDS = "|".join(sorted(SPLITS, key=len, reverse=True))
# In a sentence, 'training' is more often something that happened than the data that was scored.
_SPLIT_IN_PROSE = re.compile(
    rf"\b(?P<a>{_SPLIT_WORDS})[\s_-]*(?:(?:[\w-]+ )?\0|sets?\b|data|split|images|samples|examples|results|:|\))"
    rf"|(?:\0[\s_(-]*|\b(?:on|in|for) (?:the |our |a |an )?(?:[\w-]+ )?)(?P<b>{_SPLIT_WORDS})\b(?! (?:for|with|on))"
    r"|(?P<c>crossvalid)|\b(?P<d>cv|heldout|holdout)\b",
    re.IGNORECASE,
)
_NOT_A_SPLIT = re.compile(
    r"\b(?:after|before|finished|done|during) training\b|\btraining (?:done|finished|complete\w*)",
    re.IGNORECASE,
)


def words_of(text: str) -> list[str]:
    return [ALIASES.get(word.lower(), word.lower()) for word in _WORD.findall(_JOINED.sub(r"\1\2", text))]


def without_numbers(text: str) -> str:
    for quantity in reversed(list(quantities(text))):
        start, end = quantity.extent
        text = f"{text[:start]} {text[end:]}"
    return text


def without_metrics(text: str, mark: str = " ") -> str:
    for mention in reversed(list(mentions(text))):
        text = text[: mention.start] + mark + text[mention.end :]
    return re.sub(r"(?i)(?<![a-z])top[ _-]?\d+", " ", text)


def naming_words(text: str) -> tuple[str, ...]:
    """The words that could name a system or a data set."""
    words = words_of(without_numbers(without_metrics(text)))
    common = (GENERIC, SPLITS, VARIANTS, SETTINGS)
    return tuple(
        w for n, w in enumerate(words) if not any(w in known for known in common) or _is_initial(words, n)
    )


def settings_in(text: str) -> dict[str, str]:
    """Such as 'epoch 3', 'k=5' and 'after 10 epochs'."""
    found: dict[str, str] = {}
    for quantity in quantities(text):
        before = _SETTING.search(text, max(0, quantity.start - 30), quantity.start)
        after = _COUNTED.match(text, quantity.end)
        name = SETTINGS.get(words_of(before[1])[-1]) if before else None
        if name is None and after and quantity.is_whole and after[1].lower().endswith("s"):
            name = COUNTERS.get(after[1].lower())
        if name and quantity.unit is None:
            found.setdefault(name, quantity.value.replace(",", ""))
    if named := re.search(r"\bclass:? +(?!acc|is\b)([A-Za-z]\w*)", text, re.IGNORECASE):
        found.setdefault("category", named[1].lower())
    return found


def split_in(text: str, *, prose: bool) -> Split | None:
    """The split that a text names. Of several, the one nearest to the metric."""
    marked = _JOINED.sub(r"\1\2", without_metrics(_NOT_A_SPLIT.sub(" ", text), "\0"))
    if prose:
        found = [
            (m.start(), next(filter(None, m.groups())).lower()) for m in _SPLIT_IN_PROSE.finditer(marked)
        ]
    else:
        found = [(m.start(), m[0].lower()) for m in _WORD.finditer(marked) if m[0].lower() in SPLITS]
    names = [(abs(at - marked.rfind("\0")), SPLITS.get(word, "cross_validation")) for at, word in found]
    # 'The held-out test set' is the test set.
    return min(names, key=lambda name: (name[1] == "held_out", name[0]))[1] if names else None  # type: ignore[return-value]


def variants_in(text: str) -> tuple[str, ...]:
    stripped = re.sub(
        r"[A-Za-z]+[ _](?:depth|iter\w*|len\w*|features|size|epochs|steps)\b", " ", without_metrics(text)
    )
    return tuple(sorted({VARIANTS[word] for word in words_of(stripped) if word in VARIANTS}))


def label_from(mention: Mention, text: str, settings: dict[str, str] | None = None) -> Label:
    """The label of a value in output or in a table, where every word counts."""
    top = re.search(r"(?i)(?<![a-z])top[ _-]?(\d+)", text)
    return Label(
        metric=mention.metric.name,
        cutoff=mention.cutoff or (top[1] if top else None),
        split=split_in(text, prose=False),
        variants=variants_in(text),
        words=naming_words(text),
        settings=tuple(sorted((settings_in(text) | (settings or {})).items())),
    )


def covered(words: Sequence[str], by: Sequence[str]) -> set[str]:
    """Those words that the others also say: alike, run together (ResNet, resnet) or as initials (SVM)."""
    theirs = set(_spellings(by))
    return {word for spelling, run in _runs(words) if spelling in theirs for word in run} | {
        word for _, run in _runs(words) if len(run) > 1 and _initials(run) in by for word in run
    }


def _is_initial(words: Sequence[str], position: int) -> bool:
    """The k of 'k nearest neighbors' and 'kNN', and the net of 'ResNet', are parts of names."""
    word = words[position]
    return (word == "k" and words[position + 1 : position + 2] in (["nn"], ["nearest"], ["means"])) or (
        word in ("net", "neighbors", "trees") and position > 0 and words[position - 1] not in GENERIC
    )


def _runs(words: Sequence[str]) -> Iterable[tuple[str, Sequence[str]]]:
    for start in range(len(words)):
        for end in range(start + 1, min(start + 4, len(words)) + 1):
            joined = "".join(words[start:end])
            yield joined.removesuffix("s") if len(joined) > 3 else joined, words[start:end]


def _spellings(words: Sequence[str]) -> Iterable[str]:
    for joined, run in _runs(words):
        yield joined
        if len(run) > 1:
            yield _initials(run)


def _initials(words: Sequence[str]) -> str:
    return "".join(word if word.isdigit() else word[0] for word in words)
