"""Find the results in a table, whether its metrics name the columns or the rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from reperform.runs.readings.labels import label_from, naming_words, words_of
from reperform.runs.readings.pairs import is_value_of
from reperform.runs.readings.vocabulary import NOT_RESULTS, SETTINGS, SPLITS
from reperform.standards.claims import Label
from reperform.standards.metrics import Mention, mention_in_label, mentions
from reperform.standards.numbers import Quantity, quantities
from reperform.standards.units import unit_in_label

_ASIDES = {
    "note",
    "notes",
    "comment",
    "comments",
    "description",
    "url",
    "link",
    "download",
    "command",
    "备注",
}
_DATASETS = {"dataset", "datasets", "data", "benchmark", "task", "corpus", "数据集"}
_RELATIVE = {"relative", "ratio"}


@dataclass(frozen=True)
class GridValue:
    """`subject` and `dataset` are as the table prints them."""

    column: int
    quantity: Quantity
    label: Label
    subject: str
    dataset: str


def row_values(
    header: Sequence[str], row: Sequence[str], implied: Mention | None = None
) -> Iterator[GridValue]:
    """`implied` is the metric of a caption, for columns that name none."""
    numbers = {
        column: found for column, cell in enumerate(row[: len(header)]) if (found := _numbers_in(cell))
    }
    columns = {column: _result_column(header[column]) for column in numbers}
    names: list[str] = []
    datasets: list[str] = []
    settings: dict[str, str] = {}
    for column, (title, cell) in enumerate(zip(header, row, strict=False)):
        words = words_of(title)
        if (
            column in numbers
            and words
            and words[-1] in SETTINGS
            and not (columns[column] or numbers[column][0].unit)
        ):
            settings[SETTINGS[words[-1]]] = numbers[column][0].value
        elif column in numbers and column == 0 and not words and not columns[column]:
            names.append(f"row{cell}" if len(numbers) == len(row) else "")
        elif column not in numbers and _is_a_name(cell) and not _ASIDES.intersection(words):
            (datasets if _DATASETS.intersection(words) else names).append(cell)
    name, dataset = " ".join(filter(None, names)), " ".join(datasets)
    in_row = _result_column(name) if name else None
    for column, found in numbers.items():
        title = header[column]
        in_column = columns[column]
        is_size = (NOT_RESULTS | _RELATIVE).intersection(words_of(title))
        if in_row and not (in_column and naming_words(name)):
            # Below columns of other metrics, as in a classification report, such a row has one value.
            if is_size or (in_column and not in_column.vague and column != min(numbers)):
                continue
            mention, subject, titled = in_row, "" if in_column else title, name
        elif in_column:
            mention, subject, titled = in_column, name, title
        elif implied and not is_size and title and (found[0].unit or not found[0].is_whole):
            mention, subject, titled = implied, name, title
            dataset = " ".join(datasets) or ("" if set(words_of(title)) <= SPLITS.keys() else title)
        else:
            continue
        listed = list(mentions(titled)) if len(found) > 1 else []
        for each, quantity in zip(listed if len(listed) == len(found) else [mention], found, strict=False):
            united = replace(quantity, unit=quantity.unit or unit_in_label(titled) or unit_in_label(title))
            if is_value_of(
                replace(
                    each, vague=each.vague and not each.metric.hardware and "score" not in each.metric.name
                ),
                united,
            ):
                about = f"{subject} | {dataset} | {titled if dataset != titled else ''}"
                yield GridValue(column, united, label_from(each, about, settings), subject, dataset)


def _is_a_name(cell: str) -> bool:
    return len(cell) <= 80 and words_of(cell) not in ([], ["n", "a"], ["na"], ["tbd"], ["oom"])


def _result_column(title: str) -> Mention | None:
    mention = mention_in_label(title) if len(title) <= 80 else None
    if mention is None:
        return None
    others = words_of(title[: mention.start] + " " + title[mention.end :])
    return None if (NOT_RESULTS - {"rate", "epoch"} | _RELATIVE).intersection(others) else mention


def _numbers_in(cell: str) -> list[Quantity]:
    """The value that a cell begins with, and any that a slash joins to it."""
    found: list[Quantity] = []
    for quantity in quantities(cell[:200]):
        gap = cell[found[-1].extent[1] if found else 0 : quantity.extent[0]]
        if not re.fullmatch(r"\s*/\s*" if found else r"[^\w(]*", gap):
            break
        found.append(quantity)
    names_something = found and re.match(r"[\s-]*[^\W\d]", cell[found[-1].extent[1] :])
    return [] if names_something else found
