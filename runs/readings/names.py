"""Compare names that are spelled differently: ResNet and resnet, SVM and support vector machine."""

from collections.abc import Iterator, Sequence

_LONGEST_RUN = 4


def covered(words: Sequence[str], by: Sequence[str]) -> set[str]:
    """Those words that the others also say: alike, run together, or as initials."""
    theirs = {spelling for run in _runs(by) for spelling in (_stem(run), _initials(run))}
    return {word for run in _runs(words) if _stem(run) in theirs or _initials(run) in by for word in run}


def uncovered(words: Sequence[str], by: Sequence[str]) -> set[str]:
    return set(words) - covered(words, by)


def apart_from(words: Sequence[str], others: Sequence[str]) -> tuple[str, ...]:
    """The uncovered words in their order, on which their initials depend."""
    shared = covered(words, others)
    return tuple(word for word in words if word not in shared)


def _runs(words: Sequence[str]) -> Iterator[Sequence[str]]:
    for start in range(len(words)):
        for end in range(start + 1, min(start + _LONGEST_RUN, len(words)) + 1):
            yield words[start:end]


def _stem(run: Sequence[str]) -> str:
    stem = "".join(run)
    for ending in ("ation", "ing", "ed", "s", "e"):
        if stem.endswith(ending) and len(stem) - len(ending) >= 3:
            stem = stem.removesuffix(ending)
            return stem[:-1] if stem[-1] == stem[-2] else stem
    return stem


def _initials(run: Sequence[str]) -> str | None:
    return "".join(word if word.isdigit() else word[0] for word in run) if len(run) > 1 else None
