"""Cases recorded from Cluster API, Crossplane and Go, packed in tests/conformance/recorded.tar.xz.

Their inputs were written for this project. Cases with third-party inputs are not in the
repository; they run too where ../shared/corpus has them. docs/development.md describes both.
"""

import atexit
import shutil
import tarfile
import tempfile
from functools import cache
from pathlib import Path

import pytest

from tests.support.needs import REPOSITORY, SHARED


@cache
def _unpacked():
    folder = Path(tempfile.mkdtemp(prefix="topoplan-recorded-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with tarfile.open(REPOSITORY / "tests/conformance/recorded.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def recorded(relative):
    return _unpacked() / relative


def recorded_cases(pattern):
    """Return a parameter for each folder that matches the glob, ours or third-party."""
    found = [*(SHARED / "corpus").glob(pattern), *_unpacked().glob(pattern)]
    return [
        pytest.param(path, id=name) for name, path in sorted({p.name: p for p in found}.items())
    ]
