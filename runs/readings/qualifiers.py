"""The words right by a metric's name, which say what kind of value it is or what it is compared with."""

import re
from collections.abc import Sequence

from reperform.runs.readings.clauses import Clause
from reperform.runs.readings.labels import naming_words, split_in, variants_in, words_of
from reperform.runs.readings.pairs import Pair
from reperform.runs.readings.vocabulary import HARMLESS, KINDS_OF_SYSTEM

_LEAD = re.compile(r"(?s).*(?:[:|,\]>/]|\s-|\s\s|\.\s|\b(?:with|and|an?|has|is)\s)")
_MEASURED_ON = re.compile(r"(?i)\b(?:on|over|across|at)\b.*")
_AGAINST = re.compile(
    r"(?i)\b(?:than|over|vs\.?|versus|against"
    r"|(?:compared|relative) (?:to|with)|(?<=fast )as|(?<=[x×] that )of)\s+(?![\d~≈])"
    r"((?:(?!\b(?:and|on|in|for|when|while|at|with|is|was|of|by|but|because)\b)[^,;:=()|]){1,60})"
)


def qualifiers_of(pair: Pair, clause: Clause) -> tuple[str, ...]:
    """What a colon or a comma sets apart from the metric's name, as in 'Iris: accuracy', is a subject."""
    if pair.follows_on:
        return ()
    return qualifiers_in(_LEAD.sub("", clause.before, count=1) + clause.within + clause.after)


def against_of(pair: Pair, pairs: Sequence[tuple[Pair, Clause]], text: str) -> tuple[str, ...]:
    if pair.mention.metric.name != "speedup":
        return ()
    return against_in(text[pair.start : next((p.start for p, _ in pairs if p.start > pair.start), None)])


def qualifiers_in(name: str) -> tuple[str, ...]:
    """'OOB' in 'OOB accuracy', and 'cat' in 'accuracy of cat'. The name of a system or of data is none."""
    text = _AGAINST.sub(" ", name) if re.search(r"(?i)speed|fast", name) else name
    if KINDS_OF_SYSTEM.intersection(words_of(text)):
        return ()
    # 'On 500 reviews' and 'on unseen reviews' say how it was measured, and pick out no part of the data.
    how = _MEASURED_ON.search(text)
    if how and (re.match(r"\w+ (?:the )?\d", how[0]) or split_in(how[0], prose=False)):
        text = text[: how.start()]
    # Our everyday words are English, so those of another script would all be unknown.
    words = (word for word in naming_words(text) if word.isascii() and not word.isdigit())
    return tuple(word for word in words if word not in HARMLESS)


def against_in(text: str) -> tuple[str, ...]:
    """'NumPy' in '3x faster than NumPy'."""
    named = _AGAINST.search(text)
    return party_words(naming_words(named[1]), variants_in(named[1])) if named else ()


def party_words(words: tuple[str, ...], variants: tuple[str, ...]) -> tuple[str, ...]:
    """In a comparison, 'the baseline' and 'the reference' are names too."""
    return (*words, *(variant for variant in variants if variant in ("baseline", "quoted")))
