import platform

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

from tests.support.needs import REPOSITORY

LINUX = {"sys_platform": "linux", "platform_machine": "x86_64", "python_version": "3.14"}


@pytest.mark.parametrize(
    ("libc", "differences", "is_required"),
    [
        ("glibc", {}, True),
        ("glibc", {"platform_machine": "aarch64"}, True),
        ("glibc", {"sys_platform": "darwin", "platform_machine": "arm64"}, True),
        ("glibc", {"python_version": "3.15"}, False),
        ("glibc", {"platform_machine": "s390x"}, False),
        ("glibc", {"sys_platform": "win32"}, False),
        ("musl", {}, False),
    ],
)
def test_cel_and_kcl_are_required_only_with_a_wheel(monkeypatch, libc, differences, is_required):
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr(platform, "libc_ver", lambda: (libc, ""))
    builder = WheelBuilder(str(REPOSITORY))
    list(builder.build(versions=["standard"], hooks_only=True))
    requirements = map(Requirement, builder.metadata.core.dependencies)
    names = [r.name for r in requirements if not r.marker or r.marker.evaluate(LINUX | differences)]
    assert ("cel-expr-python" in names, "django" in names) == (is_required, True)
    assert ("kcl-lib" in names) == (is_required or "python_version" in differences)
