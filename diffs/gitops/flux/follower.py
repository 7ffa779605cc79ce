"""Turn a Kustomization or a HelmRelease into a link."""

import posixpath
from collections.abc import Iterator
from functools import partial
from typing import NoReturn

from diffs.gitops.flux import (
    GENERATOR,
    HELM_RELEASE,
    KUSTOMIZATION,
    SOURCES,
    kustomization,
    release,
)
from diffs.gitops.flux.copying import CAPTURE, split_alias, stem_of
from diffs.gitops.flux.links import FluxLink, with_common_fields
from diffs.gitops.flux.reading import Reading
from diffs.gitops.flux.trees import inside
from diffs.gitops.flux.verdicts import judge
from diffs.gotemplate.unknown import MARKER
from diffs.load.follower import Followed, Link, Repository, Verdict
from diffs.load.renderer import Reach
from diffs.load.trees import is_prose
from diffs.model.errors import InputError
from diffs.model.resource import Resource, group_of
from diffs.model.values import Json, Object, as_list, as_map, dig


class Flux:
    def paths(self, body: Object) -> Iterator[str]:
        kind, spec = (group_of(str(body.get("apiVersion"))), body.get("kind")), body.get("spec")
        if kind == KUSTOMIZATION:
            yield from _path_in(dig(spec, "sourceRef"), dig(spec, "path"))
        elif kind in (HELM_RELEASE, (SOURCES, "HelmChart")):
            chart = dig(spec, "chart", "spec") or spec
            yield from _path_in(dig(chart, "sourceRef"), dig(chart, "chart"))
        elif kind == GENERATOR:
            rules = (
                r for one in as_list(dig(spec, "artifacts")) for r in as_list(dig(one, "copy"))
            )
            patterns = (CAPTURE.sub("*", split_alias(str(dig(r, "from")))[1]) for r in rules)
            yield from (p.removesuffix("/**") for p in patterns if stem_of(p).strip("./"))
        elif kind[1] == "FluxInstance" and (path := dig(spec, "sync", "path")):
            yield str(path)

    def follow(self, pointer: Resource, repository: Repository) -> Iterator[Link]:
        reading = Reading(pointer, repository)
        is_release = pointer.kind == HELM_RELEASE[1]
        link: FluxLink
        try:
            link = release.make_link(reading) if is_release else kustomization.make_link(reading)
        except InputError as error:
            link = release.bare_link(reading) if is_release else kustomization.bare_link(reading)
            self._fail_later(link, reading, error)
        yield with_common_fields(link, reading)

    def compare(self, old: Followed | None, new: Followed | None) -> Verdict:
        return judge(old, new)

    def _fail_later(self, link: FluxLink, reading: Reading, error: InputError) -> None:
        """Make a link fail when an edit reaches anything that it may have read."""
        top, objects = reading.repository.top, [reading.pointer, *reading.needs]
        paths = (path for one in objects for path in self.paths(one.body))
        folders = {inside(top.path, stem_of(path.replace(MARKER, "*"))) for path in paths}
        found = (p for f in folders if top.tree.is_folder(f) for p in top.tree.walk(f))
        link.reach = Reach(frozenset(path for path in found if not is_prose(path)), False)
        link.inputs = {"objects": [_decisive(one.body) for one in objects]}
        link.build = partial(_raise, error)


def _path_in(source: Json, path: Json) -> Iterator[str]:
    """Yield a path that may be in this repository. Every repository has a path "."."""
    is_own, found = dig(source, "name") == "flux-system", str(path or ".")
    is_top = not posixpath.normpath(found).strip("./")
    kinds = ("GitRepository", "OCIRepository", "Bucket") if is_own else ("GitRepository",)
    if dig(source, "kind") in kinds and (is_own or not is_top):
        yield found


def _decisive(body: Object) -> Json:
    timing = ("interval", "retryInterval", "timeout", "dependsOn", "wait", "healthChecks")
    spec = {key: value for key, value in as_map(body.get("spec")).items() if key not in timing}
    return [spec, body.get("data"), body.get("stringData")]


def _raise(error: InputError) -> NoReturn:
    raise type(error)(error.cause, error.file, error.line)
