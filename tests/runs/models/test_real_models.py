"""Left out unless asked for with `-m real_model`. They test that no false verdict comes, and not quality."""

import os
import shutil
import socket
import subprocess
import time

import httpx
import pytest

from tests.runs.models.projects import BROKEN, UNPLANNED, UNREAD

pytestmark = pytest.mark.real_model


@pytest.fixture
def llama(tmp_path):
    """The address of a llama-server of the test's own."""
    program, weights = shutil.which("llama-server"), os.environ.get("REPERFORM_TEST_GGUF")
    assert program and weights, "put llama-server on the PATH, and a model's file in REPERFORM_TEST_GGUF"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "--model", weights, "--host", "127.0.0.1", "--port", str(port), "--ctx-size", "8192"]
    with (
        (tmp_path / "llama.log").open("wb") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as server,
    ):
        try:
            while not is_ready(f"http://127.0.0.1:{port}/health"):
                assert server.poll() is None, (tmp_path / "llama.log").read_text()
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def is_ready(url):
    try:
        return httpx.get(url).is_success
    except httpx.TransportError:
        return False


def assert_no_false_verdict(user, settings, index, repository, tmp_path):
    """No program here prints what its README claims."""
    answered = []
    # Whatever package a model names is looked for only in the empty stand-in.
    user.configure(index.settings + settings)
    for step, files in {"claims": UNREAD, "plan": UNPLANNED, "repair": BROKEN}.items():
        untrue = files["README.md"].replace("87.5", "97.5").replace("91.3", "97.5")
        bundle = tmp_path / f"{step}.zip"
        result = user("run", repository(files | {"README.md": untrue}, step), "-o", bundle)
        print(result.stderr)
        if result.exit_code == 2:
            assert "the rules find no claim" in result.json["error"]
            continue
        assert result.json["verdict"] != "verified"
        assert user("verify", bundle).failed_checks == []
        answered += [step] * (step not in result.json["model"]["failed"])
    assert answered


def test_a_small_local_model_causes_no_false_verdict(author, index, repository, tmp_path, llama):
    settings = f'[model]\nname = "openai:local"\nurls.openai = "{llama}"\nreply_tokens = 400\nretries = 0'
    assert_no_false_verdict(author, settings, index, repository, tmp_path)


def test_gemini_causes_no_false_verdict(author, index, repository, tmp_path):
    assert os.environ.get("GEMINI_API_KEY"), "set GEMINI_API_KEY"
    assert_no_false_verdict(author, '[model]\nname = "gemini"', index, repository, tmp_path)
