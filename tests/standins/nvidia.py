"""NVIDIA's driver with two cards, as a folder: libraries that really load, their devices, and nvidia-smi."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

A100 = "GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0"
# A job that needs the card, as a framework would reach it.
STARTS_CUDA = "import ctypes; assert ctypes.CDLL('libcuda.so.1').cuInit(0) == 0\n"
_VERSION = "550.54.15"
_LIBRARIES = ("libcuda.so", "libnvidia-ml.so", "libnvidia-ptxjitcompiler.so")
_VIDEO_GROUP = 44


@dataclass(frozen=True)
class Nvidia:
    folder: Path

    def variables(self, visible="0"):
        """With these, a program on the host finds it."""
        path = f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        return {"LD_LIBRARY_PATH": str(self.folder / "lib"), "PATH": path, "CUDA_VISIBLE_DEVICES": visible}


def install_nvidia(folder):
    for name in ("bin", "dev", "lib"):
        (folder / name).mkdir(parents=True)
    built, source = folder / "built.so", Path(__file__).with_suffix(".c")
    subprocess.run(["cc", "-shared", "-fPIC", f'-DDEVICES="{folder}/dev"', "-o", built, source], check=True)
    for name in _LIBRARIES:
        (folder / f"lib/{name}.{_VERSION}").write_bytes(built.read_bytes())
        (folder / f"lib/{name}.1").symlink_to(f"{name}.{_VERSION}")
    # Plain files, since only root can make a device. As on some systems, they are open to one group alone.
    for name in ("nvidiactl", "nvidia-uvm", "nvidia-modeset", "nvidia0", "nvidia3"):
        (folder / "dev" / name).touch()
        (folder / "dev" / name).chmod(0o660)
        if os.geteuid() == 0:
            os.chown(folder / "dev" / name, 0, _VIDEO_GROUP)
    (folder / "bin/nvidia-smi").write_text(f"#!/bin/sh\necho NVIDIA-SMI {_VERSION}\n")
    (folder / "bin/nvidia-smi").chmod(0o755)
    return Nvidia(folder)
