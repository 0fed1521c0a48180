"""A Docker engine on loopback, from the Engine API's documentation and the OCI image specification.

It checks and unpacks the images that it is given, and really runs their containers: see containers.py.
"""

import hashlib
import json
import re
import shutil
import subprocess
import tarfile
import tempfile
import threading
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from platform import machine, release
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.standins.containers import Container

NATIVE = {
    "ServerVersion": "28.2.2",
    "OSType": "linux",
    "OperatingSystem": "Debian GNU/Linux",
    "Architecture": machine(),
    "KernelVersion": release(),
    "NCPU": 3,
    "MemTotal": 8 * 2**30,
    "MemoryLimit": True,
    "SwapLimit": True,
    "PidsLimit": True,
    "SecurityOptions": ["name=seccomp,profile=builtin", "name=cgroupns"],
}
# An engine that says this still runs this machine's images, and so seems to emulate them.
DESKTOP_ON_ANOTHER_PROCESSOR = {
    "OperatingSystem": "Docker Desktop",
    "KernelVersion": "6.10.14-linuxkit",
    "Architecture": "aarch64" if machine() == "x86_64" else "x86_64",
}


class Refusal(Exception):
    """A status and a message."""


@dataclass
class Image:
    id: str
    root: Path
    config: dict

    def inspection(self):
        described = self.config
        return {"Id": self.id, "Os": described["os"], "Architecture": described["architecture"]} | {
            "Config": described["config"]
        }


class Engine:
    """`registry` is what can be pulled, and `failing` names the operations that answer 500."""

    def __init__(self, folder, bubblewrap):
        self.folder, self.bubblewrap, self.address = folder, bubblewrap, ""
        self.images, self.containers, self.processes = {}, {}, {}
        self.reset()

    def reset(self):
        self.info, self.api_version = dict(NATIVE), "1.50"
        # It then takes requests for a GPU, and adds no driver to the container.
        self.has_nvidia_toolkit = False
        self.registry, self.failing, self.created, self.operations = {}, set(), [], []

    def version(self, request):
        return {"Version": self.info["ServerVersion"], "ApiVersion": self.api_version}

    def describe(self, request):
        return self.info

    def inspect_image(self, request, name):
        return self._image(name).inspection()

    def pull(self, request):
        name = f"{request.query['fromImage']}@{request.query['tag']}"
        if name not in self.registry:
            return [{"status": "Pulling"}, {"errorDetail": {"message": "manifest unknown"}}]
        self.images[name] = self.registry[name]
        return [{"status": f"Downloaded newer image for {name}"}]

    def load(self, request):
        """Both descriptions in the archive must lead to the same bytes, since engines read one or the other."""
        with tarfile.open(fileobj=request.body) as archive:

            def blob(descriptor):
                file = archive.extractfile("blobs/" + descriptor["digest"].replace(":", "/"))
                found = f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}", file.tell()
                if found != (descriptor["digest"], descriptor["size"]):
                    raise ValueError(f"unexpected digest {found[0]}")
                file.seek(0)
                return file

            try:
                (entry,) = json.load(archive.extractfile("index.json"))["manifests"]
                manifest = json.load(blob(entry))
                config, layer = json.load(blob(manifest["config"])), blob(manifest["layers"][0])
            except (ValueError, KeyError, tarfile.TarError) as error:
                return [{"error": str(error), "errorDetail": {"message": str(error)}}]
            (saved,) = json.load(archive.extractfile("manifest.json"))
            assert json.load(archive.extractfile(saved["Config"])) == config
            assert [path.replace("blobs/sha256/", "sha256:") for path in saved["Layers"]] == (
                config["rootfs"]["diff_ids"]
            )
            root = Path(tempfile.mkdtemp(dir=self.folder))
            root.chmod(0o755)
            with subprocess.Popen(["tar", "-xpC", root], stdin=subprocess.PIPE) as tar:
                shutil.copyfileobj(layer, tar.stdin)
            assert tar.returncode == 0
        (tag,) = saved["RepoTags"]
        self.images[tag] = Image(manifest["config"]["digest"], root, config)
        return [{"stream": f"Loaded image: {tag}\n"}]

    def create(self, request):
        config, name = json.load(request.body), request.query["name"]
        image = self._image(config["Image"])
        if request.query.get("platform") not in (None, f"linux/{image.config['architecture']}"):
            raise Refusal(404, "the image was found but does not match the specified platform")
        for mount in config["HostConfig"]["Mounts"]:
            if mount["Type"] == "bind" and not Path(mount["Source"]).exists():
                raise Refusal(400, f"bind source path does not exist: {mount['Source']}")
        self.created.append(config)
        self.containers[name] = Container(
            self.bubblewrap, image, config, lambda: self.containers.pop(name, 0)
        )
        return {"Id": name, "Warnings": []}

    def attach(self, request, name):
        container = self._container(name)
        container.input = request.connection
        request.upgrade()
        container.stopped.wait()

    def start(self, request, name):
        container = self._container(name)
        if container.devices and not self.has_nvidia_toolkit:
            raise Refusal(500, 'could not select device driver "nvidia" with capabilities: [[gpu]]')
        container.start()

    def inspect(self, request, name):
        container = self._container(name)
        return {"State": {"Running": not container.stopped.is_set(), "OOMKilled": container.out_of_memory}}

    def stats(self, request, name):
        tasks, memory = self._container(name).usage()
        return {"pids_stats": {"current": tasks}, "memory_stats": {"stats": {"anon": memory, "shmem": 0}}}

    def remove(self, request, name):
        container = self._container(name)
        if container.processes and not container.stopped.is_set() and request.query["force"] != "True":
            raise Refusal(409, "cannot remove a running container")
        container.stop()
        self.containers.pop(name, None)

    def create_exec(self, request, name):
        state = {"Running": False, "ExitCode": None}
        self.processes[process := uuid.uuid4().hex] = self._container(name), json.load(request.body), state
        return {"Id": process}

    def start_exec(self, request, process):
        container, config, state = self.processes[process]
        state["Running"], self.last_output = True, request.connection
        request.upgrade()
        status = container.execute(config["Cmd"], config["User"], request.connection)
        state.update(Running=False, ExitCode=status)

    def inspect_exec(self, request, process):
        return self.processes[process][2]

    def _image(self, name):
        for known, image in self.images.items():
            if name in (known, image.id):
                return image
        raise Refusal(404, f"No such image: {name}")

    def _container(self, name):
        if (container := self.containers.get(name)) is None:
            raise Refusal(404, f"No such container: {name}")
        return container


