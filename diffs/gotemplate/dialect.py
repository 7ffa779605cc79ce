"""How a controller sets up its templates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Final, Literal


@dataclass(frozen=True, slots=True)
class Function:
    """A template function. Its `str`, `int`, `bool` and `dict` annotations are enforced."""

    name: str
    # None for one whose result cannot be predicted. It is never run, and gives UNKNOWN.
    call: Callable[..., Any] | None
    # It only picks from or wraps its arguments, so a map passed to it does not count as read.
    shallow: bool = False
    # Estimates, from the arguments, the work that it does beyond reading them.
    cost: Callable[..., int] | None = None


@dataclass(frozen=True, slots=True)
class Dialect:
    # "all" adds the clock and random functions, but never `env` or `expandenv`.
    sprig: Literal["none", "hermetic", "all"] = "hermetic"
    # Whole numbers in the data are int64. Otherwise every number is a float64.
    integers: bool = False
    missing_key_is_error: bool = False
    delimiters: tuple[str, str] = ("{{", "}}")
    # Provide `include NAME DATA`, which returns a named template's output.
    include: bool = False
    functions: tuple[Function, ...] = ()


HERMETIC: Final = Dialect()
PLAIN: Final = Dialect(sprig="none", missing_key_is_error=True)
