"""Evidence on loopback, and a model that plays the five roles."""

import json
from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.standins.models import answering
from tests.standins.web import serving

REGISTER = "Acme Ltd is entered in the register, number 123.\nIts status is active."
NEWS = "<html><body><h1>News</h1><p>Acme Ltd shipped its\nnew kettle last month.</p></body></html>"
PASSAGES = [
    {
        "criterion": "registered",
        "source": 1,
        "quote": "Acme Ltd is entered in the register",
        "supports": True,
    },
    {"criterion": "no_sign_of_closure", "source": 1, "quote": "Its status is active.", "supports": True},
    {
        "criterion": "recent_activity",
        "source": 2,
        "quote": "shipped its new kettle last month",
        "supports": True,
    },
]
_OPENINGS = {
    "You research": "research",
    "You judge sources": "quality",
    "You check facts": "facts",
    "You are an analyst": "analyst",
    "You are a skeptic": "skeptic",
}


@dataclass
class Site:
    """A page is a body, a value to send as JSON, or a status with headers and a body."""

    origin: str = ""
    pages: dict = field(default_factory=dict)
    asked: list = field(default_factory=list)

    def add(self, path, page):
        self.pages[path] = page
        return self.origin + path

    def answer(self, request):
        self.asked.append(request.path)
        page = self.pages.get(request.path, (404, {}, b"no such page"))
        if isinstance(page, str):
            return (
                200,
                {"Content-Type": "text/html" if page.startswith("<html") else "text/plain"},
                page.encode(),
            )
        return (
            page
            if isinstance(page, tuple)
            else (200, {"Content-Type": "application/json"}, json.dumps(page).encode())
        )


@contextmanager
def evidence_site():
    site = Site()
    with serving(site.answer) as site.origin:
        yield site


def role_of(asked):
    return next(role for opening, role in _OPENINGS.items() if opening in asked.text)


def panel(passages=PASSAGES, confidence=90, skipping=(), aside=(), doubted=(), challenges=()):
    """The analyst follows the passages: PASS for one that supports its criterion, and FAIL for one against."""

    def remarks(count, bad):
        return answering(
            remarks=[{"number": n, "holds": n not in bad, "reason": "so"} for n in range(1, count + 1)]
        )

    judged = [
        {"criterion": p["criterion"], "result": "PASS" if p["supports"] else "FAIL", "confidence": confidence}
        | {"reason": "the passage says so", "passages": [n for n, _ in enumerate(passages, 1)]}
        for p in passages
        if p["criterion"] not in skipping
    ]
    replies = {
        "research": answering(passages=passages),
        "quality": remarks(16, aside),
        "facts": remarks(len(passages), doubted),
        "analyst": answering(criteria=judged),
        "skeptic": answering(challenges=list(challenges)),
    }
    return lambda asked: replies[role_of(asked)]


def changed(number, **fields):
    return [passage | fields if n == number else passage for n, passage in enumerate(PASSAGES)]
