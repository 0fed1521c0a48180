"""Run a setup.py as far as its call of setup(), and write what it requires to /out/requires.json.

No package is installed yet, so every module that is missing is stood in for.
"""

import json
import runpy
import sys
import types


class _Anything(type):
    """A class that has every attribute, takes every call, and can be inherited from."""

    def __getattr__(cls, name):
        # type: (str) -> object
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        return cls

    def __call__(cls, *arguments, **options):
        # type: (*object, **object) -> object
        return cls


class _Absent(types.ModuleType):
    def __getattr__(self, name):
        # type: (str) -> object
        return _setup if name == "setup" else getattr(_Anything("Anything", (), {}), name)


def _setup(install_requires=(), **others):
    # type: (list[str] | str | tuple[()], **object) -> None
    lines = install_requires.splitlines() if isinstance(install_requires, str) else list(install_requires)
    with open("/out/requires.json", "w") as file:
        json.dump([line.strip() for line in lines if line.strip()], file)
    sys.exit(0)


def main():
    # type: () -> None
    sys.path[0], sys.argv = "", ["setup.py", "egg_info"]
    missing = "distutils.core"
    for _ in range(200):
        for end in range(1, missing.count(".") + 2):
            name = ".".join(missing.split(".")[:end])
            sys.modules[name] = _Absent(name)
            sys.modules[name].__path__ = []
        try:
            runpy.run_path("setup.py", run_name="__main__")
            return
        except ImportError as error:
            if "No module named" not in str(error):
                raise
            missing = str(error).split()[3].strip("';")


if __name__ == "__main__":
    main()
