"""Turn a Kustomization or a HelmRelease into a link."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from diffs.load.follower import Followed, Link, Repository, Verdict
from diffs.load.renderer import BuildRequest, Built, Reach
from diffs.load.trees import Source, is_prose
from diffs.model.applier import Applier
from diffs.model.errors import UnavailableError
from diffs.model.resource import Address, Resource
from diffs.model.values import Object, as_list, as_map, dig

_OWN_SOURCE = Address("source.toolkit.fluxcd.io", "GitRepository", "flux-system", "flux-system")


class Flux:
    def paths(self, body: Object) -> Iterator[str]:
        spec = as_map(body.get("spec"))
        if (
            body.get("kind") == "Kustomization"
            and dig(spec, "sourceRef", "kind") == "GitRepository"
        ):
            yield str(spec.get("path") or ".")
        if dig(spec, "chart", "spec", "sourceRef", "kind") == "GitRepository":
            yield str(dig(spec, "chart", "spec", "chart"))
        for artifact in as_list(spec.get("artifacts")):
            for copy in as_list(dig(artifact, "copy")):
                yield str(dig(copy, "from")).partition("/")[2].removesuffix("**")

    def follow(self, pointer: Resource, repository: Repository) -> Iterator[Link]:
        spec, top = as_map(pointer.body.get("spec")), repository.top
        applier = Applier("flux", prunes=spec.get("prune") is True, force=spec.get("force") is True)
        inputs = {name: value for name, value in spec.items() if name != "interval"}
        paths = list(self.paths(pointer.body))
        folder = top.tree.resolve(top.path, paths[0].strip("/")) if paths else None
        if not (folder and _is_here(pointer, paths, repository)):
            yield Link(_unavailable, applier, inputs=inputs)
            return
        if pointer.kind != "Kustomization" or spec.get("postBuild") or spec.get("suspend"):
            files = frozenset(path for path in top.tree.walk(folder) if not is_prose(path))
            yield Link(_unavailable, applier, Reach(files), inputs)
            return
        source = Source(top.tree, folder)
        names = ("patches", "images", "components", "namePrefix", "nameSuffix")
        settings = {name: spec.get(name) for name in names}
        settings |= {"namespace": spec.get("targetNamespace"), "loadRestrictions": "none"}
        if repository.builds.renderer_of(source) != "kustomize":
            settings["resources"] = list(_resources(source, repository))
        request = BuildRequest(
            source, "kustomize", settings, lambda p: pointer.explain(("spec", *p))
        )
        builds = repository.builds
        yield Link(partial(builds.build, request), applier, builds.reach(request), inputs)

    def compare(self, old: Followed | None, new: Followed | None) -> Verdict:
        if old and new:
            return Verdict(replace(old.link.applier, prunes=new.link.applier.prunes))
        return Verdict(replace(old.link.applier, owner_is_deleted=True) if old else None)


def _is_here(pointer: Resource, paths: list[str], repository: Repository) -> bool:
    spec = pointer.body["spec"]
    reference = as_map(spec.get("sourceRef") or dig(spec, "chart", "spec", "sourceRef"))
    namespace = reference.get("namespace") or repository.namespace_of(pointer)
    address = _OWN_SOURCE._replace(namespace=str(namespace), name=str(reference.get("name")))
    if address == _OWN_SOURCE:
        return True
    source, own = repository.find(address), repository.find(_OWN_SOURCE, search=False)
    url = str(dig(source.body, "spec", "url")) if source else ""
    return repository.is_at(url, paths, str(dig(own.body, "spec", "url")) if own else None)


def _resources(source: Source, repository: Repository) -> Iterator[str]:
    inner = "\0"
    for path in sorted(source.tree.walk(source.path), key=lambda path: path.count("/")):
        folder = Source(source.tree, posixpath.dirname(path))
        if repository.builds.renderer_of(folder) == "kustomize":
            if not path.startswith(inner):
                inner = f"{folder.path}/"
                yield posixpath.relpath(folder.path, source.path)
        elif path.endswith((".yaml", ".yml")) and not path.startswith(inner):
            yield posixpath.relpath(path, source.path)


def _unavailable() -> Built:
    raise UnavailableError("topoplan cannot build this source")
