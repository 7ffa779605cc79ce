"""The kustomization file: its fields, and those that are refused."""

from typing import Final

from diffs.kustomize import KUSTOMIZATION_FILES
from diffs.kustomize.config.entries import Entry, read_entry
from diffs.kustomize.config.loader import Loader
from diffs.kustomize.config.reading import NodeReader
from diffs.kustomize.resources.places import Place, Sheet
from diffs.model.errors import InputError
from diffs.model.provenance import Cause, Explainer
from diffs.model.values import Object

_VERSIONS: Final = {
    "Kustomization": "kustomize.config.k8s.io/v1beta1",
    "Component": "kustomize.config.k8s.io/v1alpha1",
}

GVK: Final = {"group": str, "version": str, "kind": str}
_ID: Final = {**GVK, "name": str, "namespace": str}
METADATA: Final = {"name": str, "namespace": str, "labels": dict, "annotations": dict}
FIELD_SPEC: Final = {**GVK, "path": str, "create": bool}
SELECTOR: Final = {**_ID, "labelSelector": str, "annotationSelector": str}
IMAGE: Final = dict.fromkeys(("name", "newName", "newTag", "tagSuffix", "digest"), str)
REPLICA: Final = {"name": str, "count": int}
PATCH: Final = {
    "path": str,
    "patch": str,
    "target": SELECTOR,
    "options": {"allowNameChange": bool, "allowKindChange": bool},
}
_FIELD_OPTIONS: Final = {"delimiter": str, "index": int, "encoding": str, "create": bool}
REPLACEMENT: Final = {
    "path": str,
    "source": {**_ID, "fieldPath": str, "options": _FIELD_OPTIONS},
    "sourceValue": str,
    "targets": [
        {"select": SELECTOR, "reject": [SELECTOR], "fieldPaths": [str], "options": _FIELD_OPTIONS}
    ],
}
_GENERATOR_OPTIONS: Final = {
    "labels": dict,
    "annotations": dict,
    "disableNameSuffixHash": bool,
    "immutable": bool,
}
GENERATOR: Final = {
    **dict.fromkeys(("name", "namespace", "behavior", "env"), str),
    **{name: [str] for name in ("literals", "files", "envs")},
    "options": _GENERATOR_OPTIONS,
}
HELM_GLOBALS: Final = {"chartHome": str, "configHome": str}
HELM_CHART: Final = {
    **dict.fromkeys(("name", "version", "repo", "releaseName", "nameTemplate", "namespace"), str),
    **dict.fromkeys(("valuesFile", "valuesMerge", "kubeVersion"), str),
    **dict.fromkeys(("includeCRDs", "skipHooks", "skipTests", "debug", "devel"), bool),
    "additionalValuesFiles": [str],
    "apiVersions": [str],
    "valuesInline": object,
}
_OLD_HELM_CHART: Final = {
    **dict.fromkeys(("chartName", "chartVersion", "chartRepoUrl", "chartRepoName", "values"), str),
    **dict.fromkeys(("chartHome", "helmBin", "helmHome", "releaseName", "releaseNamespace"), str),
    "valuesMerge": str,
    "valuesLocal": object,
    "extraArgs": [str],
}
_PATH_LISTS: Final = (
    "resources bases components crds configurations generators transformers validators"
    " patchesStrategicMerge buildMetadata"
)
_KUSTOMIZATION: Final = {
    **dict.fromkeys(("apiVersion", "kind", "namePrefix", "nameSuffix", "namespace"), str),
    **{name: [str] for name in _PATH_LISTS.split()},
    **dict.fromkeys(("openapi", "commonLabels", "commonAnnotations"), dict),
    "metadata": METADATA,
    "labels": [
        {"pairs": dict, "includeSelectors": bool, "includeTemplates": bool, "fields": [FIELD_SPEC]}
    ],
    "patches": [PATCH],
    "patchesJson6902": [PATCH],
    "images": [IMAGE],
    "imageTags": [IMAGE],
    "replacements": [REPLACEMENT],
    "replicas": [REPLICA],
    "vars": [{"name": str, "objref": {**_ID, "apiVersion": str}, "fieldref": {"fieldPath": str}}],
    "sortOptions": {"order": str, "legacySortOptions": {"orderFirst": [str], "orderLast": [str]}},
    "configMapGenerator": [GENERATOR],
    "secretGenerator": [{**GENERATOR, "type": str}],
    "generatorOptions": _GENERATOR_OPTIONS,
    "helmGlobals": HELM_GLOBALS,
    "helmCharts": [HELM_CHART],
    "helmChartInflationGenerator": [_OLD_HELM_CHART],
}

_REPLACED_WHOLE: Final = ("namespace", "namePrefix", "nameSuffix")
_REPLACED_BY_NAME: Final = ("images", "replicas")


def edit_kustomization(settings: Entry, edits: Object, explain: Explainer) -> Entry:
    """Change a kustomization as `kustomize edit` would, which is what Flux and Argo CD do."""
    fields = dict(settings.fields)
    for name, value in edits.items():
        cause = next(iter(explain((name,))), Cause())
        sheet = Sheet(cause.file or settings.place.sheet.file, line=cause.line, edits=True)
        new = read_entry({name: value}, _KUSTOMIZATION, Place(sheet)).fields.get(name)
        old = fields.get(name)
        if not new:
            continue
        if old is None or name in _REPLACED_WHOLE:
            fields[name] = new
        elif name in _REPLACED_BY_NAME:
            fields[name] = list({entry.text("name"): entry for entry in old + new}.values())
        else:
            fields[name] = old | new if isinstance(old, dict) else old + new
    return Entry(fields, settings.place)


def read_kustomization(loader: Loader, reader: NodeReader, named_by: Place | None) -> Entry:
    names = [name for name in KUSTOMIZATION_FILES if loader.has_file(name)]
    if len(names) != 1:
        cause = f"holds both {' and '.join(names[:2])}" if names else "holds no kustomization.yaml"
        folder = loader.display(".")
        if named_by is None:
            raise InputError(f"the folder {cause}", folder)
        raise named_by.error(f"the folder {folder} {cause}")
    value, place = reader.settings(loader.load(names[0], named_by))
    settings = read_entry(value, _KUSTOMIZATION, place)
    if not settings.fields.keys() - {"apiVersion", "kind"}:
        raise place.error("the kustomization is empty")
    kind, version = settings.text("kind"), settings.text("apiVersion")
    wanted = _VERSIONS.get(kind or "Kustomization")
    if wanted is None:
        raise kind.place.error("must be Kustomization or Component")
    if version and version != wanted:
        raise version.place.error(f"must be {wanted}")
    return settings
