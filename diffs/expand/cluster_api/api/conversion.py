"""Converts objects and field paths between v1beta1 and v1beta2, as the conversion webhooks do."""

from collections.abc import Sequence

from diffs.expand.cluster_api.api.fields import (
    Keys,
    each,
    keys,
    put,
    take,
    text,
    version_of,
    without_empties,
)
from diffs.expand.cluster_api.api.moves import HEALTH_TIMEOUT, MOVES, Move
from diffs.expand.cluster_api.api.names import CORE, KCP, V1BETA1, V1BETA2
from diffs.model.paths import Path
from diffs.model.resource import group_of
from diffs.model.values import ABSENT, Json, Object, as_map, clone, dig

_KUBEADM_AT = {
    "KubeadmConfig": keys("spec"),
    "KubeadmConfigTemplate": keys("spec.template.spec"),
    KCP: keys("spec.kubeadmConfigSpec"),
    f"{KCP}Template": keys("spec.template.spec.kubeadmConfigSpec"),
}
# Under these keys an empty value differs from a missing value, so conversion keeps it.
_USER_DATA = frozenset({"value", "schema"})
_KUBEADM_MARKERS = frozenset({"taints"})


def kubeadm_path(body: Object) -> Keys | None:
    """Return the path of an object's kubeadm configuration, or None if its kind has none."""
    return _KUBEADM_AT.get(text(body, "kind")) if moves_of(body) is not None else None


def moves_of(body: Object) -> Sequence[Move] | None:
    if version_of(body) not in (V1BETA1, V1BETA2):
        return None
    return MOVES.get((group_of(body["apiVersion"]), text(body, "kind")))


def to_hub(body: Object) -> Object:
    """Convert an object to v1beta2, the hub version. Return an unconvertible kind unchanged."""
    return body if moves_of(body) is None else at_version(body, V1BETA2)


def at_version(body: Object, version: str) -> Object:
    """Convert an object to `version`. An unconvertible kind only gets the new apiVersion."""
    if version_of(body) == version:
        return body
    converted = body | {"apiVersion": f"{group_of(body['apiVersion'])}/{version}"}
    moves = moves_of(body)
    if moves is None or version not in (V1BETA1, V1BETA2) or "spec" not in body:
        return converted
    converted["spec"] = clone(body["spec"])
    timeouts = each(converted, kubeadm_path(body) or ("",))
    if version == V1BETA1:
        for config in timeouts:
            take(config, keys(f"joinConfiguration.{HEALTH_TIMEOUT}"))
        move_down(converted, moves)
    else:
        _move_up(converted, moves)
        for config in timeouts:
            _copy_health_timeout(config)
        converted["spec"] = _without_zero_values(converted)
    return converted


def move_down(body: Object, moves: Sequence[Move]) -> None:
    for move in reversed(moves):
        for scope in each(body, move.scope) if move.new else ():
            if (value := take(scope, move.new)) is not ABSENT:
                put(scope, move.old, move.codec.down(value) if move.codec else value)


def _move_up(body: Object, moves: Sequence[Move]) -> None:
    for move in moves:
        for scope in each(body, move.scope):
            if (value := take(scope, move.old)) is not ABSENT and move.new:
                put(scope, move.new, move.codec.up(value) if move.codec else value)


def _copy_health_timeout(config: Object) -> None:
    """Copy the init health timeout to the join configuration: v1beta1 had one field for both."""
    seconds = dig(config, "initConfiguration", *keys(HEALTH_TIMEOUT))
    if seconds is not None:
        put(config, keys(f"joinConfiguration.{HEALTH_TIMEOUT}"), seconds)


def _without_zero_values(body: Object) -> Json:
    """Drop the empty structs that v1beta1 writes out, such as `dns: {}`, as v1beta2 does."""
    if group_of(body["apiVersion"]) == CORE:
        return without_empties(body.get("spec", {}), _USER_DATA)
    if kubeadm_path(body):
        return without_empties(body.get("spec", {}), _KUBEADM_MARKERS)
    spec = as_map(body.get("spec"))
    if dig(spec, "template", "metadata") == {}:
        del spec["template"]["metadata"]
    return spec


def path_in(body: Object, path: Path, written_for: str = V1BETA2) -> Path:
    """Translate a field path from the API version `written_for` to the version of `body`."""
    if version_of(body) == written_for:
        return path
    return moved_path(path, moves_of(body) or (), up=written_for == V1BETA1)


def hub_path_of(body: Object, path: Path) -> Path:
    """Translate a field path from the API version of `body` to v1beta2."""
    return moved_path(path, moves_of(body) or (), up=True) if version_of(body) == V1BETA1 else path


def moved_path(path: Path, moves: Sequence[Move], up: bool) -> Path:
    for move in moves if up else reversed(moves):
        source, target = (move.old, move.new) if up else (move.new, move.old)
        depth = len(move.scope)
        if (
            move.new
            and path[depth : depth + len(source)] == source
            and all(key in ("*", step) for key, step in zip(move.scope, path, strict=False))
        ):
            path = (*path[:depth], *target, *path[depth + len(source) :])
    return path
