"""What a test needs from outside the repository. A missing thing skips it, with the reason."""

import os
import shutil
import socket
import time
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
SHARED = REPOSITORY.parent / "shared"


def program(name):
    """The path of a real program, from .tools/bin or PATH."""
    tools = (REPOSITORY / ".tools" / "bin").resolve()
    search = os.pathsep.join([str(tools), os.environ.get("PATH", ""), "/usr/sbin"])
    return shutil.which(name, path=search) or pytest.skip(f"{name} is not installed")


def shared(relative):
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is absent")
    return path


def shared_cases(pattern):
    """Parameters for the paths that match a glob under ../shared, or one skip if none does."""
    found = [pytest.param(path, id=path.name) for path in sorted(SHARED.glob(pattern))]
    return found or [pytest.param(None, marks=pytest.mark.skip(f"../shared/{pattern} is absent"))]


def free_port():
    """Return a closed port that the kernel gives to nobody else for the next minute.

    A server may take seconds to bind it. The port is left in TIME_WAIT, so only a socket that
    asks for it by number, with SO_REUSEADDR as servers do, can have it.
    """
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        with socket.create_connection(address):
            listener.accept()[0].close()
        return address[1]


def wait_for(condition, what, seconds=120):
    """Poll until `condition` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.1)
    return result
