"""The garbage collector's pace in a process that makes one plan and ends."""

import gc


def collect_rarely() -> None:
    """Planning makes millions of containers, keeps most of them, and makes hardly a cycle."""
    gc.set_threshold(200_000, 100)
