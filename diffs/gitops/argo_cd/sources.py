"""Find what one source of an Application may read, and build it."""

import posixpath
import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Final

from diffs.gitops.argo_cd import shapes
from diffs.gitops.argo_cd.directories import Directory
from diffs.gitops.argo_cd.helm_options import HelmOptions
from diffs.gitops.argo_cd.kustomize_options import kustomize_request
from diffs.gitops.argo_cd.locations import Location, files_below, within
from diffs.gitops.argo_cd.variables import Variables
from diffs.gotemplate.unknown import tagged
from diffs.load.documents import Document, parse_documents
from diffs.load.excerpt import Excerpt
from diffs.load.follower import Repository
from diffs.load.helm.names import CHART_FILE
from diffs.load.helm.settings import HelmSettings, SetFile, ValuesFile
from diffs.load.renderer import BuildRequest, Built, Reach
from diffs.load.text import decode
from diffs.load.trees import Source, is_prose
from diffs.model.errors import InputError, UnsupportedError
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.paths import Path, get_at, leaves
from diffs.model.provenance import Cause
from diffs.model.resource import Resource
from diffs.model.values import ABSENT, Json, as_map, canonical, dig

_TOOLS: Final = ("kustomize", "helm", "directory", "plugin")
# Only a plugin that claims the folder by discovery makes objects from these.
_PLUGIN_FILES: Final = (
    "helmfile.yaml",
    "helmfile.yaml.gotmpl",
    "helmfile.d",
    "cdk8s.yaml",
    "kcl.mod",
    "cue.mod",
)
_ARGUMENT: Final = re.compile(r"[\w./-]*\w[\w./-]*")
_NOT_OVERRIDDEN: Final = ("repoURL", "path", "chart", "targetRevision")
_GENERATE_PATHS: Final = "argocd.argoproj.io/manifest-generate-paths"


class MissingFolderError(InputError):
    """The source's path does not exist."""


