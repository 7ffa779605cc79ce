"""Build the values of `change` and `plan` that a rule reads.

Teams' rules rely on these keys, so none may be renamed. Every key is always present, and what an
object lacks is empty instead of null, so that a rule seldom needs `has`.
"""

from collections import defaultdict
from functools import cached_property
from typing import Final

from diffs.assess.repeats import find_images
from diffs.model.change import Change, FieldChange
from diffs.model.paths import describe
from diffs.model.plan import Basis, Plan
from diffs.model.provenance import Origin
from diffs.model.resource import group_of
from diffs.model.review import Risk
from diffs.model.values import Object, as_map, dig, or_null

_CONTAINER_LISTS: Final = ("containers", "initContainers")


class Variables:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        # An unchanged object has no body, so no rule sees it.
        self.changes = [change for change in plan.changes if change.is_notable]
        self._risks: dict[str, list[Risk]] = defaultdict(list)
        for risk in plan.risks:
            for address in risk.addresses:
                self._risks[address].append(risk)

    @cached_property
    def brief(self) -> list[Object]:
        """Each change without its bodies, which are most of the cost of a rule."""
        return list(map(self._describe, self.changes))

    @cached_property
    def whole(self) -> list[Object]:
        return [
            brief | {"before": change.before or {}, "after": change.after or {}}
            for brief, change in zip(self.brief, self.changes, strict=True)
        ]

    def plan(self, changes: list[Object]) -> Object:
        plan = self._plan
        return {
            "summary": plan.summary,
            "changes": changes,
            "risks": list(map(_risk, plan.risks)),
            "rollouts": [
                {
                    "cluster": rollout.cluster,
                    "namespace": rollout.namespace or "",
                    "kind": rollout.kind,
                    "machines": rollout.machines or 0,
                }
                for rollout in plan.rollouts
            ],
            "unread": list(plan.unread),
            "has_unknowns": plan.has_unknowns,
        }

    def _describe(self, change: Change) -> Object:
        is_edit = change.action == "update" and bool(change.fields)
        return {
            "address": change.address,
            "action": change.action,
            "api_version": change.api_version or "",
            "group": group_of(change.api_version or "v1"),
            "kind": change.kind,
            "namespace": change.namespace or "",
            "name": change.name,
            "scope": change.scope or "",
            "applied_by": change.applied_by or "",
            "by": change.origin.by,
            "owner": change.origin.owner or "",
            "labels": _metadata(change, "labels"),
            "annotations": _metadata(change, "annotations"),
            "fields": list(map(_field, change.fields)),
            "images": [
                {"before": image.before or "", "after": image.after or ""}
                for image in find_images([change])
            ],
            "only_images": is_edit and all(map(_is_image, change.fields)),
            "risks": list(map(_risk, self._risks.get(change.address, ()))),
        }


def known_keys() -> dict[str, list[str]]:
    """List the keys of each variable, so that a misspelt key is caught before any plan has it."""
    example = Change("", None, "", None, "", "create", Origin(), "emulated")
    variables = Variables(Plan(Basis(), (example,)))
    return {"change": list(variables.whole[0]), "plan": list(variables.plan([]))}


def _metadata(change: Change, key: str) -> Object:
    """Keep a label that the edit removes, so that removing it does not slip past a rule."""
    before, after = (as_map(dig(body, "metadata", key)) for body in (change.before, change.after))
    return before | after


def _field(field: FieldChange) -> Object:
    sides = {"before": or_null(field.before), "after": or_null(field.after)}
    return {"path": describe(field.path), "op": field.op, **sides}


def _is_image(field: FieldChange) -> bool:
    path = field.path
    is_in_container = len(path) > 3 and path[0] == "spec" and path[-3] in _CONTAINER_LISTS
    return is_in_container and path[-1] == "image" and field.op == "change"


def _risk(risk: Risk) -> Object:
    return {"rule": risk.rule, "level": risk.level}
