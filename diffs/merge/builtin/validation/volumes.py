"""Checks on a pod's volumes, and on how its containers use them."""

from collections.abc import Iterator

from diffs.merge import names
from diffs.merge.builtin.validation.checks import (
    Check,
    amounts,
    between,
    fields,
    needs,
    no_backsteps,
    one_of,
    relative_path,
)
from diffs.merge.builtin.validation.pods import containers_of
from diffs.merge.problem import Problem, duplicate, forbidden, invalid, quoted, required
from diffs.model.values import Object, dig

_file_mode = between(0, 0o777)
_BLOCK_SOURCES = ("persistentVolumeClaim", "ephemeral")


def _uses(spec: Object, claims: list[Object]) -> Iterator[Problem]:
    volumes = {volume["name"]: volume for volume in spec.get("volumes", ())}
    volumes |= {claim["metadata"].get("name"): {_BLOCK_SOURCES[0]: claim} for claim in claims}
    for path, container in containers_of(spec):
        mounted = {mount["name"] for mount in container.get("volumeMounts", ())}
        for key in ("volumeMounts", "volumeDevices"):
            for index, use in enumerate(container.get(key, ())):
                name, here = use["name"], (*path, key, index, "name")
                if name not in volumes:
                    yield Problem(here, f"Not found: {quoted(name)}")
                elif key == "volumeDevices" and name in mounted:
                    yield invalid("must not already exist in volumeMounts", *here)
                elif key == "volumeDevices" and volumes[name].keys().isdisjoint(_BLOCK_SOURCES):
                    yield invalid("only a claim can be used in block mode", *here)


def _pod_uses(pod: Object) -> list[Problem]:
    return [problem.under("spec") for problem in _uses(pod["spec"], [])]


def _template_uses(spec: Object) -> list[Problem]:
    found = _uses(dig(spec, "template", "spec") or {}, spec.get("volumeClaimTemplates", []))
    return [problem.under("template", "spec") for problem in found]


def _volume(volume: Object) -> list[Problem]:
    sources = sorted(volume.keys() - {"name"})
    return [forbidden("may not specify more than 1 volume type", key) for key in sources[1:]]


def _file_path(path: str) -> str | None:
    return "must not start with '..'" if path.startswith("..") else relative_path(path)


def _downward_file(file: Object) -> Iterator[Problem]:
    if not (dig(file, "fieldRef", "fieldPath") or "metadata.").startswith("metadata."):
        yield invalid("a volume can hold only metadata", "fieldRef", "fieldPath")


def _projections(volume: Object) -> Iterator[Problem]:
    paths = set()
    for index, source in enumerate(volume.get("sources") or ()):
        if len(source.keys() - {"clusterTrustBundle", "podCertificate"}) > 1:
            yield forbidden("may not specify more than 1 volume type", "sources", index)
        for key in ("secret", "configMap", "downwardAPI"):
            for item in dig(source, key, "items") or ():
                if item["path"] in paths:
                    yield duplicate(item["path"], "sources", index, key, "items")
                paths.add(item["path"])


def _claim_template(template: Object) -> Iterator[Problem]:
    for key in sorted(template["metadata"].keys() - {"labels", "annotations"}):
        yield forbidden("cannot be set", "metadata", key)


def _inline_driver(source: Object) -> Iterator[Problem]:
    if "nodePublishSecretRef" in source and not source["nodePublishSecretRef"].get("name"):
        yield required("nodePublishSecretRef", "name")


_FILE = fields(path=_file_path, mode=_file_mode)
_FILES = fields(defaultMode=_file_mode)
_DRIVER = fields(driver=lambda name: names.dns_subdomain(name.lower()))

CHECKS: dict[str, list[Check]] = {
    "core.v1.Pod": [_pod_uses],
    "apps.v1.DaemonSetSpec": [_template_uses],
    "apps.v1.DeploymentSpec": [_template_uses],
    "apps.v1.ReplicaSetSpec": [_template_uses],
    "apps.v1.StatefulSetSpec": [_template_uses],
    "batch.v1.JobSpec": [_template_uses],
    "core.v1.ReplicationControllerSpec": [_template_uses],
    "core.v1.Volume": [fields(name=names.dns_label), _volume],
    "core.v1.HostPathVolumeSource": [fields(path=no_backsteps)],
    "core.v1.ConfigMapVolumeSource": [needs("name"), _FILES],
    "core.v1.SecretVolumeSource": [needs("secretName"), _FILES],
    "core.v1.ProjectedVolumeSource": [_FILES, _projections],
    "core.v1.DownwardAPIVolumeSource": [_FILES],
    "core.v1.ConfigMapProjection": [needs("name")],
    "core.v1.SecretProjection": [needs("name")],
    "core.v1.EphemeralVolumeSource": [needs("volumeClaimTemplate")],
    "core.v1.PersistentVolumeClaimTemplate": [_claim_template],
    "core.v1.CSIVolumeSource": [_DRIVER, _inline_driver],
    "core.v1.CSIPersistentVolumeSource": [_DRIVER],
    "core.v1.ServiceAccountTokenProjection": [
        fields(path=_file_path, expirationSeconds=between(600, 2**32))
    ],
    "core.v1.KeyToPath": [_FILE],
    "core.v1.DownwardAPIVolumeFile": [
        _FILE,
        one_of("fieldRef", "resourceFieldRef"),
        _downward_file,
    ],
    "core.v1.EmptyDirVolumeSource": [fields(sizeLimit=lambda size: amounts({"size": size}))],
}
