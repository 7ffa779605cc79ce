"""Failures that are the user's to fix. Their messages are shown as they are."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

SIDE_NAMES: Final = {
    "desired": "the desired files, the new version",
    "base": "the base, the old version",
    "current": "the snapshot",
}
# Follows "chart … is not available: ". A report with several such errors says it once.
HOW_TO_GET: Final = (
    "download it with --fetch, or name a copy with --source (on a server: TOPOPLAN_FETCH_HOSTS)"
)


class TopoplanError(Exception):
    """No plan can be made. The message is one clear sentence and holds no secret."""


class InputError(TopoplanError):
    """Something is wrong with a file."""

    def __init__(self, cause: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(cause, file, line)
        self.cause = cause
        self.file = file
        self.line = line
        # Which side of a plan the file is on, when there are several: a key of SIDE_NAMES.
        self.side: str | None = None

    def __str__(self) -> str:
        where = place(self.file, self.line)
        text = f"{where}: {self.cause}" if where else self.cause
        return f"{text} (in {SIDE_NAMES[self.side]})" if self.side else text


class LimitError(InputError):
    """The input is larger or deeper than the configured limits allow."""


class UnsupportedError(InputError):
    """The input may be right, but needs something that topoplan does not run, such as a plugin."""


class UnavailableError(UnsupportedError):
    """A program or a remote source that the build needs is missing."""


class ClusterError(TopoplanError):
    """The cluster cannot be reached, or does not accept the credentials."""


class UnreadableError(TopoplanError):
    """The baseline cannot tell whether something exists. Callers report it as unknown."""


@contextmanager
def on_side(side: str | None) -> Iterator[None]:
    """Name the side in an input error, since two revisions have files of the same names."""
    try:
        yield
    except InputError as error:
        error.side = error.side or side
        raise


def place(file: str | None, line: int | None) -> str:
    if file is None:
        return ""
    return f"{file}:{line}" if line else file
