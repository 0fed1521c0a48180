"""The programs and R libraries that a plan needs from conda-forge."""

import re
from collections.abc import Iterable
from datetime import date, datetime

from reperform.runs.plans.reach import Reach
from reperform.sandbox.image.extras import COMPILER

PROGRAMS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("gcc", "g++", "cc", "c++"), COMPILER),
    **{
        name: (name,)
        for name in ("make", "git", "wget", "curl", "unzip", "bc", "perl", "xz", "jq", "which", "time")
    },
    **dict.fromkeys(("diff", "cmp"), ("diffutils",)),
    "dot": ("graphviz",),
    "gfortran": ("gfortran 12.*",),
    "Rscript": ("r-base", "which"),
}
# R 3.6 changed how `sample` draws, and 4.0 how text is read, so the version bears on results.
_R_RELEASED = {
    "3.5": date(2018, 4, 23),
    "3.6": date(2019, 4, 26),
    "4.0": date(2020, 4, 24),
    "4.1": date(2021, 5, 18),
    "4.2": date(2022, 4, 22),
    "4.3": date(2023, 4, 21),
    "4.4": date(2024, 4, 24),
    "4.5": date(2025, 4, 11),
}
_PART_OF_R = {
    *("base", "compiler", "datasets", "graphics", "grdevices", "grid", "methods", "parallel", "splines"),
    *("stats", "stats4", "tcltk", "tools", "utils"),
}
_R_LIBRARY = re.compile(
    r"""\b(?:library|require)\(\s*["']?([A-Za-z][\w.]*)["']?\s*\)|\b([A-Za-z][\w.]*):::?\w"""
)


def programs_of(reach: Reach) -> list[str]:
    """A Makefile has targets that are not run, so only `make` itself is taken from one."""
    in_makefiles = {
        line for path, text in reach.files.items() if path.endswith("akefile") for line in text.splitlines()
    }
    lines = (line for line in reach.shell if line not in in_makefiles or "Rscript" in line)
    started = {name for line in lines for name in re.findall(r"(?:^|[;&|(])\s*@?([\w+]+)(?=\s|$)", line)}
    specs = [spec for name in sorted(started - {"time", "which"}) for spec in PROGRAMS.get(name, ())]
    scripts = (re.sub(r"#.*", "", text) for path, text in reach.files.items() if path.endswith((".R", ".r")))
    return specs + r_packages(
        name for text in scripts for pair in _R_LIBRARY.findall(text) for name in pair if name
    )


def r_packages(libraries: Iterable[str]) -> list[str]:
    return sorted(f"r-{name}" for name in set(map(str.lower, libraries)) - _PART_OF_R)


def likely_r_versions(day: datetime) -> list[str]:
    """That day's, and then later ones, since conda-forge has few libraries for the oldest."""
    out = [version for version, released in _R_RELEASED.items() if released <= day.date()]
    return [f"r-base {version}.*" for version in (*out[-1:], *(v for v in _R_RELEASED if v not in out))] + [
        "r-base"
    ]
