"""Checks on volumes, their classes and drivers, and on the limits of a namespace."""

import re
from collections.abc import Iterator

from diffs.merge import names
from diffs.merge.builtin.table import shape_named
from diffs.merge.builtin.validation.checks import (
    Check,
    absolute_path,
    among,
    amounts,
    between,
    fields,
    needs,
    one_of,
    resource_names,
    satisfying,
    unique,
    unless_empty,
    whole_amounts,
)
from diffs.merge.builtin.validation.metadata import requirement_values
from diffs.merge.problem import Problem, forbidden, invalid, quoted, required
from diffs.merge.quantity import parse_quantity
from diffs.model.lazy_regex import lazy
from diffs.model.values import Object, dig

_LIMIT_ORDER = ("min", "defaultRequest", "default", "max")
_POD_RESOURCE = r"cpu|memory|ephemeral-storage|hugepages-.+"
_QUOTA_RESOURCE = lazy(
    rf"((requests|limits)\.)?({_POD_RESOURCE})|requests\.storage|pods|resourcequotas|secrets"
    r"|services(\.nodeports|\.loadbalancers)?|replicationcontrollers|configmaps"
    r"|persistentvolumeclaims"
)
_SCOPED = {
    "BestEffort": "pods",
    "VolumeAttributesClass": r"persistentvolumeclaims|requests\.storage",
}
_VOLUME_SOURCES = [
    key
    for key, shape in shape_named("core.v1.PersistentVolumeSpec").fields.items()
    if shape.name.endswith("Source")
]
_class_name = unless_empty(names.dns_subdomain)


def _access_modes(spec: Object) -> Iterator[Problem]:
    modes = spec.get("accessModes", ())
    if not modes:
        yield required("accessModes")
    elif "ReadWriteOncePod" in modes and len(set(modes)) > 1:
        yield forbidden("may not use ReadWriteOncePod with other access modes", "accessModes")


def _size(spec: Object, *path: str) -> Iterator[Problem]:
    size = parse_quantity(dig(spec, *path))
    if size is None:
        yield required(*path)
    elif size <= 0:
        yield invalid("must be greater than zero", *path)


def _volume_spec(spec: Object) -> Iterator[Problem]:
    yield from _size(spec, "capacity", "storage")
    if len(spec.get("capacity", ())) > 1:
        yield invalid("must hold only storage", "capacity")
    if "local" in spec and "nodeAffinity" not in spec:
        yield required("nodeAffinity", detail="Local volume requires node affinity")
    if spec.get("volumeAttributesClassName") and "csi" not in spec:
        yield required("csi", detail="when volumeAttributesClassName is set")


def _same_source(spec: Object) -> Iterator[Problem]:
    source, reference = spec.get("dataSource"), spec.get("dataSourceRef")
    if source and reference and "namespace" not in reference and source != reference:
        yield invalid("must match dataSourceRef", "dataSource")


def _data_source(source: Object) -> Iterator[Problem]:
    if not source.get("apiGroup") and source["kind"] != "PersistentVolumeClaim":
        yield invalid(
            "must be 'PersistentVolumeClaim' when referencing the default apiGroup", "kind"
        )


def _limit_range_item(item: Object) -> Iterator[Problem]:
    is_pod = item["type"] in ("Pod", "Container")
    known = resource_names(re.compile(_POD_RESOURCE if is_pod else f"{_POD_RESOURCE}|storage"))
    yield from fields(**dict.fromkeys((*_LIMIT_ORDER, "maxLimitRequestRatio"), known))(item)
    for name in sorted({name for key in _LIMIT_ORDER for name in item.get(key, ())}):
        given = (item[key][name] for key in _LIMIT_ORDER if name in item.get(key, ()))
        limits = [parse_quantity(amount) or 0 for amount in given]
        if limits != sorted(limits):
            yield invalid(f"{quoted(name)} must be in the order {', '.join(_LIMIT_ORDER)}")
    for key in ("default", "defaultRequest") if item["type"] == "Pod" else ():
        if key in item:
            yield forbidden("may not be specified when `type` is 'Pod'", key)
    sized = dig(item, "min", "storage") or dig(item, "max", "storage")
    if item["type"] == "PersistentVolumeClaim" and not sized:
        yield required(detail="either minimum or maximum storage value is required")


def _quota_scopes(spec: Object) -> Iterator[Problem]:
    standard = set(filter(_QUOTA_RESOURCE.fullmatch, spec.get("hard", ())))
    for scope in spec.get("scopes", ()):
        tracked = _SCOPED.get(scope, r"pods|((requests|limits)\.)?(cpu|memory)")
        if not all(re.fullmatch(tracked, name) for name in standard):
            yield invalid(f"{quoted(scope)}: unsupported scope applied to resource", "scopes")
        if f"Not{scope}" in spec["scopes"]:
            yield invalid("conflicting scopes", "scopes")


def _limit_type(name: str) -> str | None:
    standard = among("Container", "Pod", "PersistentVolumeClaim")
    return names.qualified_name(name) if "/" in name else standard(name)


CHECKS: dict[str, list[Check]] = {
    "core.v1.PersistentVolumeClaimSpec": [
        _access_modes,
        _same_source,
        lambda spec: _size(spec, "resources", "requests", "storage"),
        fields(storageClassName=_class_name, volumeAttributesClassName=_class_name),
    ],
    "core.v1.TypedObjectReference": [_data_source, fields(apiGroup=_class_name)],
    "core.v1.PersistentVolumeSpec": [
        _access_modes,
        _volume_spec,
        one_of(*_VOLUME_SOURCES),
        fields(storageClassName=_class_name, volumeAttributesClassName=_class_name),
    ],
    "core.v1.VolumeNodeAffinity": [needs("required")],
    "core.v1.NFSVolumeSource": [fields(path=absolute_path)],
    "core.v1.ResourceQuotaSpec": [
        fields(hard=amounts),
        fields(hard=whole_amounts),
        _quota_scopes,
        fields(hard=resource_names(_QUOTA_RESOURCE)),
    ],
    "core.v1.ScopedResourceSelectorRequirement": [requirement_values],
    "core.v1.LimitRangeSpec": [unique("type", "limits")],
    "core.v1.LimitRangeItem": [fields(type=_limit_type), _limit_range_item],
    "storage.v1.StorageClass": [
        fields(
            provisioner=lambda name: names.qualified_name(name.lower()),
            parameters=satisfying(all, "a key may not be empty"),
            reclaimPolicy=among("Delete", "Retain"),
        )
    ],
    "core.v1.TopologySelectorTerm": [needs("matchLabelExpressions")],
    "core.v1.TopologySelectorLabelRequirement": [fields(key=names.qualified_name)],
    "storage.v1.CSIDriverSpec": [
        unique("audience", "tokenRequests"),
        fields(
            fsGroupPolicy=among("File", "None", "ReadWriteOnceWithFSType"),
            volumeLifecycleModes=among("Persistent", "Ephemeral"),
        ),
    ],
    "storage.v1.TokenRequest": [fields(expirationSeconds=between(600, 2**32))],
}
