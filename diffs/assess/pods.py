"""Find the pod spec and the containers of any workload."""

from diffs.model.values import Object, as_list, as_map, dig


def pod_spec(body: Object | None) -> Object:
    spec = as_map(dig(body, "spec"))
    for keys in (("template", "spec"), ("jobTemplate", "spec", "template", "spec"), ()):
        if "containers" in as_map(found := dig(spec, *keys)):
            return as_map(found)
    return {}


def containers(body: Object | None) -> list[Object]:
    spec = pod_spec(body)
    return [as_map(c) for key in ("initContainers", "containers") for c in as_list(spec.get(key))]
