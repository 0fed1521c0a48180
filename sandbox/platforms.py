"""The platforms that images are built for, and the names that each goes by."""

import platform
from dataclasses import dataclass

from reperform.standards.errors import SetupError


@dataclass(frozen=True)
class Names:
    """A processor's name to the kernel and to OCI. A platform itself goes by conda's name."""

    kernel: str
    oci: str


PLATFORMS = {"linux-64": Names("x86_64", "amd64"), "linux-aarch64": Names("aarch64", "arm64")}


def platform_of(processor: str) -> str:
    known = (name for name, names in PLATFORMS.items() if processor.lower() in (names.kernel, names.oci))
    return next(known, f"linux-{processor.lower()}")


def host_platform() -> str:
    """The Linux platform that this processor runs without emulation, whatever the operating system."""
    return platform_of(platform.machine())


def names_of(wanted: str) -> Names:
    if wanted not in PLATFORMS:
        raise SetupError(f"there are no images for {wanted}", f"use {' or '.join(PLATFORMS)}")
    return PLATFORMS[wanted]
