"""Facts about this machine that bear on a result. None of them names the host or its user."""

import os
import platform
import re
from pathlib import Path

from reperform.verify.records.run import Machine

# A host sets these where older OpenBLAS builds misjudge its processor, and compute wrong results.
_PROCESSOR_HINTS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_MOST_THREADS = 16


def tuning() -> dict[str, str]:
    """Variables that fit numerical libraries to this machine. They are no part of a recipe."""
    hints = {name: os.environ.get(name, "") for name in _PROCESSOR_HINTS}
    chosen = {name: value for name, value in hints.items() if re.fullmatch(r"[A-Za-z0-9]{1,20}", value)}
    # Threads count as processes, and each library would start one for every core.
    return chosen | {"OMP_NUM_THREADS": str(min(_cores(), _MOST_THREADS))}


def describe_machine(sandbox: str) -> Machine:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return Machine(
        architecture=platform.machine(),
        processor=model[1] if model else "unknown",
        cores=_cores(),
        memory=os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
        sandbox=sandbox,
        tuning=tuning(),
    )


def _cores() -> int:
    return len(os.sched_getaffinity(0))
