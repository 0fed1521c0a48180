"""What bubblewrap shows a job of the GPU: the chosen cards, or else nothing."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from reperform.sandbox.gpu.driver import LIBRARIES, Driver

# CUDA looks here to see that its modules are loaded, and how the memory is laid out. The rest of /sys has
# serial numbers and network addresses.
_OF_THE_SYSTEM = (
    *("/sys/module/nvidia", "/sys/module/nvidia_uvm"),
    *("/sys/devices/system/cpu", "/sys/devices/system/node", "/sys/devices/system/memory"),
)


def card_options(driver: Driver | None, seen_as: Mapping[Path, Path]) -> Iterator[str]:
    if driver is None:
        # Every /proc describes the cards, and gives their ids.
        if os.path.isdir("/proc/driver"):
            yield from ("--tmpfs", "/proc/driver", "--remount-ro", "/proc/driver")
        return
    for flag, mounts in (("--dev-bind", driver.devices), ("--ro-bind", driver.files)):
        for inside, path in mounts.items():
            yield from (flag, str(seen_as[path]), inside)
    for folder in _OF_THE_SYSTEM:
        yield from ("--ro-bind-try", folder, folder)
    links = [f"/sys/bus/pci/devices/{bus}" for bus in driver.buses]
    links += [f"/sys/class/pci_bus/{bus.rpartition(':')[0]}" for bus in driver.buses]
    for link in filter(os.path.islink, dict.fromkeys(links)):
        target = os.path.realpath(link)
        yield from ("--ro-bind", target, target, "--symlink", target, link)
    # Triton would ask ldconfig, which no image has.
    yield from ("--setenv", "TRITON_LIBCUDA_PATH", LIBRARIES)
