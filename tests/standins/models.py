"""The Gemini API and OpenAI's chat completions on loopback, saying what a test tells them to."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.standins.web import serving

KEY = "key-that-must-stay-secret"
_OPENAI_ENDINGS = {"STOP": "stop", "MAX_TOKENS": "length", "SAFETY": "content_filter"}


@dataclass
class Said:
    text: str
    ending: str = "STOP"


@dataclass
class Raw:
    body: bytes
    status: int = 200
    headers: dict = field(default_factory=dict)


class Silence:
    """No reply, until the stand-in is closed."""


@dataclass
class Asked:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        """Every string of the request."""
        return "\n".join(_strings(self.body))


@dataclass
class Provider:
    """A reply is a status, a value to send as JSON, one of the classes above, or a function. The last one repeats."""

    address: str = ""
    replies: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    closing: threading.Event = field(default_factory=threading.Event)

    def will_say(self, *replies):
        self.replies[:] = replies

    def settings(self, name="gemini", more=""):
        urls = f'gemini = "{self.address}", vertex = "{self.address}", openai = "{self.address}/v1"'
        named = f'name = "{name}"\n' if name else ""
        return f"[model]\n{named}urls = {{ {urls} }}\npause = 0\n{more}"

    def answer(self, request):
        self.requests.append(asked := Asked(request.path, dict(request.headers), json.loads(request.body)))
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        reply = reply(asked) if callable(reply) else reply
        if isinstance(reply, Silence):
            self.closing.wait()
            reply = 500
        if isinstance(reply, int):
            error = {"error": {"code": reply, "message": f"no, not with {KEY}", "status": "UNAVAILABLE"}}
            reply = Raw(json.dumps(error).encode(), reply)
        if not isinstance(reply, Raw):
            said = reply if isinstance(reply, Said) else Said(json.dumps(reply))
            body = _completion(said) if request.path.endswith("/chat/completions") else _generated(said)
            reply = Raw(json.dumps(body).encode())
        return reply.status, {"Content-Type": "application/json", **reply.headers}, reply.body


def _generated(said):
    candidate = {"content": {"role": "model", "parts": [{"text": said.text}]}, "finishReason": said.ending}
    return {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 70, "totalTokenCount": 100}}


def _completion(said):
    choice = {
        "message": {"role": "assistant", "content": said.text},
        "finish_reason": _OPENAI_ENDINGS[said.ending],
    }
    return {"choices": [choice], "usage": {"prompt_tokens": 70, "total_tokens": 100}}


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


def calling(*calls):
    return {
        "calls": [dict(zip(("tool", "path", "text"), call, strict=False)) for call in calls],
        "answer": None,
    }


def answering(**answer):
    return {"calls": [], "answer": answer}


def claiming(quote, value, metric="accuracy"):
    return {"claims": [{"quote": quote, "value": value, "metric": metric}]}


def editing(old, new, path="main.py"):
    return answering(edits=[{"path": path, "old": old, "new": new}])


@contextmanager
def serving_models():
    provider = Provider()
    with serving(provider.answer) as provider.address:
        try:
            yield provider
        finally:
            provider.closing.set()
