"""Start Temporal's development server on loopback, and real workers."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass

from tests.driving import Installation


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def temporal_server(program, folder, port):
    variables = {"HOME": str(folder), "PATH": os.environ["PATH"], "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
    command = [program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
    command += ["--namespace", "claims", "--dynamic-config-value", "frontend.enableServerVersionCheck=false"]
    with (
        (folder / "temporal.log").open("w") as log,
        subprocess.Popen(command, env=variables, stdout=log, stderr=log) as process,
    ):
        try:
            until(lambda: listens(port) or process.poll() is not None)
            assert process.poll() is None, (folder / "temporal.log").read_text()
            yield f"127.0.0.1:{port}"
        finally:
            process.kill()


def temporal_variables(folder):
    """No settings of the developer's own are read."""
    (folder / "temporal.toml").touch()
    return {name: "" for name in os.environ if name.startswith("TEMPORAL_")} | {
        "TEMPORAL_CONFIG_FILE": folder / "temporal.toml",
        "TEMPORAL_NAMESPACE": "claims",
    }


def enrolled(server, name, *flags):
    """A worker's installation, with its key."""
    worker = Installation(server.folder.with_name(name), server.cache, dict(server.variables))
    enrolment = server("fleet", "enrol", name, worker.trust_file(), *flags)
    worker.variables["REPERFORM_KEY"] = enrolment.json["key"]
    return worker


@dataclass
class Working:
    installation: Installation
    process: subprocess.Popen

    @property
    def log(self):
        return self.installation.folder.with_suffix(".log").read_text()

    def ready(self):
        until(lambda: "is taking" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return self


@contextmanager
def working(installation, *flags):
    with (
        installation.folder.with_suffix(".log").open("w") as log,
        subprocess.Popen(
            installation.command("worker", *flags), env=installation.environment, stdout=log, stderr=log
        ) as process,
    ):
        worker = Working(installation, process)
        try:
            yield worker
        finally:
            process.terminate()
            try:
                process.wait(40)
            finally:
                process.kill()
    assert "Traceback" not in worker.log, worker.log
