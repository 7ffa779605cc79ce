"""Hide what a dry run makes up: the real write would draw other values."""

import re

from diffs.model.paths import leaves
from diffs.model.values import RANDOM_SUFFIX, UNKNOWN, Json, Object, as_list, as_map, clone, dig

_TOKEN_VOLUME = re.compile(r"kube-api-access-[a-z0-9]{5}")


def without_made_up_values(result: Object, original: Object | None, intent: Object) -> Object:
    if original is None:
        result = _without_identity(result, intent)
    if (result.get("apiVersion"), result.get("kind")) == ("v1", "Service"):
        known = [as_map(dig(body, "spec")) for body in (original, intent)]
        return result | {"spec": _without_allocations(clone(result["spec"]), known)}
    return result


def _without_identity(result: Object, intent: Object) -> Object:
    """A Job copies its uid into labels, and a Pod gets a volume with a random name."""
    metadata = dict(result["metadata"])
    substitutes = {metadata.pop("uid", ""): UNKNOWN} if metadata.get("uid") else {}
    metadata.pop("creationTimestamp", None)
    if result["kind"] == "Pod":
        for name in _token_volumes(result) - _token_volumes(intent):
            substitutes[name] = f"kube-api-access-{RANDOM_SUFFIX}"
    replaced: Object = _substitute(result | {"metadata": metadata}, substitutes)
    return replaced


def _token_volumes(pod: Object) -> set[str]:
    values = (value for _, value in leaves(dig(pod, "spec", "volumes")))
    return {text for text in values if isinstance(text, str) and _TOKEN_VOLUME.fullmatch(text)}


def _substitute(value: Json, substitutes: dict[str, str]) -> Json:
    if isinstance(value, dict):
        return {key: _substitute(child, substitutes) for key, child in value.items()}
    if isinstance(value, list):
        return [_substitute(child, substitutes) for child in value]
    return substitutes.get(value, value) if isinstance(value, str) else value


def _without_allocations(spec: Object, known: list[Object]) -> Object:
    """Addresses and node ports that are neither stored nor asked for."""
    addresses = [ip for s in known for ip in (s.get("clusterIP"), *as_list(s.get("clusterIPs")))]
    ports = [dig(port, "nodePort") for s in known for port in as_list(s.get("ports"))]
    ports += [s.get("healthCheckNodePort") for s in known]
    _hide(spec, "clusterIP", addresses)
    _hide(spec, "healthCheckNodePort", ports)
    for port in as_list(spec.get("ports")):
        _hide(port, "nodePort", ports)
    if "clusterIPs" in spec:
        spec["clusterIPs"] = [ip if ip in addresses else UNKNOWN for ip in spec["clusterIPs"]]
    return spec


def _hide(holder: Object, key: str, known: list[Json]) -> None:
    if key in holder and holder[key] not in known:
        holder[key] = UNKNOWN
