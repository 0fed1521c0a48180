"""Run as a script, on the host or in a sandbox: print as JSON what NVIDIA's driver offers to this process.

CUDA itself is asked, so CUDA_VISIBLE_DEVICES means what it does to any program. Starting it also loads the
kernel's module for unified memory, and makes that device, which nothing in a sandbox could do.
"""

import ctypes
import json
import sys
import uuid
from contextlib import suppress
from pathlib import Path

_CUDA, _NVML = (
    ("nvcuda.dll", "nvml.dll") if sys.platform == "win32" else ("libcuda.so.1", "libnvidia-ml.so.1")
)
# The driver loads these only once it has a kernel to compile, or a video to decode.
_LATER = """
    libnvidia-ptxjitcompiler.so.1 libnvidia-nvvm.so.4 libnvidia-nvvm70.so.4 libnvidia-allocator.so.1
    libnvidia-gpucomp.so.{0} libnvidia-fatbinaryloader.so.{0} libnvidia-tileiras.so.{0}
    libnvidia-pkcs11.so.{0} libnvidia-pkcs11-openssl3.so.{0} libnvcuvid.so.1 libnvidia-encode.so.1
"""
_CAPABILITY_MAJOR, _CAPABILITY_MINOR, _RTLD_DI_LINKMAP = 75, 76, 2


class _Refused(Exception):
    pass


class _LinkMap(ctypes.Structure):
    _fields_ = (("address", ctypes.c_void_p), ("name", ctypes.c_char_p))


def _call(library: ctypes.CDLL, name: str, *arguments: object) -> None:
    if status := getattr(library, name)(*arguments):
        meaning = ctypes.c_char_p()
        if name.startswith("cu"):
            library.cuGetErrorName(status, ctypes.byref(meaning))
        raise _Refused(f"{name} failed with {meaning.value.decode() if meaning.value else f'error {status}'}")


def _number(library: ctypes.CDLL, name: str, *arguments: object) -> int:
    number = ctypes.c_int()
    _call(library, name, ctypes.byref(number), *arguments)
    return number.value


def _text(library: ctypes.CDLL, name: str, *arguments: object) -> str:
    text = ctypes.create_string_buffer(256)
    _call(library, name, text, len(text), *arguments)
    return text.value.decode(errors="replace")


def _card(cuda: ctypes.CDLL, nvml: ctypes.CDLL, place: int) -> dict[str, object]:
    device = _number(cuda, "cuDeviceGet", place)
    memory, identity = ctypes.c_size_t(), ctypes.create_string_buffer(16)
    _call(cuda, "cuDeviceTotalMem_v2", ctypes.byref(memory), device)
    _call(cuda, "cuDeviceGetUuid", identity, device)
    capability = [
        _number(cuda, "cuDeviceGetAttribute", a, device) for a in (_CAPABILITY_MAJOR, _CAPABILITY_MINOR)
    ]
    card: dict[str, object] = {
        "name": _text(cuda, "cuDeviceGetName", device),
        "memory": memory.value,
        "capability": ".".join(map(str, capability)),
        "uuid": f"GPU-{uuid.UUID(bytes=identity.raw)}",
        "bus": (bus := _text(cuda, "cuDeviceGetPCIBusId", device).lower()),
    }
    # Only on Linux itself has a card a device of its own. Its number is not the card's place in any list.
    with suppress(_Refused):
        handle, minor = ctypes.c_void_p(), ctypes.c_uint()
        _call(nvml, "nvmlDeviceGetHandleByPciBusId_v2", bus.encode(), ctypes.byref(handle))
        _call(nvml, "nvmlDeviceGetMinorNumber", handle, ctypes.byref(minor))
        card["minor"] = minor.value
    return card


def _libraries(version: str) -> dict[str, str]:
    """Where the loader finds each, by its cache or LD_LIBRARY_PATH. Else beside CUDA's own."""
    found: dict[str, str] = {}
    for name in (_CUDA, _NVML, *_LATER.format(version).split()):
        try:
            entry = ctypes.POINTER(_LinkMap)()
            handle = ctypes.c_void_p(ctypes.CDLL(name)._handle)
            ctypes.CDLL("libdl.so.2").dlinfo(handle, _RTLD_DI_LINKMAP, ctypes.byref(entry))
            found[name] = str(Path(entry.contents.name.decode()).resolve())
        except OSError:
            if _CUDA in found and (beside := Path(found[_CUDA]).with_name(name)).is_file():
                found[name] = str(beside.resolve())
    return found


def _offered() -> dict[str, object]:
    cuda = ctypes.CDLL(_CUDA)
    _call(cuda, "cuInit", 0)
    nvml = ctypes.CDLL(_NVML)
    _call(nvml, "nvmlInit_v2")
    version, highest = _text(nvml, "nvmlSystemGetDriverVersion"), _number(cuda, "cuDriverGetVersion")
    offered: dict[str, object] = {
        "driver": version,
        "cuda": f"{highest // 1000}.{highest % 1000 // 10}",
        "cards": [_card(cuda, nvml, place) for place in range(_number(cuda, "cuDeviceGetCount"))],
    }
    if sys.platform == "linux":
        opened = [str(descriptor.resolve()) for descriptor in Path("/proc/self/fd").iterdir()]
        offered |= {"opened": opened, "libraries": _libraries(version)}
    return offered


if __name__ == "__main__":
    try:
        print(json.dumps(_offered()))
    except (OSError, AttributeError, _Refused) as error:
        sys.exit(str(error))
