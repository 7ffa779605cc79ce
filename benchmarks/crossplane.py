"""One Composition edit across 1,000 composites of 10 resources each, against 100, and in KCL."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import yaml

from benchmarks.harness import TOPOPLAN, Result, peak_mb_of_all, report, run
from diffs.model.values import Json, Object

GROUP = "platform.example.org"
MANAGER = "apiextensions.crossplane.io/composed/0"
RESOURCES = 10
FEW, MANY = 100, 1000
SIZES = {"small": "m6.large", "large": "m6.4xlarge"}
# Composes the same resources as the patches.
KCL = """_oxr = option("params").oxr
_id = option("params").ocds?["part-0"]?.Resource?.status?.atProvider?.id
_sizes = {small = "m6.large", large = "m6.4xlarge"}
_parts = [{
    apiVersion = "cloud.example.org/v1"
    kind = "Part${i}"
    metadata.annotations = {"krm.kcl.dev/composition-resource-name" = "part-${i}"}
    spec.forProvider = {
        backupDays = %(days)d if i < 3 else 7
        encrypted = True
        region = _oxr.spec.region
        class = _sizes[_oxr.spec.size]
        gb = _oxr.spec.disks * 50
        tags = {team = _oxr.spec.team, name = "${_oxr.metadata.name}-${i}"}
        if i:
            network = _oxr.status?.network or Undefined
    }
} for i in range(%(count)d)]
items = _parts + [{**option("params").dxr, status.network = _id or Undefined}]
"""


def measure(folder: Path) -> Iterator[Result]:
    for baseline in ("current", "base"):
        few, many = (
            run(_command(folder, baseline, count, _patching_step), exits=(1,))
            for count in (FEW, MANY)
        )
        work = f"A Composition edit, {MANY:,} composites of {RESOURCES}, `--{baseline}`"
        ratio, rate = many.seconds / few.seconds, MANY / many.cpu_seconds
        yield Result(f"{work}: time", f"{ratio:.1f} times that of {FEW}", "at most 12", ratio <= 12)
        yield Result(f"{work}: memory", f"{many.peak_mb:.0f} MB", "under 1 GB", many.peak_mb < 1024)
        yield Result(f"{work}: rate", f"{rate:.0f} a second on one core", "toward 100", rate >= 100)
    for baseline in ("current", "base"):
        command = _command(folder, baseline, MANY, _kcl_step)
        many = run(command, exits=(1,))
        # KCL runs in processes of its own.
        peak = peak_mb_of_all(command) if sys.platform == "linux" else many.peak_mb
        work = f"A KCL edit, {MANY:,} composites of {RESOURCES}, `--{baseline}`"
        rate = MANY / many.seconds
        yield Result(f"{work}: memory", f"{peak:.0f} MB", "under 1 GB", peak < 1024)
        yield Result(
            f"{work}: rate", f"{rate:.0f} a second of wall time", "at least 50", rate >= 50
        )


def _command(
    folder: Path, baseline: str, count: int, step: Callable[[bool], Object]
) -> list[str | Path]:
    """The edit changes a field of three resources in each composite, and removes a fourth."""
    composites = [_composite(number) for number in range(count)]
    old, new = ([_xrd(), _composition(step(edited))] for edited in (False, True))
    if baseline == "base":
        old, new = old + composites, new + composites
    else:
        old += [body for composite in composites for body in _stored(composite)]
    paths = [folder / f"{side}-{baseline}-{count}.yaml" for side in ("old", "new")]
    for path, objects in zip(paths, (old, new), strict=True):
        path.write_text(yaml.dump_all(objects, Dumper=yaml.CSafeDumper))
    return [TOPOPLAN, "plan", "-f", paths[1], f"--{baseline}", paths[0], "-o", "json"]


def _xrd() -> Object:
    fields = {name: {"type": "string"} for name in ("region", "size", "team")}
    spec = {"type": "object", "properties": fields | {"disks": {"type": "integer", "default": 2}}}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    return {
        "apiVersion": "apiextensions.crossplane.io/v1",
        "kind": "CompositeResourceDefinition",
        "metadata": {"name": f"xservices.{GROUP}"},
        "spec": {
            "group": GROUP,
            "names": {"kind": "XService", "plural": "xservices"},
            "versions": [{"name": "v1", "served": True, "referenceable": True, "schema": schema}],
        },
    }


def _patch(source: str, target: str, *transforms: Object) -> Object:
    to = f"spec.forProvider.{target}"
    return {"fromFieldPath": source, "toFieldPath": to, "transforms": list(transforms)}


def _template(index: int, edited: bool) -> Object:
    label = {"type": "string", "string": {"type": "Format", "fmt": f"%s-{index}"}}
    patches = [
        _patch("spec.region", "region"),
        _patch("spec.size", "class", {"type": "map", "map": SIZES}),
        _patch("spec.disks", "gb", {"type": "math", "math": {"type": "Multiply", "multiply": 50}}),
        _patch("spec.team", "tags.team"),
        _patch("metadata.name", "tags.name", label),
    ]
    if index == 0:
        status = {"fromFieldPath": "status.atProvider.id", "toFieldPath": "status.network"}
        patches.append(status | {"type": "ToCompositeFieldPath"})
    else:
        patches.append(_patch("status.network", "network"))
    spec = {"forProvider": {"backupDays": 30 if edited and index < 3 else 7, "encrypted": True}}
    base = {"apiVersion": "cloud.example.org/v1", "kind": f"Part{index}", "spec": spec}
    return {"name": f"part-{index}", "base": base, "patches": patches}


def _patching_step(edited: bool) -> Object:
    resources = [_template(index, edited) for index in range(RESOURCES - edited)]
    written = {"apiVersion": "pt.fn.crossplane.io/v1beta1", "kind": "Resources"}
    return {
        "step": "compose",
        "functionRef": {"name": "function-patch-and-transform"},
        "input": written | {"resources": resources},
    }


def _kcl_step(edited: bool) -> Object:
    source = KCL % {"days": 30 if edited else 7, "count": RESOURCES - edited}
    written = {"apiVersion": "krm.kcl.dev/v1alpha1", "kind": "KCLInput", "spec": {"source": source}}
    return {"step": "compose", "functionRef": {"name": "function-kcl"}, "input": written}


def _composition(step: Object) -> Object:
    return {
        "apiVersion": "apiextensions.crossplane.io/v1",
        "kind": "Composition",
        "metadata": {"name": "service"},
        "spec": {
            "compositeTypeRef": {"apiVersion": f"{GROUP}/v1", "kind": "XService"},
            "mode": "Pipeline",
            "pipeline": [step],
        },
    }


def _composite(number: int) -> Object:
    return {
        "apiVersion": f"{GROUP}/v1",
        "kind": "XService",
        "metadata": {"name": f"service-{number}"},
        "spec": {
            "region": f"region-{number % 5}",
            "size": "large" if number % 4 == 0 else "small",
            "team": f"team-{number % 40}",
            "compositionRef": {"name": "service"},
        },
    }


def _stored(composite: Object) -> Iterator[Object]:
    """The composite and its resources, as `kubectl get --show-managed-fields` gives them."""
    name = composite["metadata"]["name"]
    parts = [_stored_part(composite, index) for index in range(RESOURCES)]
    references = [
        {"apiVersion": part["apiVersion"], "kind": part["kind"], "name": part["metadata"]["name"]}
        for part in parts
    ]
    yield composite | {
        "metadata": {"name": name, "uid": f"uid-{name}"},
        "spec": composite["spec"] | {"disks": 2, "resourceRefs": references},
        "status": {"network": f"{name}-0"},
    }
    yield from parts


def _stored_part(composite: Object, index: int) -> Object:
    name, spec = composite["metadata"]["name"], composite["spec"]
    provider = {"backupDays": 7, "encrypted": True, "region": spec["region"], "gb": 100}
    provider |= {"class": SIZES[spec["size"]]} | ({"network": f"{name}-0"} if index else {})
    provider["tags"] = {"team": spec["team"], "name": f"{name}-{index}"}
    owner = {"apiVersion": f"{GROUP}/v1", "kind": "XService", "name": name, "uid": f"uid-{name}"}
    metadata: Object = {
        "generateName": f"{name}-",
        "annotations": {"crossplane.io/composition-resource-name": f"part-{index}"},
        "labels": {"crossplane.io/composite": name},
    }
    fields = _fields({"metadata": metadata, "spec": {"forProvider": provider}})
    fields["f:metadata"]["f:ownerReferences"] = {f'k:{{"uid":"uid-{name}"}}': {}}
    entry = {"manager": MANAGER, "operation": "Apply", "apiVersion": "cloud.example.org/v1"}
    metadata["annotations"]["crossplane.io/external-name"] = f"{name}-{index}"
    metadata |= {
        "name": f"{name}-p{index}",
        "uid": f"uid-{name}-{index}",
        "ownerReferences": [owner | {"controller": True, "blockOwnerDeletion": True}],
        "managedFields": [entry | {"fieldsType": "FieldsV1", "fieldsV1": fields}],
    }
    ready = {"type": "Ready", "status": "True", "reason": "Available"}
    return {
        "apiVersion": "cloud.example.org/v1",
        "kind": f"Part{index}",
        "metadata": metadata,
        "spec": {"deletionPolicy": "Delete", "forProvider": provider},
        "status": {"atProvider": {"id": f"{name}-{index}"}, "conditions": [ready]},
    }


def _fields(value: Json) -> Object:
    return {f"f:{k}": _fields(v) for k, v in value.items()} if isinstance(value, dict) else {}


if __name__ == "__main__":
    report(measure)
