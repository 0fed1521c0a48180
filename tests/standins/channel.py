"""A conda channel in a folder, with packages made to order, from conda's package specification."""

import hashlib
import io
import json
import tarfile

# Old bundles name this digest of the shipped linux-64 lock, so no change to the layout may move it.
PYTHON_3_13 = "sha256:77ed8ac7ae99400295b6faf5101342d0df8dfdd33dc6d22c454590f9979b2396"


def link(target, kind=tarfile.SYMTYPE):
    return kind, target


class Channel:
    def __init__(self, folder, platform="linux-aarch64"):
        self.folder, self.platform, self.records = folder, platform, {}
        processor = {"linux-64": "x86_64"}.get(platform, "aarch64")
        self.add("bash", {"bin/bash": b"#!"})
        libc = {f"{processor}-conda-linux-gnu/sysroot/lib64/libc.so.6": b""}
        self.add(f"sysroot_{platform}", libc, version="2.28")

    def add(self, name, files, version="1.0", **index):
        """A file is bytes, a `link`, or anything else as JSON. One that starts with #! is executable."""
        index = {"name": name, "version": version, "build": "0", "build_number": 0, "depends": []} | index
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:bz2") as tar:
            for path, given in {"info/index.json": index, **files}.items():
                member, content = tarfile.TarInfo(path), b""
                if isinstance(given, tuple):
                    member.type, member.linkname = given
                else:
                    content = given if isinstance(given, bytes) else json.dumps(given).encode()
                    member.size, member.mode = len(content), 0o4750 if content.startswith(b"#!") else 0o600
                tar.addfile(member, io.BytesIO(content))
        return self.add_archive(f"{name}-{version}-0.tar.bz2", packed.getvalue(), index)

    def add_archive(self, file, content, index=()):
        self.records[file] = dict(index, sha256=hashlib.sha256(content).hexdigest(), subdir=self.platform)
        for subdir, records in ((self.platform, self.records), ("noarch", {})):
            (self.folder / subdir).mkdir(parents=True, exist_ok=True)
            (self.folder / subdir / "repodata.json").write_bytes(json.dumps({"packages": records}).encode())
        (self.folder / self.platform / file).write_bytes(content)
        return self

    @property
    def lock(self):
        lines = (
            f"{about['sha256']}  {self.platform}/{file}\n" for file, about in sorted(self.records.items())
        )
        return "".join(lines).encode()
