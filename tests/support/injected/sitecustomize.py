"""With this folder on PYTHONPATH, a test can hold a real worker in the middle of a plan.

A plan that holds a ConfigMap named hold-* waits while $TMPDIR/hold exists, and notes its process
in $TMPDIR/held/. One named hog-* takes memory until it is stopped.
"""

import os
import sys
import time
from pathlib import Path


def _interfere(run):
    def interfering(planner, *arguments, **options):
        names = {address.name.partition("-")[0] for address in planner.world.submitted.by_address}
        folder = Path(os.environ["TMPDIR"])
        if "hold" in names and (folder / "hold").exists():
            (folder / "held" / str(os.getpid())).touch()
            while (folder / "hold").exists():
                time.sleep(0.05)
        if "hog" in names:
            assert [b"x" * 50_000_000 for _ in range(20)]
        return run(planner, *arguments, **options)

    return interfering


if {"serve", "worker"}.intersection(sys.orig_argv):
    from diffs.planning.planner import Planner

    Planner.run = _interfere(Planner.run)
