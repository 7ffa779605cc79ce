"""HorizontalPodAutoscaler is the one built-in kind that is served in two versions."""

from diffs.merge.fields.managed import entries_of
from diffs.model.values import Json, Object, as_list, as_map, dig

_TARGET_FIELD = {"autoscaling/v1": "targetCPUUtilizationPercentage", "autoscaling/v2": "metrics"}
# Version 1 keeps what it has no field for in annotations. These two hold only status.
_STATUS = ("/conditions", "/current-metrics")


def convert_autoscaler(stored: Object, api_version: str) -> Object:
    """Convert an autoscaler and its managedFields, unless the conversion would lose data."""
    theirs, wanted = _TARGET_FIELD.get(stored.get("apiVersion", "")), _TARGET_FIELD.get(api_version)
    if theirs is None or wanted is None:
        return stored
    spec = dict(as_map(stored.get("spec")))
    if theirs != wanted:
        target = spec.pop(theirs, None)
        percent = _percent(target) if theirs == "metrics" else target
        annotations = as_map(dig(stored, "metadata", "annotations"))
        hidden = any(
            key.startswith("autoscaling.alpha.") and not key.endswith(_STATUS)
            for key in annotations
        )
        if hidden or "behavior" in spec or (theirs == "metrics" and target != _metrics(percent)):
            return stored
        spec[wanted] = _metrics(percent or 80) if wanted == "metrics" else percent
    entries = [_renamed(entry, wanted) for entry in entries_of(stored)]
    metadata = stored["metadata"] | {"managedFields": entries}
    return stored | {"apiVersion": api_version, "metadata": metadata, "spec": spec}


def _percent(metrics: Json) -> Json:
    return dig(next(iter(as_list(metrics)), None), "resource", "target", "averageUtilization")


def _metrics(percent: Json) -> list[Object]:
    target = {"type": "Utilization", "averageUtilization": percent}
    return [{"type": "Resource", "resource": {"name": "cpu", "target": target}}]


def _renamed(entry: Object, wanted: str) -> Object:
    owned = as_map(dig(entry, "fieldsV1", "f:spec"))
    targets = {f"f:{name}" for name in _TARGET_FIELD.values()}
    if targets.isdisjoint(owned):
        return entry
    spec = {f"f:{wanted}" if key in targets else key: child for key, child in owned.items()}
    return entry | {"fieldsV1": entry["fieldsV1"] | {"f:spec": spec}}
