"""The Python versions that have an image, and which of them code of a given date most likely ran on."""

from datetime import date, datetime, timedelta

from packaging.specifiers import SpecifierSet

from reperform.sandbox.image.conda import parse_lock, shipped_lock

RELEASED = {
    "2.7": date(2010, 7, 3),
    "3.6": date(2016, 12, 23),
    "3.7": date(2018, 6, 27),
    "3.8": date(2019, 10, 14),
    "3.9": date(2020, 10, 5),
    "3.10": date(2021, 10, 4),
    "3.11": date(2022, 10, 24),
    "3.12": date(2023, 10, 2),
    "3.13": date(2024, 10, 7),
    "3.14": date(2025, 10, 7),
}

# Packages take about this long to publish wheels for a new Python, and people to move to it.
_ADOPTION = timedelta(days=180)


def image_lock(python: str) -> bytes:
    return shipped_lock(f"python-{python}")


def full_version(lock: bytes) -> str:
    return next((package.version for package in parse_lock(lock) if package.name == "python"), "")


def likely_pythons(day: datetime, required: SpecifierSet) -> list[str]:
    """The newest in common use on that day, then older ones, then newer. Python 2 only if no other will do."""
    # The locks that ship are asked, since any other would first have to be solved.
    allowed = [
        python
        for python in RELEASED
        if full_version(shipped_lock(f"python-{python}", "linux-64")) in required
    ]
    allowed = [python for python in allowed if python != "2.7"] or allowed
    in_use = [python for python in allowed if RELEASED[python] + _ADOPTION <= day.date()]
    return in_use[::-1] + [python for python in allowed if python not in in_use]
