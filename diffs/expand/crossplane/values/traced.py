"""Records where each value of an object came from, and which values are secret."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Final, NamedTuple, TypeAlias

from diffs.model.paths import Path, overlaps, starts_with
from diffs.model.provenance import Cause
from diffs.model.values import Json, clone

# Given a path below a written value, yields what set it. It is a function because looking up a line
# is slow, and few are ever needed.
CauseFinder: TypeAlias = Callable[[Path], Iterable[Cause]]

_MAX_CAUSES: Final = 12


class _RecordedWrite(NamedTuple):
    path: Path
    why: CauseFinder
    # The value was merged into an existing one, so earlier writes explain the other fields.
    merged: bool = False
    # The patch was skipped, which helps to explain why the earlier value stands.
    skipped: bool = False


class Traced:
    """Holds an object's body, the history of writes to it, and its secret paths."""

    __slots__ = ("_searches", "_sensitive", "_writes", "body")

    def __init__(
        self, body: Json, why: CauseFinder | None = None, sensitive: Iterable[Path] = ()
    ) -> None:
        self.body = body
        self._sensitive = set(sensitive)
        self._searches: tuple[Callable[[], Iterable[Path]], ...] = ()
        self._writes = [_RecordedWrite((), why)] if why else []

    @property
    def sensitive(self) -> set[Path]:
        if self._searches:
            self._sensitive.update(*(search() for search in self._searches))
            self._searches = ()
        return self._sensitive

    def search_when_needed(self, search: Callable[[], Iterable[Path]]) -> None:
        """Add to the secret paths on their first use. A Composition reads few of its resources."""
        self._searches += (cache(search),)

    def take_secrets_of(self, other: "Traced") -> None:
        self._sensitive |= other._sensitive
        self._searches += other._searches

    def with_body(self, body: Json) -> "Traced":
        """Returns another version of the object, with the same history and secret paths."""
        other = Traced(body)
        other.take_secrets_of(self)
        other._writes = list(self._writes)
        return other

    def copy(self) -> "Traced":
        return self.with_body(clone(self.body))

    def record(
        self, path: Path, why: CauseFinder, sensitive: Iterable[Path] = (), merged: bool = False
    ) -> None:
        """Records a write to `body`. The paths in `sensitive` are relative to `path`."""
        self._writes.append(_RecordedWrite(path, why, merged))
        if not merged and self.sensitive:
            self._sensitive = {p for p in self.sensitive if not starts_with(p, path)}
        for below in sensitive:
            self.sensitive.add(path + below)

    def record_skip(self, path: Path, why: CauseFinder) -> None:
        self._writes.append(_RecordedWrite(path, why, skipped=True))

    def secrets_below(self, path: Path) -> list[Path]:
        """Returns the secret paths within the value at `path`, relative to that value."""
        return [secret[len(path) :] for secret in self.sensitive if overlaps(secret, path)]

    def why(self, prefix: Path = ()) -> CauseFinder:
        """Explains the value at `prefix` as it is now, whatever is written later."""
        count = len(self._writes)
        return lambda below: self._causes(prefix + below, count)

    def explain(self, path: Path) -> tuple[Cause, ...]:
        return tuple(dict.fromkeys(islice(self._causes(path, len(self._writes)), _MAX_CAUSES)))

    def origin(self) -> Cause:
        """Returns where the object as a whole is written."""
        return next((cause for write in self._writes[:1] for cause in write.why(())), Cause())

    def skips(self, path: Path) -> tuple[Cause, ...]:
        """Returns the skipped patches that would have written at, above or below `path`."""
        return tuple(
            cause
            for write in self._writes
            if write.skipped and overlaps(path, write.path)
            for cause in write.why(())
        )

    def _causes(self, path: Path, count: int) -> Iterator[Cause]:
        for write in reversed(self._writes[:count]):
            if starts_with(path, write.path):
                found = False
                for cause in write.why(path[len(write.path) :]):
                    found = True
                    yield cause
                if not write.skipped and (found or not write.merged):
                    return
            elif starts_with(write.path, path) and not write.skipped:
                yield from write.why(())
