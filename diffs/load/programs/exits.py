"""Clean up when a process ends. A forked child runs no `atexit` functions, so it calls these."""

import atexit
from collections.abc import Callable

_functions: list[Callable[[], None]] = []


def on_exit(function: Callable[[], None]) -> Callable[[], None]:
    _functions.append(function)
    return function


@atexit.register
def clean_up() -> None:
    for function in _functions:
        function()