@dataclass(frozen=True)
class AppSource:
    application: Resource
    written: Excerpt
    location: Location
    refs: Mapping[str, Location]
    repository: Repository

    @property
    def folder(self) -> str:
        """Give the path from the top, which is itself the empty string."""
        path = "" if self.written["chart"].value else self.written["path"].value or ""
        return "" if (folder := posixpath.normpath(path.strip("/") or ".")) == "." else folder

    def reach(self, counts: Callable[[Location], bool]) -> Reach:
        """List the files of this repository that the source reads at the locations that count."""
        top, source = self.repository.top, self.written
        if not counts(self.location):
            return Reach(frozenset(self._values_files(source, counts)), False)
        folder = within(top, self.folder)
        if not (folder and top.tree.is_folder(folder.path)):
            return Reach(frozenset([folder.path] if folder else ()))
        overrides = list(self._override_files(top))
        try:
            source = self._overridden(overrides)
            own = self._reach_of(_tool(source, folder, self.repository), source, folder)
        except InputError:  # The build says what is wrong.
            own = self._plugin_reach(folder)
        more = {*(file.path for file in overrides), *self._values_files(source, counts)}
        return own._replace(files=own.files | more) if more else own

    def build(self) -> Built:
        repository, top = self.repository, self.location.top(self.repository)
        builds, folder = repository.builds, within(top, self.folder)
        if folder is None:
            raise self.written["path"].error("the path leads out of the repository")
        if not top.tree.is_folder(folder.path):
            where = self.written["path"].cause()
            raise MissingFolderError(f"there is no folder {self.folder}", where.file, where.line)
        source = self._overridden(list(self._override_files(top)))
        tool = _tool(source, folder, repository)
        if tool == "plugin":
            where, name = source["plugin"].cause(), source["plugin"]["name"].value
            message = f"topoplan does not run the plugin {name or f'that builds {self.folder}/'}"
            raise UnsupportedError(message, where.file, where.line)
        if tool == "helm":
            return self._charted(folder, source)
        if tool == "directory":
            options = as_map(source[tool].value)
            directory = Directory(top, self.folder, options, repository)
            built = repository.remember((tool, folder, canonical(options)), directory.build)
            builds.count(len(built.resources), top.tree.display(folder.path))
            return built
        request = kustomize_request(top, folder, source[tool], self._variables)
        return self._shared(request, source[tool], canonical(request.settings))

    def _charted(self, folder: Source, source: Excerpt) -> Built:
        options = source["helm"]
        settings, written = self._helm(source, self._variables).settings(), canonical(options.value)
        if b"$ARGOCD_" in written:
            return self.repository.builds.build(settings.request(folder))
        files = tuple(
            layer.file for layer in settings.values if isinstance(layer, ValuesFile | SetFile)
        )
        inputs = written, settings.release, settings.namespace, files
        return self._shared(settings.request(folder), options, inputs)

    def _shared(self, request: BuildRequest, options: Excerpt, inputs: Hashable) -> Built:
        """Build once for all the Applications that ask for the same in the same words."""
        builds, folder = self.repository.builds, request.source
        key = Built, folder, inputs, options.cause() if options.value else None
        shared: list[Built] = self.repository.remember(key, list)
        if shared:
            builds.count(len(shared[0].resources), folder.tree.display(folder.path))
        else:
            shared.append(builds.build(request))
        return shared[0]

    def _reach_of(self, tool: str, source: Excerpt, folder: Source) -> Reach:
        repository, top = self.repository, self.repository.top
        if tool == "plugin":
            return self._plugin_reach(folder)
        if tool == "directory":
            options = as_map(source[tool].value)
            files = Directory(top, self.folder, options, repository).reach
            key: Json = canonical(options)
            return repository.remember(
                (Reach, tool, folder, key), lambda: Reach(frozenset(files()))
            )
        request = HelmSettings().request(folder)
        if tool == "kustomize":
            request = kustomize_request(top, folder, source[tool], self._path_variables)
        key = canonical([request.settings.get(name) for name in ("components", "patches")])
        find = partial(repository.builds.reach, request)
        return repository.remember((Reach, tool, folder, key), find)

    def _plugin_reach(self, folder: Source) -> Reach:
        """Take the folder, what Kustomize or Helm would read for it, and the named paths."""
        builds = self.repository.builds
        declared = str(self.application.annotations.get(_GENERATE_PATHS) or "").split(";")
        paths = (posixpath.join(self.folder, path.strip()) for path in declared)
        parts = [self._everything(path.partition("*")[0].strip("/")) for path in paths]
        parts.append(self._everything(self.folder))
        arguments = (str(text) for _, text in leaves(self.written["plugin"].value))
        for word in {word for text in arguments for word in _ARGUMENT.findall(text)}:
            if "/" in word or "." in word:  # Such as `-f ../env/prod.yaml`.
                parts += map(self._everything, (posixpath.join(self.folder, word), word))
        if builds.renderer_of(folder):
            parts.append(builds.reach(BuildRequest(folder)))
        return Reach.of(parts)

    def _everything(self, path: str) -> Reach:
        top = self.repository.top
        paths = files_below(top, path, self.repository) or [path]
        found = (within(top, one) for one in paths if not is_prose(one))
        return Reach(frozenset(file.path for file in found if file), False)

    def _override_files(self, top: Source) -> Iterator[Source]:
        for name in (".argocd-source.yaml", f".argocd-source-{self.application.name}.yaml"):
            file = within(top, posixpath.join(self.folder, name))
            if file and top.tree.is_file(file.path):
                yield file

    def _overridden(self, files: list[Source]) -> Excerpt:
        source = self.written
        for file in files:
            name, limits = file.tree.display(file.path), self.repository.builds.limits
            text = decode(file.tree.read(file.path), name)
            for document in parse_documents(text, name, limits)[:1]:
                source = _patched(source, document, name)
        return source

    def _helm(self, source: Excerpt, variables: Variables) -> HelmOptions:
        return HelmOptions(
            source["helm"], self.location, self.folder, self.refs, variables, self.repository
        )

    def _values_files(self, source: Excerpt, counts: Callable[[Location], bool]) -> set[str]:
        if not source["helm"].value:
            return set()
        return set(self._helm(source, self._path_variables).local_files(counts))

    @property
    def _path_variables(self) -> Variables:
        """Leave out the revision, which depends on the reach. No file can be named after it."""
        return replace(self._variables, revision=lambda _: "")

    @property
    def _variables(self) -> Variables:
        spec = self.application.body.get("spec")
        namespace, project = dig(spec, "destination", "namespace"), dig(spec, "project")
        name, source = self.application.name, self.written.value
        return Variables(name, namespace or "", str(project or ""), source, self._revision)

    def _revision(self, length: int | None) -> str:
        """Give an unknown value for a commit that is yet to be made. It changes with the files."""
        location, top = self.location, self.repository.top
        if location.is_edited:
            files = filter(top.tree.is_file, self.reach(lambda at: at.is_edited).files)
            return tagged(sorted(map(top.tree.fingerprint, files)))
        opened = self.repository.builds.open(location.reference, top if location.is_here else None)
        if location.reference.kind == "chart":
            return opened.version[:length]
        return tagged(opened.digest) if opened.is_stand_in else opened.digest[:length]


def _tool(source: Excerpt, folder: Source, repository: Repository) -> str:
    """Choose as Argo CD does: the one block that is not empty, or else by the folder's files."""
    stated = [tool for tool in _TOOLS if _is_set(source[tool].value)]
    if "plugin" not in stated and source["plugin"].value is not None:
        stated.append("plugin")  # Unlike the other blocks, an empty one counts.
    if len(stated) > 1:
        raise source[stated[1]].error(f"a source takes one of {' and '.join(stated)}, not both")
    if stated:
        return stated[0]
    if repository.builds.renderer_of(folder) == "kustomize":
        return "kustomize"
    if folder.tree.is_file(posixpath.join(folder.path, CHART_FILE)):
        return "helm"
    marks = (posixpath.join(folder.path, name) for name in _PLUGIN_FILES)
    is_claimed = any(folder.tree.is_file(path) or folder.tree.is_folder(path) for path in marks)
    return "plugin" if is_claimed else "directory"


def _is_set(value: Json) -> bool:
    return any(map(_is_set, value.values())) if isinstance(value, dict) else bool(value)


def _patched(source: Excerpt, document: Document, file: str) -> Excerpt:
    if not isinstance(document.value, dict):
        raise InputError("an override file must be a map", file, document.line)
    patch = {key: value for key, value in document.value.items() if key not in _NOT_OVERRIDDEN}

    def explain(path: Path) -> list[Cause]:
        # The last step may be a line of a string.
        is_own = any(
            get_at(patch, at) is not ABSENT for at in (path, path[: max(len(path) - 1, 2)])
        )
        return [Cause(file, document.line_of(path))] if is_own else source.causes(path)

    merged = Excerpt.of(Resource(apply_merge_patch(source.value, patch), explainer=explain))
    merged.check(shapes.SOURCE, False, "the override file")
    return merged
