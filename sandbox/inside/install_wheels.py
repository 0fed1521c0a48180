"""Make an environment of wheels. No installer runs on every Python here, or takes the metadata of old wheels.

usage: install_wheels.py PREFIX WHEEL...
"""

import os
import re
import shutil
import sys
import zipfile
from multiprocessing.pool import ThreadPool

_LAUNCHER = """#!/usr/bin/env python
import sys
from {module} import {first}
if __name__ == "__main__":
    sys.exit({call}())
"""
# Python 2 has no virtual environments of its own.
_WRAPPER = '#!/bin/sh\nPYTHONUSERBASE={prefix} exec {python} "$@"\n'


def main(prefix, *wheels):
    # type: (str, *str) -> None
    version = "{}.{}".format(*sys.version_info)
    site = os.path.join(prefix, "lib", "python" + version, "site-packages")
    python = os.path.join(prefix, "bin", "python")
    for folder in (site, os.path.dirname(python)):
        os.makedirs(folder)
    if version == "2.7":
        _write_program(python, _WRAPPER.format(prefix=prefix, python=sys.executable))
    else:
        os.symlink(sys.executable, python)
        with open(os.path.join(prefix, "pyvenv.cfg"), "w") as file:
            # The image's own packages are those that come from conda-forge.
            file.write(
                "home = {}\ninclude-system-site-packages = true\n".format(os.path.dirname(sys.executable))
            )
    for alias in ("2", "3", version):
        os.symlink("python", python + alias)
    owners = {}  # type: dict[str, tuple[str, str]]
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            # Where two wheels have one file, the later wins, however the threads run.
            owners.update(
                (_place(name, prefix, site), (wheel, name)) for name in archive.namelist() if name[-1] != "/"
            )
    for folder in sorted(set(map(os.path.dirname, owners))):
        if not os.path.isdir(folder):
            os.makedirs(folder)
    ThreadPool(4).map(lambda wheel: _unpack(wheel, owners, prefix), wheels, 1)


def _place(name, prefix, site):
    # type: (str, str, str) -> str
    top, _, rest = name.partition("/")
    if not top.endswith(".data"):
        return os.path.join(site, name)
    kind, _, rest = rest.partition("/")
    folders = {"scripts": prefix + "/bin", "headers": prefix + "/include", "data": prefix}
    return os.path.join(folders.get(kind, site), rest)


def _unpack(wheel, owners, prefix):
    # type: (str, dict[str, tuple[str, str]], str) -> None
    with zipfile.ZipFile(wheel) as archive:
        for path, name in [(path, name) for path, (owner, name) in owners.items() if owner == wheel]:
            is_script = os.path.dirname(path) == prefix + "/bin"
            with archive.open(name) as content, open(path, "wb") as file:
                if is_script:
                    file.write(re.sub(b"^#!pythonw?", b"#!/usr/bin/env python", content.readline()))
                shutil.copyfileobj(content, file)
            if is_script or archive.getinfo(name).external_attr >> 16 & 0o100:
                os.chmod(path, 0o755)
            if re.match(r"[^/]+\.dist-info/entry_points\.txt$", name):
                _write_launchers(archive.read(name).decode("ascii", "ignore"), prefix)


def _write_launchers(entry_points, prefix):
    # type: (str, str) -> None
    for section in re.findall(
        r"\[(?:console|gui)_scripts\]((?:\n(?!\[).*)*)", entry_points.replace("\r", "")
    ):
        for name, module, call in re.findall(r"(?m)^\s*([\w.-]+)\s*=\s*([\w.]+)\s*:\s*([\w.]+)", section):
            path = os.path.join(prefix, "bin", name)
            if not os.path.lexists(path):
                _write_program(path, _LAUNCHER.format(module=module, first=call.partition(".")[0], call=call))


def _write_program(path, text):
    # type: (str, str) -> None
    with open(path, "w") as file:
        file.write(text)
    os.chmod(path, 0o755)


if __name__ == "__main__":
    main(*sys.argv[1:])
