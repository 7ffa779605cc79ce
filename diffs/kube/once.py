"""A cache for threads that must all see the same answer."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from diffs.model.errors import UnreadableError

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Once(Generic[K, V]):
    """Works out each key once while other threads wait. It also remembers an UnreadableError."""

    def __init__(self) -> None:
        self.values: dict[K, V] = {}
        self.unreadable: dict[K, str] = {}
        self._locks: dict[K, threading.Lock] = {}

    def get(self, key: K, compute: Callable[[], V]) -> V:
        if key in self.values:
            return self.values[key]
        with self._locks.setdefault(key, threading.Lock()):
            if key in self.unreadable:
                raise UnreadableError(self.unreadable[key])
            if key not in self.values:
                try:
                    self.values[key] = compute()
                except UnreadableError as error:
                    self.unreadable[key] = str(error)
                    raise
            return self.values[key]
