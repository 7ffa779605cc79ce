"""The pod spec and containers of a workload."""

from diffs.model.values import Object, as_list, as_map, dig


def pod_spec(body: Object | None) -> Object:
    spec = as_map(dig(body, "spec"))
    candidates = (
        dig(spec, "template", "spec"),
        dig(spec, "jobTemplate", "spec", "template", "spec"),
        spec,
    )
    return next((found for found in map(as_map, candidates) if "containers" in found), {})


def containers(body: Object | None) -> list[Object]:
    spec = pod_spec(body)
    return [as_map(c) for key in ("initContainers", "containers") for c in as_list(spec.get(key))]
