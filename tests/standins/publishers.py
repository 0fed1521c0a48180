"""arXiv, Zenodo, doi.org and the Hugging Face hub, on one loopback server."""

import hashlib
import json
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import quote

from tests.standins.web import serving


@dataclass
class Publishers:
    """A route has a list of answers, which are given in turn; the last one stays."""

    address: str = ""
    routes: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)

    @property
    def variables(self):
        services = {"REPERFORM_ARXIV": "arxiv", "REPERFORM_ZENODO": "zenodo", "REPERFORM_DOI": "doi"}
        return {name: f"{self.address}/{path}" for name, path in (services | {"HF_ENDPOINT": "hub"}).items()}

    def add(self, path, body=b"", status=200, **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self.routes.setdefault(path, []).append(
            (status, named, body.encode() if isinstance(body, str) else body)
        )
        return self.address + path

    def add_record(self, number, files, served=None):
        listed = []
        for key, text in files.items():
            content = text.encode() if isinstance(text, str) else text
            path = f"/zenodo/api/records/{number}/files/{quote(key)}/content"
            link, checksum = self.add(path, served or content), f"md5:{hashlib.md5(content).hexdigest()}"
            listed.append({"key": key, "size": len(content), "checksum": checksum, "links": {"self": link}})
        record = {"id": number, "created": "2025-06-01T10:36:29.463913+00:00", "files": listed}
        return self.add(f"/zenodo/api/records/{number}", json.dumps(record))

    def answer(self, request):
        self.requests.append(request)
        answers = self.routes.get(request.path, [(404, {}, b"")])
        return answers.pop(0) if len(answers) > 1 else answers[0]


@contextmanager
def serving_publishers():
    publishers = Publishers()
    with serving(publishers.answer) as publishers.address:
        yield publishers
