"""A small disk that can really fill up: a tmpfs in a user namespace, which needs no privileges."""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.needs import program

_MOUNT = 'mount -t tmpfs -o size="$1"m,mode=755 tmpfs "$0" && echo mounted && read -r _'


class Disk:
    """A process finds it at `path`, or at its mount point if its command has the `prefix`."""

    def __init__(self, holder, mount_point, user):
        self._user = user
        self.path = Path(f"/proc/{holder}/root{mount_point}")
        inside = ["--user", "--mount", "--preserve-credentials", f"--wd={Path.cwd()}"]
        self.prefix = [program("nsenter"), f"--target={holder}", *inside]

    @contextmanager
    def full(self):
        filler = self.path / "filler"
        fill = ["dd", "if=/dev/zero", f"of={filler}", "bs=4096"]
        assert subprocess.run(fill, user=self._user, capture_output=True).returncode
        try:
            assert shutil.disk_usage(self.path).free == 0
            yield
        finally:
            subprocess.run(["rm", filler], user=self._user, check=True)


@contextmanager
def small_disk(mount_point, megabytes, user=None):
    command = [program("unshare"), "--user", "--map-root-user", "--mount", "sh", "-c", _MOUNT]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*command, mount_point, str(megabytes)], user=user, **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip(f"no tmpfs can be mounted in a user namespace: {holder.stderr.read()}")
        yield Disk(holder.pid, mount_point, user)