ROUTES = {
    "GET /version": Engine.version,
    "GET /info": Engine.describe,
    "GET /images/(.+)/json": Engine.inspect_image,
    "POST /images/create": Engine.pull,
    "POST /images/load": Engine.load,
    "POST /containers/create": Engine.create,
    "POST /containers/(.+)/attach": Engine.attach,
    "POST /containers/(.+)/start": Engine.start,
    "GET /containers/(.+)/json": Engine.inspect,
    "GET /containers/(.+)/stats": Engine.stats,
    "DELETE /containers/(.+)": Engine.remove,
    "POST /containers/(.+)/exec": Engine.create_exec,
    "POST /exec/(.+)/start": Engine.start_exec,
    "GET /exec/(.+)/json": Engine.inspect_exec,
}


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def respond(self):
        address = urlsplit(self.path)
        asked = f"{self.command} {re.sub(r'^/v[0-9.]+', '', unquote(address.path))}"
        operation, match = next((o, m) for route, o in ROUTES.items() if (m := re.fullmatch(route, asked)))
        engine, self.query, self.upgraded = self.server.engine, dict(parse_qsl(address.query)), False
        engine.operations.append(operation.__name__)
        with tempfile.TemporaryFile() as self.body:
            self._receive()
            try:
                if operation.__name__ in engine.failing:
                    raise Refusal(500, "the engine is out of order")
                answer = operation(engine, self, *match.groups())
                status = 204 if answer is None else 200
            except Refusal as refusal:
                status, answer = refusal.args[0], {"message": refusal.args[1]}
        if not self.upgraded:
            self._send(status, answer)

    do_GET = do_POST = do_DELETE = respond

    def upgrade(self):
        self.upgraded = self.close_connection = True
        self.wfile.write(b"HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n")

    def log_message(self, *arguments):
        pass

    def _receive(self):
        if self.headers.get("Transfer-Encoding") == "chunked":
            while size := int(self.rfile.readline(), 16):
                self.body.write(self.rfile.read(size))
                self.rfile.readline()
            self.rfile.readline()
        self.body.write(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.body.seek(0)

    def _send(self, status, answer):
        """A list is a stream of reports."""
        self.send_response(status)
        if isinstance(answer, list):
            reports = [*(json.dumps(report).encode() for report in answer), b""]
            body = b"".join(b"%x\r\n%s\r\n" % (len(report), report) for report in reports)
            self.send_header("Transfer-Encoding", "chunked")
        else:
            body = b"" if answer is None else json.dumps(answer).encode()
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def serving_docker(folder, bubblewrap):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.engine = engine = Engine(folder, bubblewrap)
        engine.address = f"tcp://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield engine
        finally:
            for container in list(engine.containers.values()):
                container.stop()
            server.shutdown()
