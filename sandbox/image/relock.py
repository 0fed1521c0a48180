"""For maintainers: solve the shipped locks afresh, and write them into the folder given."""

import sys
from pathlib import Path

from reperform.ledger.home import Home
from reperform.sandbox.cache import Cache
from reperform.sandbox.image.conda import GLIBC, Conda, host_platform
from reperform.sandbox.image.extras import LIBRARIES, SHELL_TOOLS
from reperform.sandbox.image.pythons import RELEASED

_LIBRARIES = (*LIBRARIES, f"sysroot_{host_platform()} {GLIBC}.*")


def main(folder: str) -> None:
    home = Home.from_environment()
    conda = Conda(Cache(home.cache_folder), home.settings.conda_channel, print)
    wanted = {f"python-{python}": [f"python {python}.*", *SHELL_TOOLS, *_LIBRARIES] for python in RELEASED}
    for name, specs in {**wanted, "bubblewrap": ["bubblewrap"]}.items():
        Path(folder, f"{name}.{host_platform()}.lock").write_bytes(conda.solve(specs))


if __name__ == "__main__":
    main(*sys.argv[1:])
