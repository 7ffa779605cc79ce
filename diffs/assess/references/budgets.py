"""Report a PodDisruptionBudget that the edit leaves with no eviction to allow."""

import math
from collections.abc import Iterator
from typing import Final

from diffs.assess.edited_line import edited_line
from diffs.assess.references.selection import Pods, Selection, Workload, pod_labels, replicas
from diffs.assess.references.worlds import Bodies, Worlds, title, titles
from diffs.model.consequence import Consequence
from diffs.model.resource import Address
from diffs.model.values import Json, Object, as_map, dig
from diffs.model.wording import count

_BUDGET: Final = ("policy", "PodDisruptionBudget")
_RULE: Final = "eviction-blocked"
# The manifests of these kinds do not tell how many pods run.
_UNCOUNTED: Final = ("DaemonSet", "Job", "CronJob")


def blocked_evictions(worlds: Worlds, selection: Selection, rolls: bool) -> Iterator[Consequence]:
    """`rolls` says whether the plan also replaces machines."""
    scalers = worlds.edited("PodDisruptionBudget", "HorizontalPodAutoscaler", "ScaledObject")
    resized = (a for a, old, new in selection.edited if _size(old) != _size(new))
    for namespace in dict.fromkeys(a.namespace for a in (*resized, *(a for a, _, _ in scalers))):
        old, new = (side.of_kind(_BUDGET, namespace) for side in (worlds.before, worlds.after))
        for message, addresses in (
            *_exhausted(selection, old, new),
            *_overlapping(selection, old, new),
        ):
            scaling = filter(None, map(selection.after.autoscaler, addresses))
            related = [*addresses, *(autoscaler.address for autoscaler in scaling)]
            if edited := next((a for a in related if a in worlds.edits), None):
                stall = "Node drains and machine rollouts then stall"
                stall += ", and this plan replaces machines" if rolls else ""
                hints = "Available", "Unavailable", "eplica", "selector", "labels"
                yield Consequence(
                    "high" if rolls else "medium",
                    _RULE,
                    message.replace("{stall}", stall),
                    worlds.addresses(edited, *addresses),
                    edited_line(worlds.edits[edited], *hints),
                )


def _size(body: Object | None) -> tuple[int, Object] | None:
    return (replicas(body), pod_labels(body)) if body else None


def _exhausted(
    selection: Selection, old: Bodies, new: Bodies
) -> Iterator[tuple[str, list[Address]]]:
    for address, budget in new.items():
        if not (why := _why_blocked(selection.after, address, budget)):
            continue
        if address not in old or not _why_blocked(selection.before, address, old[address]):
            covered = [w.address for w in _covered(selection.after, address, budget)]
            of = f" of {titles(covered)}" if covered else ""
            message = (
                f"Leaves {title(address)} allowing no eviction{of} ({why}). {{stall}}. "
                "Add a replica, or loosen the budget."
            )
            yield message, [address, *covered]


def _overlapping(
    selection: Selection, old: Bodies, new: Bodies
) -> Iterator[tuple[str, list[Address]]]:
    earlier = _budgets_by_workload(selection.before, old)
    for workload, budgets in _budgets_by_workload(selection.after, new).items():
        if budgets[1:] and not earlier.get(workload, [])[1:]:
            message = (
                f"Puts the pods of {title(workload)} under {titles(budgets)}, and a pod with two "
                "budgets cannot be evicted. {stall}. Narrow one selector."
            )
            yield message, [*budgets, workload]


def _budgets_by_workload(pods: Pods, budgets: Bodies) -> dict[Address, list[Address]]:
    found: dict[Address, list[Address]] = {}
    for address, budget in budgets.items():
        for workload in _covered(pods, address, budget):
            if workload.address.kind not in _UNCOUNTED and replicas(workload.body):
                found.setdefault(workload.address, []).append(address)
    return found


def _covered(pods: Pods, address: Address, budget: Object) -> list[Workload]:
    selector = dig(budget, "spec", "selector")
    return pods.selected(address.namespace, selector) if isinstance(selector, dict) else []


def _why_blocked(pods: Pods, address: Address, budget: Object) -> str | None:
    spec, covered = as_map(budget.get("spec")), _covered(pods, address, budget)
    key = "maxUnavailable" if "maxUnavailable" in spec else "minAvailable"
    setting = f"{key} is {spec.get(key)}"
    if not covered or any(workload.address.kind in _UNCOUNTED for workload in covered):
        forbids_all = (0, "0%") if key == "maxUnavailable" else ("100%",)
        return setting if spec.get("selector") and spec.get(key) in forbids_all else None
    total = sum(_fewest_pods(pods, workload) for workload in covered)
    number = _scaled(spec.get(key), total)
    if not total or number is None or (number if key == "maxUnavailable" else total - number) > 0:
        return None
    is_autoscaled = any(pods.autoscaler(workload.address) for workload in covered)
    return f"{setting}, with {'as few as ' if is_autoscaled else ''}{count(total, 'pod')}"


def _fewest_pods(pods: Pods, workload: Workload) -> int:
    autoscaler = pods.autoscaler(workload.address)
    return autoscaler.fewest if autoscaler else replicas(workload.body)


def _scaled(value: Json, total: int) -> int | None:
    """Resolve a count or a percentage. The controller rounds a percentage up."""
    if isinstance(value, str) and value.endswith("%") and value[:-1].isdecimal():
        return math.ceil(int(value[:-1]) * total / 100)
    return value if type(value) is int else None
