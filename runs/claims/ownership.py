"""Tell a document's own systems from those that it compares itself with."""

import re
from collections.abc import Sequence

from reperform.runs.readings.labels import words_of

_OURS = re.compile(
    r"\b(?:ours?|mine|proposed|this (?:work|repo\w*|implementation|project|library|package))\b", re.I
)
_THEIRS = re.compile(
    r"\b(?:baselines?|majority|chance|random guess\w*|et al|reported|published|(?:original|the|their) (?:paper|authors)"
    r"|state[ -]of[ -]the[ -]art|sota|humans?)\b|^\(?paper\)?$",
    re.IGNORECASE,
)
_ABLATION = re.compile(r"^\s*(?:[-+−–]|w/o?\b|with(?:out)?\b|no\b)", re.IGNORECASE)


def is_called_ours(name: str) -> bool:
    return _OURS.search(name) is not None


def is_called_a_baseline(name: str) -> bool:
    return _THEIRS.search(name) is not None and not is_called_ours(re.sub(r"(?i)our baseline", "", name))


def baselines_among(names: Sequence[str], projects: Sequence[str]) -> set[str]:
    """Where some of the names compared are the project's own, the rest are not. Else only those so called."""
    distinct = [name for name in dict.fromkeys(names) if name]
    own = {name for name in distinct if is_called_ours(name) or any(_is_named(name, p) for p in projects)}
    # A title such as 'SVM and random forest' names everything that is compared.
    in_title = {name for name in distinct if any(_stands_in(name, project) for project in projects)}
    if own and in_title <= own:
        return {name for name in distinct if name not in own and not _ABLATION.match(name)}
    return {name for name in distinct if is_called_a_baseline(name)}


def _is_named(name: str, project: str) -> bool:
    """'DETR-DC5' in the project 'DETR: End-to-End…', or 'faster-whisper fp16' in 'Faster Whisper transcription'."""
    short = _joined(re.split(r"[:(]| [-–—] ", project)[0])
    starts = [_joined(" ".join(name.split()[:count])) for count in (1, 2, 3)]
    words = words_of(name)
    prefixes = {"".join(words[:count]) for count in range(1, len(words) + 1)}
    title_words = words_of(project)
    title_prefixes = {"".join(title_words[:count]) for count in range(1, len(title_words) + 1)}
    return len(short) >= 3 and (short in prefixes or any(len(s) >= 5 and s in title_prefixes for s in starts))


def _stands_in(name: str, title: str) -> bool:
    return f" {' '.join(words_of(name))} " in f" {' '.join(words_of(title))} "


def _joined(text: str) -> str:
    return "".join(words_of(text))
