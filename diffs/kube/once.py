"""A cache for threads that must all see the same answer."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from diffs.model.errors import ClusterError, UnreadableError

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Once(Generic[K, V]):
    """Works out each key once while other threads wait.

    It remembers a failed read too, or each thread would wait in turn for a stalled server.
    """

    def __init__(self) -> None:
        self.values: dict[K, V] = {}
        self._failures: dict[K, ClusterError | UnreadableError] = {}
        self._locks: dict[K, threading.Lock] = {}

    def get(self, key: K, compute: Callable[[], V]) -> V:
        if key in self.values:
            return self.values[key]
        with self._locks.setdefault(key, threading.Lock()):
            if failure := self._failures.get(key):
                raise type(failure)(*failure.args)
            if key not in self.values:
                try:
                    self.values[key] = compute()
                except (ClusterError, UnreadableError) as error:
                    self._failures[key] = error
                    raise
            return self.values[key]
