"""Follow a Configuration, or a project's dependency on one, to the XRDs and Compositions in it."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Final

from diffs.load.archives.xpkg import STREAM
from diffs.load.documents import parse_documents
from diffs.load.follower import Followed, Link, Repository, Verdict
from diffs.load.manifests import looks_like_manifest, resources_in
from diffs.load.references import XPKG, Reference
from diffs.load.renderer import Builds, Built, Reach
from diffs.load.text import decode
from diffs.load.trees import Source
from diffs.model.applier import Applier
from diffs.model.diagnostic import NO_EFFECT, Diagnostic
from diffs.model.errors import InputError, UnavailableError
from diffs.model.resource import Resource
from diffs.model.values import Json, Object, as_list, dig
from diffs.model.wording import some_of

_INSTALLED: Final = "pkg.crossplane.io"
_PACKAGED: Final = ("apiextensions.crossplane.io", "ops.crossplane.io")
_IMAGE: Final = re.compile(r"(?:([^/]*[.:][^/]*|localhost)/)?([^:@]+)(?::([^@]+))?(?:@(.+))?")
_DEFAULT_REGISTRY: Final = "xpkg.upbound.io"
_APPLIER: Final = Applier("kubectl", field_manager="crossplane")


class Packages:
    def paths(self, body: Object) -> Iterator[str]:
        return iter(())

    def follow(self, pointer: Resource, repository: Repository) -> Iterator[Link]:
        if pointer.group == _INSTALLED:
            wanted = {"": (str(dig(pointer.body, "spec", "package")), "")}
        else:
            wanted = {image: (image, version) for image, version in _configurations(pointer.body)}
        for name, (image, version) in wanted.items():
            yield Link(
                partial(
                    _build if pointer.group == _INSTALLED else _build_dependency,
                    image,
                    version,
                    repository.builds,
                ),
                _APPLIER,
                Reach(is_self_contained=False),
                [image, version],
                name=name,
                # An edited composite needs its Composition, so even an unedited package is read.
                gives_pointers=True,
                may_lead_back=False,
            )

    def compare(self, old: Followed | None, new: Followed | None) -> Verdict:
        if old is None:
            return Verdict()
        if new is None:
            # A dependency that is no longer listed stays installed.
            return Verdict(replace(_APPLIER, prunes=old.pointer.group == _INSTALLED))
        if new.pointer.group != _INSTALLED and not (old.built.resources and new.built.resources):
            notes = " ".join(
                note.message for note in (*new.built.diagnostics, *old.built.diagnostics)
            )
            message = f"What the new version of {new.link.name} changes is unknown. {notes}"
            unknown = Diagnostic.about(new.pointer, "error", "unknown-build", message.strip())
            return Verdict(is_held_back=True, diagnostics=[unknown])
        if dig(new.pointer.body, "spec", "revisionActivationPolicy") == "Manual":
            message = "The new package takes effect only once its revision is activated by hand."
            note = Diagnostic.about(new.pointer, "warning", NO_EFFECT, message)
            return Verdict(is_held_back=True, diagnostics=[note])
        kept = {resource.address for resource in new.built.resources}
        dropped = [f"{r.kind} {r.name}" for r in old.built.resources if r.address not in kept]
        message = (
            f"The new package lacks {some_of(dropped)}. Crossplane deletes such objects, and all "
            "composites of such an XRD, when a later upgrade drops the old package's revision."
        )
        warning = Diagnostic.about(new.pointer, "warning", "package-drops", message)
        return Verdict(replace(_APPLIER, prunes=False), diagnostics=[warning] if dropped else [])


def _configurations(metadata: Json) -> Iterator[tuple[str, str]]:
    of_project = (dig(entry, "xpkg") for entry in as_list(dig(metadata, "spec", "dependencies")))
    for entry in (*as_list(dig(metadata, "spec", "dependsOn")), *of_project):
        is_typed = dig(entry, "kind") == "Configuration"
        if image := dig(entry, "package" if is_typed else "configuration"):
            yield str(image), str(dig(entry, "version") or "")


def _reference(image: str, version: str) -> Reference:
    if not (parts := _IMAGE.fullmatch(image)):
        raise InputError(f"{image!r} is not the name of a package")
    url, tag = f"oci://{parts[1] or _DEFAULT_REGISTRY}/{parts[2]}", parts[3] or version
    digest = parts[4] or (version if version.startswith("sha256:") else "")
    if digest:
        return Reference.artifact(url, digest=digest, media_type=XPKG)
    is_range = version and not re.fullmatch(r"v?\d+\.\d+\.\d+\S*", version)
    return Reference.artifact(url, tag=tag, semver=version if is_range else "", media_type=XPKG)


def _build_dependency(image: str, version: str, builds: Builds) -> Built:
    """A project can be planned without its dependencies, as long as they stay the same."""
    try:
        return _build(image, version, builds)
    except UnavailableError as error:
        message = f"What a dependency's composites compose is not shown: {error}."
        return Built(diagnostics=[Diagnostic("warning", "not-followed", message)])


def _build(image: str, version: str, builds: Builds) -> Built:
    top = builds.open(_reference(image, version)).source
    found = [resource for path in _files(top) for resource in _read(Source(top.tree, path), builds)]
    resources = [resource for resource in found if resource.group in _PACKAGED]
    if not (resources or any(resource.group.startswith("meta.") for resource in found)):
        raise InputError("it is not a Configuration package", top.tree.display(top.path))
    needed = sorted(f"{name} {range_}" for r in found for name, range_ in _configurations(r.body))
    message = f"The packages that {image} depends on are not read: {some_of(needed)}."
    return Built(resources, [Diagnostic("warning", "not-followed", message)] if needed else [])


def _files(top: Source) -> list[str]:
    """A stand-in may be the folder that the package is built from."""
    if top.tree.is_file(stream := posixpath.join(top.path, STREAM)):
        return [stream]
    files = (path for path in top.tree.walk(top.path) if path.endswith((".yaml", ".yml")))
    return [path for path in files if not re.search(r"/(examples|tests?|\.[^/]*)/", path)]


def _read(file: Source, builds: Builds) -> Iterator[Resource]:
    name = file.tree.display(file.path)
    documents = parse_documents(decode(file.tree.read(file.path), name), name, builds.limits)
    return resources_in([one for one in documents if looks_like_manifest(one.value)], name)
