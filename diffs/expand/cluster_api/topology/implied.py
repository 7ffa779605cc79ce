"""Adds the empty maps that a stored template has, although its manifest leaves them out."""

from diffs.expand.cluster_api.api.conversion import kubeadm_path
from diffs.expand.cluster_api.api.fields import keys, version_of
from diffs.expand.cluster_api.api.names import V1BETA1
from diffs.model.paths import parse_pointer
from diffs.model.values import Object

# v1beta1 writes these out as `{}` wherever their parent is present.
_ALWAYS_WRITTEN = {
    keys(f"{parent}.{child}")
    for parent, children in {
        "clusterConfiguration": "apiServer controllerManager dns etcd networking scheduler",
        "initConfiguration": "localAPIEndpoint nodeRegistration",
        "joinConfiguration": "discovery nodeRegistration",
    }.items()
    for child in children.split()
}


def add_implied_maps(template: Object, pointer: str, any_parent: bool) -> bool:
    """Create the missing maps above `pointer` that the stored template would have.

    With `any_parent`, create every missing parent, to stand in for a provider's unknown defaults.
    Return whether a map was created.
    """
    path = parse_pointer(pointer, template)
    config = kubeadm_path(template) if version_of(template) == V1BETA1 else None
    node, created = template, False
    for depth, key in enumerate(path, 1):
        if not isinstance(node, dict) or not isinstance(key, str):
            break
        if key not in node:
            here = path[:depth]
            is_written = config is not None and (
                here == config[:depth]
                or here == ("spec", "template", "metadata")
                or (here[: len(config)] == config and here[len(config) :] in _ALWAYS_WRITTEN)
            )
            if not (is_written or any_parent):
                break
            node[key], created = [] if path[depth : depth + 1] in (("-",), ("0",)) else {}, True
        node = node[key]
    return created
