"""Find the pod spec and the containers of any workload."""

from diffs.model.values import Object, as_list, as_map, dig


def pod_spec(body: Object | None) -> Object:
    spec = as_map(dig(body, "spec"))
    if spec.keys().isdisjoint(("template", "jobTemplate", "containers")):
        return {}
    for keys in (("template", "spec"), ("jobTemplate", "spec", "template", "spec"), ()):
        found = dig(spec, *keys)
        if isinstance(found, dict) and "containers" in found:
            return found
    return {}


def containers(body: Object | None) -> list[Object]:
    spec = pod_spec(body)
    return [as_map(c) for key in ("initContainers", "containers") for c in as_list(spec.get(key))]
