"""One write to the API server, as its rules see it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from diffs.model.baseline import Baseline
from diffs.model.errors import UnreadableError
from diffs.model.outcome import Notice
from diffs.model.resource import Resource
from diffs.model.values import Object, dig


@dataclass(frozen=True, slots=True)
class Write:
    """`new` is ours to change. `old` is None for a creation."""

    new: Object
    old: Object | None
    context: Baseline | None = None
    check_immutability: bool = True
    notices: list[Notice] = field(default_factory=list)

    def others(self, group: str, kind: str) -> Sequence[Resource]:
        """The objects of another kind that are known to exist. There may be more."""
        try:
            return self.context.of_kind(group, kind) if self.context is not None else ()
        except UnreadableError:
            return ()

    def cannot_tell(self, message: str) -> None:
        self.notices.append(Notice("warning", "not-checked", message))


def is_from_server(body: Object) -> bool:
    """False for a base revision or a hand-written snapshot, which lack what a server allocates."""
    return bool(dig(body, "metadata", "uid"))
