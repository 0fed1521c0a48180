"""Refuse a web page that only stands in for a document: an error, a login, or a shell for scripts to fill."""

import re
from dataclasses import dataclass

from reperform.runs.markup.outline import Outline
from reperform.standards.errors import InputError

_ERROR = re.compile(
    r"^(?:error\W*|http\W*)?[45]\d\d\b(?:$|\W+[a-z])|\b(?:page|file|site) not found\b"
    r"|^not found$|\baccess denied\b|^forbidden$"
    r"|\b(?:service|temporarily) unavailable\b|\bbad gateway\b|\bserver error\b|\btoo many requests\b|^error$",
    re.IGNORECASE,
)
_CHALLENGE = re.compile(
    r"^(?:just a moment|attention required|are you a (?:robot|human))|captcha", re.IGNORECASE
)
_LOGIN = re.compile(r"^(?:please )?(?:sign|log)[ -]?(?:in|on)\b", re.IGNORECASE)
_WORDS_OF_A_NOTICE = 300
_WORDS_OF_A_SHELL = 40


@dataclass
class Signs:
    """What a page shows of itself apart from its text."""

    title: str = ""
    without_scripts: str = ""
    has_scripts: bool = False
    asks_for_a_password: bool = False


def require_content(outline: Outline, signs: Signs, name: str) -> None:
    save = "open it in a browser, save it as HTML or PDF, and give that file"
    seen = re.sub(r"<\w+:[^\s<]+>", "", " ".join(outline.lines))
    words = len(re.findall(r"[\u2e80-\uffff]|\w+", seen))
    titles = [" ".join(signs.title.split()), outline.title]
    if words >= _WORDS_OF_A_NOTICE:
        return
    if found := next(filter(_ERROR.search, titles), None):
        raise InputError(f"{name} is an error page: {found[:100]!r}", "check the address")
    if any(map(_CHALLENGE.search, titles)):
        raise InputError(f"{name} is a check for robots, which needs JavaScript", save)
    if signs.asks_for_a_password or any(map(_LOGIN.search, titles)):
        raise InputError(f"{name} is a login page", f"sign in, {save}")
    says_so = re.search(
        r"(?i)(?:enable|requires?|needs?|turn on) javascript", f"{seen} {signs.without_scripts}"
    )
    if (says_so and words < 2 * _WORDS_OF_A_SHELL) or (
        signs.has_scripts and words < _WORDS_OF_A_SHELL and not re.search(r"\d[.,%]", seen)
    ):
        raise InputError(f"{name} needs JavaScript to show its text", save)
