"""Give the types of the fields that topoplan reads, for `Excerpt.check`."""

from typing import Any, Final


def _all(kind: Any, names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), kind)


_HELM: Final = {
    **_all(str, "releaseName namespace values"),
    **_all([str], "valueFiles apiVersions"),
    **_all(bool, "ignoreMissingValueFiles skipCrds skipTests skipSchemaValidation"),
    "valuesObject": dict,
    "parameters": [{"name": str, "forceString": bool}],
    "fileParameters": [_all(str, "name path")],
}
_KUSTOMIZE: Final = {
    **_all(str, "namePrefix nameSuffix namespace"),
    **_all([str], "images components"),
    **_all(dict, "commonLabels commonAnnotations"),
    **_all([dict], "replicas patches"),
}
SOURCE: Final = {
    **_all(str, "repoURL path chart ref"),
    "helm": _HELM,
    "kustomize": _KUSTOMIZE,
    "directory": {"recurse": bool, **_all(str, "include exclude"), "jsonnet": {"libs": [str]}},
    "plugin": dict,
}
APPLICATION: Final = {
    "source": SOURCE,
    "sources": [SOURCE],
    "sourceHydrator": {"drySource": SOURCE},
    "destination": _all(str, "server name namespace"),
    "syncPolicy": {"automated": _all(bool, "enabled prune allowEmpty"), "syncOptions": [str]},
    "ignoreDifferences": [_all([str], "jsonPointers jqPathExpressions")],
}
APPLICATION_METADATA: Final = {"name": str, "finalizers": [str], **_all(dict, "labels annotations")}
APPLICATION_SET: Final = {
    "generators": [dict],
    "goTemplate": bool,
    "goTemplateOptions": [str],
    "template": {"metadata": APPLICATION_METADATA, "spec": dict},
    "templatePatch": str,
    "syncPolicy": {"preserveResourcesOnDeletion": bool, "applicationsSync": str},
}
_SELECTOR: Final = {
    "matchLabels": dict,
    "matchExpressions": [{**_all(str, "key operator"), "values": list}],
}
_PATHS: Final = [{"path": str, "exclude": bool}]
GENERATOR: Final = {
    "selector": _SELECTOR,
    "list": {"elements": [dict], "elementsYaml": str},
    "clusters": {"selector": _SELECTOR, "values": dict, "flatList": bool},
    "git": {
        **_all(str, "repoURL pathParamPrefix"),
        **_all(_PATHS, "directories files"),
        "values": dict,
    },
    "matrix": {"generators": [dict]},
    "merge": {"generators": [dict], "mergeKeys": [str]},
}
