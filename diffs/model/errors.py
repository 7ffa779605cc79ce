"""Failures that are the user's to fix. Their messages are shown as they are."""


class TopoplanError(Exception):
    """No plan can be made. The message is one clear sentence and holds no secret."""


class InputError(TopoplanError):
    """Something is wrong with a file."""

    def __init__(self, cause: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(cause, file, line)
        self.cause = cause
        self.file = file
        self.line = line

    def __str__(self) -> str:
        where = place(self.file, self.line)
        return f"{where}: {self.cause}" if where else self.cause


class LimitError(InputError):
    """The input is larger or deeper than the configured limits allow."""


class ClusterError(TopoplanError):
    """The cluster cannot be reached, or does not accept the credentials."""


class UnreadableError(TopoplanError):
    """The baseline cannot tell whether something exists. Callers report it as unknown."""


def place(file: str | None, line: int | None) -> str:
    if file is None:
        return ""
    return f"{file}:{line}" if line else file
