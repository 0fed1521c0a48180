"""Tell code for Python 2 from code for Python 3."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from reperform.runs.markup.session import parsed

# Until about then, most people who typed `python` got Python 2.
_PYTHON_3_IS_USUAL = datetime(2017, 6, 1, tzinfo=UTC)
_ONLY_2 = re.compile(
    r"""(?m)(?:^|[:;])[ \t]*(?:print[ \t]+[\w"'>\[]|except[ \t]+[\w.]+[ \t]*,[ \t]*\w+:|exec[ \t]+["'\w])"""
)
# Python 2 would print a tuple for the first of these, and refuse the others.
_ONLY_3 = re.compile(
    r"""\bprint\(["'][^\n]*["'], *\w|\bprint\([^\n]*\b(?:end|sep|file)=|(?<![\w%'"])f["']|\) ->|super\(\)"""
)


def python_2_because(sources: Sequence[str], commands: Sequence[str], date: datetime) -> str | None:
    """The two divide whole numbers differently, so a wrong guess can change a result without failing."""
    if any(_ONLY_2.search(code) and parsed(code) is None for code in sources):
        return "its syntax is Python 2's"
    said = "\n".join([*commands, *(code.partition("\n")[0] for code in sources if code.startswith("#!"))])
    if re.search(r"\bpython ?3", said, re.IGNORECASE):
        return None
    if any(_ONLY_3.search(code) and "print_function" not in code for code in sources):
        return None
    if re.search(r"\bpython ?2", said, re.IGNORECASE):
        return "it asks for Python 2"
    return "that was usual at its date" if date < _PYTHON_3_IS_USUAL and sources else None
