"""The tools of one command: a cache, the indexes, a sandbox, and somewhere to report progress."""

import sys
from collections.abc import Callable
from functools import cached_property

from reperform.ledger.home import Home
from reperform.sandbox.cache import Cache
from reperform.sandbox.image.conda import Conda
from reperform.sandbox.interface import Sandbox
from reperform.sandbox.packages.index import PackageIndex
from reperform.standards.errors import SetupError


class Workshop:
    def __init__(self, home: Home, progress: Callable[[str], None]) -> None:
        self.home, self.limits, self.progress = home, home.limits, progress
        self.cache = Cache(home.cache_folder)
        self.conda = Conda(self.cache, home.settings.conda_channel, progress)
        self.index = PackageIndex(self.cache, home.settings.package_index, self.limits)

    @cached_property
    def sandbox(self) -> Sandbox:
        if sys.platform != "linux":
            raise SetupError("running code needs Linux, for bubblewrap", "use a Linux machine, or WSL 2")
        from reperform.sandbox.bubblewrap.backend import Bubblewrap

        return Bubblewrap.find(self.conda)
