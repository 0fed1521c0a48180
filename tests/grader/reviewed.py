"""A project to review, and what a model might say of it."""

import json

from tests.standins.models import answering

README = "# shop\n\nQueries in db.py are built from constants on purpose.\n"
DB = 'def lookup(name):\n    return run("select " + name)\n\n\nTOKEN = "abc123"\n'
WEB = "from db import lookup\n\n\ndef page(request):\n    return lookup(escape(request))\n"
SHOP = {"README.md": README, "db.py": DB, "web.py": WEB, "notes/other.py": "unread = True\n"}
QUERY = {"file": "db.py", "line": 2, "quote": 'run("select " + name)'}


def reading(*paths, history=None):
    calls = [{"tool": "read", "path": path} for path in paths]
    return {"calls": calls + [{"tool": "history", "path": history}] * bool(history), "answer": None}


READING = reading("db.py", "web.py", "README.md", history="db.py")


def deciding(outcome, trail=(QUERY,), **more):
    return answering(outcome=outcome, reason=f"so it is {outcome}", trail=list(trail), **more)


def diligently(*answers):
    """Each answer, after reading all that there is to read."""
    return [reply for answer in answers for reply in (READING, answer)]


def listing(path, count):
    found = [
        {"check": f"rule{n}", "file": "db.py", "line": 2, "message": f"fault {n}"}
        for n in range(1, count + 1)
    ]
    path.write_text(json.dumps(found))
    return path


def outcomes(result):
    return [(finding["outcome"], finding["cause"]) for finding in result.json["findings"]]
