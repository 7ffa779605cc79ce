"""The errors of templates, formats and regular expressions, and the limits that raise them."""

from typing import Final

from diffs.model.paths import Path

# The longest text, in characters, that any one step may produce.
MAX_TEXT: Final = 4_000_000
# In bytes scanned times instructions. At RE2's slowest this is about two seconds.
_MAX_SEARCH: Final = 300_000_000


class TemplateError(Exception):
    """A template failed. The message quotes no data, unless this is a FailCalledError."""

    def __init__(
        self, cause: str, line: int | None = None, reads: frozenset[Path] = frozenset()
    ) -> None:
        super().__init__(cause, line)
        self.cause = cause
        self.line = line
        # The data that the failing action had read.
        self.reads = reads
        # All that the run had read: other data with the same values there fails the same way.
        self.all_reads = reads

    def __str__(self) -> str:
        return f"template line {self.line}: {self.cause}" if self.line else self.cause


class FailCalledError(TemplateError):
    """The template called `fail`. The message is the template's own, and may hold a secret."""


def check_size(characters: int) -> None:
    if characters > MAX_TEXT:
        raise TemplateError(f"the result would be longer than {MAX_TEXT:,} characters")


def check_search(work: int, limit: int = _MAX_SEARCH) -> None:
    if work > limit:
        raise TemplateError("the regular expression is too costly for a text this long")
