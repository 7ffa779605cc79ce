"""Turn a source's `kustomize` block into the edits that Argo CD makes to a kustomization."""

import posixpath
import re
from typing import Final

from diffs.gitops.argo_cd.locations import within
from diffs.gitops.argo_cd.variables import Variables
from diffs.gotemplate.fmt import to_text
from diffs.load.excerpt import Excerpt
from diffs.load.renderer import BuildRequest
from diffs.load.trees import Source
from diffs.model.errors import UnsupportedError
from diffs.model.paths import Path
from diffs.model.values import Json, Object, as_list, as_map

_IMAGE: Final = re.compile(r"(?:([^=]*)=)?(.*?)(?::([^:/@]*))?(?:@([^@]*))?", re.DOTALL)


def kustomize_request(
    top: Source, folder: Source, options: Excerpt, variables: Variables
) -> BuildRequest:
    given = as_map(options.value)
    settings = {key: given.get(key) for key in ("namePrefix", "nameSuffix", "namespace", "patches")}
    settings["images"] = [_image(variables.expand(one.value), one) for one in options["images"]]
    settings["replicas"] = [_replicas(one) for one in options["replicas"]]
    labels = _texts(given.get("commonLabels"), variables)
    if labels and given.get("labelWithoutSelector"):
        in_templates = given.get("labelIncludeTemplates") is True
        settings["labels"] = [{"pairs": labels, "includeTemplates": in_templates}]
    else:
        settings["commonLabels"] = labels
    expanding = variables if given.get("commonAnnotationsEnvsubst") else None
    settings["commonAnnotations"] = _texts(given.get("commonAnnotations"), expanding)
    settings["components"] = [
        path
        for path in as_list(given.get("components"))
        if not given.get("ignoreMissingComponents") or _exists(top, folder, path)
    ]
    # Whether argocd-cm lifts the restriction is not known. Where it does not, nothing syncs.
    settings = {key: value for key, value in settings.items() if value}
    settings["loadRestrictions"] = "none"

    def written(path: Path) -> Path:
        return ("commonLabels",) if path[:1] == ("labels",) else path

    return BuildRequest(folder, "kustomize", settings, lambda path: options.causes(written(path)))


def _image(text: str, where: Excerpt) -> Object:
    """Read an argument of `kustomize edit set image`."""
    parts = _IMAGE.fullmatch(text)
    assert parts
    old, name, tag, digest = parts.groups()
    if "*" in (name, tag, digest):
        cause = where.cause()
        message = "topoplan cannot predict an image override with `*`; write the value out"
        raise UnsupportedError(message, cause.file, cause.line)
    entry = {"name": old or name, "newName": old and name, "newTag": tag, "digest": digest}
    return {key: value for key, value in entry.items() if value}


def _replicas(entry: Excerpt) -> Object:
    count = to_text(entry["count"].value)
    if not re.fullmatch(r"[0-9]{1,9}", count):
        raise entry["count"].error("kustomize.replicas: count must be a whole number")
    return {"name": entry["name"].value, "count": int(count)}


def _texts(pairs: Json, variables: Variables | None) -> Object:
    texts = {key: to_text(value) for key, value in as_map(pairs).items()}
    return {key: variables.expand(text) for key, text in texts.items()} if variables else texts


def _exists(top: Source, folder: Source, path: str) -> bool:
    found = within(top, posixpath.relpath(posixpath.join(folder.path, path), top.path))
    return found is not None and found.tree.is_folder(found.path)
