"""A seccomp filter for the calls that would get round the namespaces or the watchdog."""

import errno
import struct

from reperform.standards.errors import SetupError

_ARCHITECTURES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}

# Each call's number on x86_64 and on aarch64. Programs meet these errors on older kernels, and cope.
_ABSENT = {
    # Kernel interfaces that no namespace separates.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "io_uring_setup": (425, 425),
    "syslog": (103, 116),
    # Memory that belongs to no process, which the watchdog could not count.
    "shmget": (29, 194),
    "msgget": (68, 186),
    "semget": (64, 190),
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
}
# CUDA does not start without the first, and its libraries share memory through the others. A job with a GPU
# can have the driver hold memory that is not counted anyway.
_FOR_CUDA = ("memfd_create", "shmget", "semget")
# It takes disk faster than any watchdog can look; the C library falls back to writing.
_FALLOCATE = (285, 47)
_SOCKET = (41, 198)
# AF_UNIX, AF_INET, AF_INET6 and AF_NETLINK. Others, such as AF_VSOCK, ignore network namespaces.
_SOCKET_FAMILIES = (1, 2, 10, 16)

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_X32 = 0x40000000


def seccomp_filter(machine: str, *, gpu: bool = False) -> bytes:
    if machine not in _ARCHITECTURES:
        raise SetupError(
            f"there is no sandbox for the processor {machine}", "use an x86_64 or aarch64 machine"
        )
    architecture, column = _ARCHITECTURES[machine]
    absent = (_RETURN, 0, 0, _FAIL_WITH | errno.ENOSYS)
    allow = (_RETURN, 0, 0, _ALLOW)
    program = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, architecture), absent]
    program += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _X32), absent]
    for numbers in (numbers for name, numbers in _ABSENT.items() if not (gpu and name in _FOR_CUDA)):
        program += [(_IF_EQUAL, 0, 1, numbers[column]), absent]
    program += [(_IF_EQUAL, 0, 1, _FALLOCATE[column]), (_RETURN, 0, 0, _FAIL_WITH | errno.EOPNOTSUPP)]
    program += [(_IF_EQUAL, 1, 0, _SOCKET[column]), allow, (_LOAD, 0, 0, _FIRST_ARGUMENT)]
    for family in _SOCKET_FAMILIES:
        program += [(_IF_EQUAL, 0, 1, family), allow]
    program.append((_RETURN, 0, 0, _FAIL_WITH | errno.EAFNOSUPPORT))
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in program)
