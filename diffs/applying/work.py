"""What an apply has to do."""

from dataclasses import dataclass

from diffs.merge.helper import PatchOptions
from diffs.model.change import Change
from diffs.model.resource import Resource
from diffs.model.values import Object


@dataclass(frozen=True, slots=True)
class Work:
    """One write. `resource` is what is applied, or for a deletion what is stored."""

    change: Change
    resource: Resource
    original: Object | None
    options: PatchOptions
