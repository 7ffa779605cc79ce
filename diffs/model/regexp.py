"""Compile regular expressions with RE2, which has Go's syntax and never backtracks."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any


class PatternError(ValueError):
    """The pattern is not valid RE2. The error does not quote it, as it may be made of a secret."""


class PatternTooLargeError(PatternError):
    """The compiled pattern would need more memory than it is allowed."""


def compile_re2(pattern: str | bytes, max_bytes: int, capture: bool = True) -> Any:
    """Compile a pattern into a program of at most `max_bytes`, or raise a PatternError."""
    import re2  # Most plans have no pattern, and should not wait for the library to load.

    options = re2.Options()
    options.log_errors, options.max_mem, options.never_capture = False, max_bytes, not capture
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        is_too_large = "pattern too large" in str(error)
        raise (PatternTooLargeError if is_too_large else PatternError) from None


def word_finder(words: Sequence[str]) -> Callable[[str], set[str]]:
    """Make a function that tells which of the words occur in a text, reading the text only once."""

    @cache
    def compiled() -> Any:
        import re2

        patterns = re2.Set.SearchSet()
        for word in words:
            patterns.Add(re2.escape(word))
        patterns.Compile()
        return patterns

    return lambda text: {words[index] for index in compiled().Match(text) or ()}
