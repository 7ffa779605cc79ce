"""Works out the columns of each ChangeRow from a finished plan."""

from typing import TypeAlias

import orjson

from dashboard.core.fields import storable
from dashboard.plans.models import ChangeRow
from dashboard.plans.search import searchable
from diffs.model.plan import Plan
from diffs.model.values import Object
from diffs.report.cards import CardContexts
from diffs.report.document import change_to_json
from diffs.report.grouping import Grouping

Row: TypeAlias = dict[str, str | int]


class ChangeRows:
    def __init__(self, plan_id: int, result: Plan, grouping: Grouping) -> None:
        self._plan_id = plan_id
        self._changes = result.changes
        self._ranks = {id(change): rank for rank, change in enumerate(grouping.review_order)}
        self._contexts = CardContexts(result, grouping)
        # Set by a caller that has the changes as JSON already.
        self.as_json: list[Object] = []

    def at(self, position: int) -> Row:
        change = self._changes[position]
        data = self.as_json[position] if self.as_json else change_to_json(change)
        encoded = orjson.dumps(data, option=orjson.OPT_SORT_KEYS)
        return {
            "plan_id": self._plan_id,
            "position": position,
            "rank": self._ranks[id(change)],
            "address": storable(change.address),
            "address_key": ChangeRow.key_of(change.address),
            "action": change.action,
            "kind": storable(change.kind),
            "namespace": storable(change.namespace or ""),
            "name": storable(change.name),
            "owner": storable(change.origin.owner or ""),
            "scope": storable(change.scope or ""),
            "applied_by": storable(change.applied_by or ""),
            "context": orjson.dumps(self._contexts.of(change)).decode(),
            "has_changes": change.has_changes,
            "has_spec_changes": change.has_spec_changes,
            "ignored": bool(change.ignored),
            "size": len(encoded),
            "search": _search_text(data),
            "data": encoded.decode(),
        }


def _search_text(change: Object) -> str:
    """Return the object's name, its origin, and the changed fields with their values.

    Every field of a created or deleted object counts as changed.
    """
    origin, before, after = change["origin"], change["before"], change["after"]
    parts = [change["address"], change["kind"], change["name"], origin["file"], origin["owner"]]
    parts += [field["path"] for field in change["fields"]]
    parts += [field.get(side) for field in change["fields"] for side in ("after", "before")]
    if before is None or after is None:
        parts.append(before or after)
    words = (p if isinstance(p, str) else orjson.dumps(p).decode() for p in parts if p is not None)
    return searchable("\n".join(words))
