"""Turn a Kustomization or a HelmRelease into a link."""

import posixpath
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import NoReturn

from diffs.gitops.flux import kustomization, operator, release
from diffs.gitops.flux.copying import CAPTURE, split_alias, stem_of
from diffs.gitops.flux.kinds import (
    GENERATOR,
    HELM_RELEASE,
    INSTANCE,
    KUSTOMIZATION,
    RESOURCE_SET,
    SOURCES,
)
from diffs.gitops.flux.links import FluxLink, with_common_fields
from diffs.gitops.flux.reading import Reading
from diffs.gitops.flux.sources import is_floating
from diffs.gitops.flux.trees import inside
from diffs.gitops.flux.verdicts import judge
from diffs.gotemplate.unknown import MARKER
from diffs.load.follower import Followed, Link, Repository, Verdict
from diffs.load.renderer import Reach
from diffs.load.trees import MANIFEST_SUFFIXES, is_prose
from diffs.model.applier import Applier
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
            # These stay patterns: a generator that copies its own folder makes no entry point.
            yield from (p + "**" * p.endswith("/") for p in patterns if stem_of(p).strip("./"))
        elif kind == INSTANCE and (path := dig(spec, "sync", "path")):
            yield str(path)

    def follow(self, pointer: Resource, repository: Repository) -> Iterator[Link]:
        reading = Reading(pointer, repository)
        if pointer.kind == INSTANCE[1]:
            yield with_common_fields(operator.instance_link(reading), reading)
        elif pointer.kind == RESOURCE_SET[1]:
            yield with_common_fields(operator.resource_set_link(reading), reading)
            paths = (p for p in operator.template_paths(reading) if p.strip("./*"))
            yield from _possible_reader(reading, paths, "whose templates topoplan does not render")
        elif handover := operator.handover_link(reading):
            yield handover
        else:
            yield (link := self._link(reading))
            yield from () if link.checkout else _possible_readers(link, reading)

    def _link(self, reading: Reading) -> FluxLink:
        is_release = reading.pointer.kind == HELM_RELEASE[1]
        link: FluxLink
        try:
            link = release.make_link(reading) if is_release else kustomization.make_link(reading)
        except InputError as error:
            link = release.bare_link(reading) if is_release else kustomization.bare_link(reading)
            self._fail_later(link, reading, error)
        link.is_elsewhere = not (is_release or link.reach.files or link.reach.is_self_contained)
        return with_common_fields(link, reading)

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


def _possible_readers(link: FluxLink, reading: Reading) -> Iterator[Link]:
    """Give the files that may get into a Kustomization's source as soon as they are merged."""
    path, name = str(reading.spec["path"].value or "."), reading.spec["sourceRef"]["name"].value
    if link.other_branch:
        why = f"if the edit is merged into {link.other_branch}, the branch that it follows"
        yield from _possible_reader(reading, [path], why)
    for source in (one for one in reading.needs if one.group == SOURCES and one.name == name):
        if source.kind == "Bucket":
            yield from _possible_reader(reading, [path], "whose Bucket topoplan cannot read")
        elif source.kind == "OCIRepository" and path.strip("./") and is_floating(source):
            why = f"if CI pushes these files to OCIRepository {name}; say so with --repo-url"
            yield from _possible_reader(reading, [path], why)


def _possible_reader(reading: Reading, paths: Iterable[str], why: str) -> Iterator[Link]:
    """Give a link that builds nothing, and makes an edit to the manifests at `paths` unknown."""
    top, files = reading.repository.top, set()
    for pattern in (inside("/", path.replace(MARKER, "*")).rstrip("/") for path in paths):
        folder = inside(top.path, posixpath.dirname(f"{pattern}/".partition("*")[0]))
        for file in top.tree.walk(folder) if top.tree.is_folder(folder) else ():
            path = file.removeprefix(top.path.rstrip("/"))
            is_manifest = path.endswith(MANIFEST_SUFFIXES) and "/." not in path
            files.update([file] * (is_manifest and fnmatchcase(path, f"{pattern}/*")))
    if files:
        yield Link(None, Applier("flux"), Reach(frozenset(files), False), name="files", doubt=why)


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
