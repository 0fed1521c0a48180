"""Run inside the sandbox, on any Python from 3.6: call a source release's build back end (PEP 517).

usage: build_hooks.py requires|wheel BACKEND [BACKEND_PATH...]
"""

import importlib
import json
import os
import sys


def main(hook: str, backend_name: str, *backend_paths: str) -> None:
    sys.path[:1] = [os.path.abspath(path) for path in backend_paths]
    module, _, attributes = backend_name.partition(":")
    backend = importlib.import_module(module)
    for attribute in filter(None, attributes.split(".")):
        backend = getattr(backend, attribute)
    if hook == "wheel":
        backend.build_wheel("/out")
    else:
        requires: object = getattr(backend, "get_requires_for_build_wheel", list)()
        with open("/out/requires.json", "w") as file:
            json.dump(requires, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
