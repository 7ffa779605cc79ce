"""Set limits on this process, then become the program. confinement.py runs this script.

It is a script because a parent that has threads cannot safely run code between fork and exec.
Arguments: CPU seconds, bytes of memory, bytes of output, and the command.
"""

import ctypes
import os
import resource
import struct
import sys

# By machine: the kernel's name for the architecture, and the number of the socket call.
_SOCKET_CALLS = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}
_IO_URING_SETUP = 425  # A ring can open sockets too.
_X32_CALLS = 0x40000000
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _PERMISSION_DENIED = 0x7FFF0000, 0x0005000D
_SET_NO_NEW_PRIVILEGES, _SET_SECCOMP, _FILTER_MODE = 38, 22, 2


def _forbid_sockets(architecture: int, socket_call: int) -> None:
    """Install a seccomp filter. Unlike a network namespace, it works in any container."""
    # Each step is an operation, how many steps to skip if true and if false, and an operand.
    steps = [
        (_LOAD, 0, 0, 4),
        (_IF_EQUAL, 0, 5, architecture),
        (_LOAD, 0, 0, 0),
        (_IF_EQUAL, 3, 0, socket_call),
        (_IF_EQUAL, 2, 0, _IO_URING_SETUP),
        (_IF_AT_LEAST, 1, 0, _X32_CALLS),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _PERMISSION_DENIED),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
    prctl = ctypes.CDLL(None).prctl
    prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
    prctl(_SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    # An emulator, such as QEMU's, has no seccomp. The program then runs as it does on macOS.
    prctl(_SET_SECCOMP, _FILTER_MODE, ctypes.addressof(program), 0, 0)


def _lower(limit: int, wanted: int) -> None:
    _, hard = resource.getrlimit(limit)
    value = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    resource.setrlimit(limit, (value, value))


def _main(seconds: str, memory: str, output: str, *command: str) -> None:
    _lower(resource.RLIMIT_CORE, 0)
    _lower(resource.RLIMIT_CPU, int(seconds))
    _lower(resource.RLIMIT_FSIZE, int(output))
    if sys.platform == "linux":
        # Go reserves far more address space than it uses, so RLIMIT_AS would not do.
        _lower(resource.RLIMIT_DATA, int(memory))
        if calls := _SOCKET_CALLS.get(os.uname().machine):
            _forbid_sockets(*calls)
    folder = os.getcwd()  # noqa: PTH109 - pathlib would double the time to start.
    # Each thread's stack counts as memory, so their number must not grow with the machine's cores.
    environment = {"HOME": folder, "TMPDIR": folder, "TZ": "UTC", "GOMAXPROCS": "2"}
    try:
        os.execve(command[0], command, environment)
    except OSError as error:
        sys.stderr.write(str(error.strerror).lower())
        sys.exit(126)


if __name__ == "__main__":
    _main(*sys.argv[1:])
