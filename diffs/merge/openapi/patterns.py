"""A schema's regular expressions. RE2 takes time in proportion to the text times the program."""

from functools import lru_cache
from typing import Any, Final

from diffs.merge.openapi.budget import Meter
from diffs.merge.openapi.sandbox import NotEvaluatedError
from diffs.model.regexp import PatternError, PatternTooLargeError, compile_re2

# What is quick enough to run outside the sandbox.
_SHORT_PATTERN: Final = 1000
_SMALL_PROGRAM_BYTES: Final = 256 * 1024
_FEW_STEPS: Final = 200_000
_LARGE_PROGRAM_BYTES: Final = 128 * 1024 * 1024


def is_invalid(pattern: str) -> bool:
    """False too for a pattern that is too large to try here."""
    return _small_program(pattern) is False


def finds(pattern: str, text: str, meter: Meter) -> bool | None:
    """Tell whether the pattern matches in the text. Return None if the pattern is invalid."""
    program = _small_program(pattern)
    if program is False:
        return None
    if program and program.programsize * len(text) <= _FEW_STEPS:
        return program.search(text) is not None
    return meter.sandboxed(_finds, pattern, text)


def large_program(pattern: str) -> Any:
    """Compile a pattern with the sandbox's memory limit. Return False if it is invalid."""
    program = _compile(pattern, _LARGE_PROGRAM_BYTES)
    if program is None:
        raise NotEvaluatedError("its pattern is too large")
    return program


def _finds(pattern: str, text: str) -> bool | None:
    program = large_program(pattern)
    return program.search(text) is not None if program else None


@lru_cache(maxsize=512)
def _small_program(pattern: str) -> Any:
    return _compile(pattern, _SMALL_PROGRAM_BYTES) if len(pattern) <= _SHORT_PATTERN else None


def _compile(pattern: str, memory: int) -> Any:
    """Compile a pattern. Return None if it needs more memory, and False if it is invalid."""
    try:
        return compile_re2(pattern, memory, capture=False)
    except PatternTooLargeError:
        return None
    except PatternError:
        return False
