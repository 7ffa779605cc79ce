"""Build a Kustomization's objects as kustomize-controller does."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Final

from diffs.gitops.flux.copying import ARCHIVES
from diffs.gitops.flux.kinds import SOURCES
from diffs.gitops.flux.links import COMMON_METADATA, FluxLink, with_metadata
from diffs.gitops.flux.reading import Reading, address_in, checked_spec
from diffs.gitops.flux.sources import REFERENCE, Sources
from diffs.gitops.flux.trees import ArtifactTree, inside
from diffs.gitops.flux.variables import Variables, names_used_in
from diffs.gotemplate.unknown import MARKER
from diffs.load.documents import parse_documents
from diffs.load.excerpt import Excerpt
from diffs.load.renderer import BuildRequest, Built, Reach
from diffs.load.text import decode, peek_text
from diffs.load.trees import Source
from diffs.model.applier import Applier
from diffs.model.diagnostic import Diagnostic, EditDiagnostic
from diffs.model.errors import UnavailableError
from diffs.model.paths import Path
from diffs.model.provenance import Cause
from diffs.model.resource import Resource
from diffs.model.values import Object, as_map, canonical
from diffs.secrets.sops import is_encrypted

_ENCRYPTED: Final = "ENC[AES256_GCM"
_FILES: Final = ("kustomization.yaml", "kustomization.yml", "Kustomization")
# The fields that go into the kustomization file, by their names there.
_FIELDS: Final = {
    "namespace": "targetNamespace",
    **{n: n for n in ("namePrefix", "nameSuffix", "images", "components", "buildMetadata")},
}
PATCH_FIELDS: Final = ("patches", "patchesStrategicMerge", "patchesJson6902")
_DECISIVE: Final = (*_FIELDS.values(), *PATCH_FIELDS, "ignoreMissingComponents", "commonMetadata")
_SPEC: Final = {
    **dict.fromkeys(("path", "targetNamespace", "namePrefix", "nameSuffix"), str),
    **{name: [dict] for name in ("images", *PATCH_FIELDS)},
    "sourceRef": REFERENCE,
    "components": [str],
    "commonMetadata": COMMON_METADATA,
    "postBuild": {"substitute": dict, "substituteFrom": [REFERENCE]},
}


def bare_link(reading: Reading) -> FluxLink:
    """Make a link that only says how the objects are applied and deleted."""
    spec = reading.spec
    prunes, policy = spec["prune"].value is True, spec["deletionPolicy"].value
    deletes = policy in ("Delete", "WaitForTermination") or (prunes and policy != "Orphan")
    applier = Applier("flux", prunes=prunes, force=spec["force"].value is True)
    return FluxLink(None, applier, deletes=deletes)


def make_link(reading: Reading) -> FluxLink:
    spec = checked_spec(reading.pointer, _SPEC)
    path = inside("/", spec["path"].value or "")
    if MARKER in path:
        raise UnavailableError("its path is known only in the cluster")
    source = address_in(spec["sourceRef"], SOURCES, reading.namespace)
    variables, artifact = Variables(reading), Sources(reading).artifact(source, [path])
    reach, is_local = artifact.reach(path, partial(_reach, reading, path))

    def build() -> Built:
        tree = artifact.local_files if is_local and artifact.local_files else artifact.open()
        return _build(reading, tree, path, variables)

    fields = {name: spec[name].value for name in _DECISIVE if spec[name].value}
    is_narrowed = is_local and reach.is_self_contained and spec["postBuild"]["substituteFrom"].value
    inputs = {
        "source": artifact.identity,
        "spec": [path, fields, bool(spec["decryption"].value)],
        "variables": variables.as_inputs(_names(reading, reach, fields) if is_narrowed else None),
    }
    return replace(
        bare_link(reading),
        build=build,
        reach=reach,
        inputs=inputs,
        fill_in=variables.fill_in if variables.is_on else None,
        is_source_suspended=artifact.is_suspended,
        checkout=artifact.checkout,
        other_branch=artifact.other_branch,
        variables=variables if spec["decryption"].value else None,
    )


def patch_settings(spec: Excerpt) -> Object:
    """Give the patches of a Kustomization or a post-renderer as a kustomization file has them."""
    by_path = [as_map(entry.value) for entry in spec["patchesJson6902"]]
    return {
        "patches": spec["patches"].value,
        "patchesStrategicMerge": [
            canonical(e.value).decode() for e in spec["patchesStrategicMerge"]
        ],
        "patchesJson6902": [e | {"patch": canonical(e.get("patch")).decode()} for e in by_path],
    }


def _names(reading: Reading, reach: Reach, fields: Object) -> set[str] | None:
    """List the variables that the build may use, so that editing another does not reach it."""
    if any(file.endswith(ARCHIVES) for file in reach.files):
        return None
    tree = reading.repository.top.tree

    def names_in(file: str) -> frozenset[str]:
        text = peek_text(tree.peek(file)) if tree.is_file(file) else ""
        return names_used_in(text) | ({_ENCRYPTED} if _ENCRYPTED in text else set())

    remember = reading.repository.remember
    found = (remember(("flux variables", file), partial(names_in, file)) for file in reach.files)
    names = set(names_used_in(canonical(fields).decode())).union(*found)
    return None if _ENCRYPTED in names and reading.spec["decryption"].value else names


def _reach(reading: Reading, path: str, tree: ArtifactTree) -> Reach:
    return reading.builds.reach(_request(reading, tree, path))


def _request(reading: Reading, tree: ArtifactTree, path: str) -> BuildRequest:
    spec, folder = reading.spec, inside(tree.top, path)
    settings = {name: spec[field].value for name, field in _FIELDS.items()} | patch_settings(spec)
    if spec["ignoreMissingComponents"].value is True:
        found = {e.value: tree.resolve(folder, e.value) for e in spec["components"]}
        settings["components"] = [name for name, at in found.items() if at and tree.is_folder(at)]
    if _file_in(tree, folder) is None:
        settings["resources"] = list(_resources(tree, folder))

    def explain(at: Path) -> list[Cause]:
        return spec[_FIELDS.get(str(at[0]), at[0])].causes(at[1:])

    settings = {name: value for name, value in settings.items() if value or name == "resources"}
    settings["loadRestrictions"] = "none"
    return BuildRequest(Source(tree, folder), "kustomize", settings, explain)


def _file_in(tree: ArtifactTree, folder: str) -> str | None:
    return next(filter(tree.is_file, (posixpath.join(folder, name) for name in _FILES)), None)


def _resources(tree: ArtifactTree, folder: str) -> Iterator[str]:
    """List every YAML file below a folder, but a folder with a kustomization as one entry."""
    start = len(folder.rstrip("/")) + 1
    paths = sorted(path[start:].split("/") for path in tree.walk(folder))
    marked = {tuple(names[:-1]) for names in paths if names[-1] in _FILES}
    listed: set[tuple[str, ...]] = set()
    for names in map(tuple, paths):
        entry = next((names[:n] for n in range(1, len(names)) if names[:n] in marked), names)
        if entry not in listed and (entry in marked or entry[-1].endswith((".yaml", ".yml"))):
            listed.add(entry)
            yield "/".join((".", *entry))


def _build(reading: Reading, tree: ArtifactTree, path: str, variables: Variables) -> Built:
    request = _request(reading, tree, path)
    if not tree.is_folder(request.source.path):
        raise reading.spec["path"].error(f"the source has no folder .{path}")
    built = reading.builds.build(_for_file_without_resources(request, tree))
    if any(resource.rendering for resource in built.resources):
        raise reading.spec["path"].error("Flux does not build helmCharts; use a HelmRelease")
    if variables.is_on:
        from diffs.gitops.flux.substitution import Substitution  # Slow to import.

        built = Substitution(variables, reading.repository).run(built)
    notes = list(built.diagnostics)
    labelled = (with_metadata(_with_text_labels(one, notes), reading) for one in built.resources)
    resources = [_decrypted(one, reading) for one in labelled]
    return replace(built, resources=resources, diagnostics=notes)


def _with_text_labels(resource: Resource, notes: list[Diagnostic]) -> Resource:
    """Quote a label such as `enabled: true`, as `flux build` does. Flux never refuses one."""
    labels = as_map(resource.metadata.get("labels"))
    quoted = {k: canonical(v).decode() for k, v in labels.items() if isinstance(v, int | float)}
    if not quoted:
        return resource
    name, origin = f"{resource.kind} {resource.name}", resource.origin
    message = (
        f"The label {min(quoted)} of {name} is not text, so Flux may drop all of the object's "
        "labels. Quote the value."
    )
    notes.append(
        EditDiagnostic("warning", "label-type", message, None, origin.file, origin.line, name)
    )
    metadata = resource.metadata | {"labels": labels | quoted}
    return replace(resource, body=resource.body | {"metadata": metadata}, refusal=None)


def _for_file_without_resources(request: BuildRequest, tree: ArtifactTree) -> BuildRequest:
    """Add what Flux adds so that Kustomize does not refuse such a file as empty."""
    if (file := _file_in(tree, request.source.path)) is None:
        return request
    name = tree.display(file)
    documents = parse_documents(decode(tree.read(file), name), name)
    own = documents[0].value if documents else {}
    if not isinstance(own, dict) or any(k.lower() == "resources" and own[k] for k in own):
        return request
    added: Object = {"buildMetadata": ["originAnnotations"]}
    if not any(own[key] for key in own.keys() - {"apiVersion", "kind"}):
        added["resources"] = []
    return replace(request, settings=added | request.settings)


def _decrypted(resource: Resource, reading: Reading) -> Resource:
    if resource.kind != "Secret" or reading.spec["decryption"].value:
        return resource
    why = (
        f"The Secret is encrypted, but Kustomization {reading.pointer.name} has no "
        "spec.decryption, so Flux applies none of its objects."
    )
    return replace(resource, refusal=why) if is_encrypted(resource.body) else resource
