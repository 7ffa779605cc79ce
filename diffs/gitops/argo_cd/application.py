"""Turn an Application into a link."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Final

from diffs.gitops.argo_cd import shapes
from diffs.gitops.argo_cd.clusters import Cluster, find_clusters, is_local, server_of
from diffs.gitops.argo_cd.ignored_fields import kept_paths
from diffs.gitops.argo_cd.kinds import may_point_here
from diffs.gitops.argo_cd.locations import Location, locate
from diffs.gitops.argo_cd.sources import AppSource, MissingFolderError
from diffs.gotemplate.fmt import to_text
from diffs.load.excerpt import Excerpt
from diffs.load.follower import Link, Repository
from diffs.load.helm.names import CHART_FILE
from diffs.load.references import Reference
from diffs.load.renderer import Built, Reach
from diffs.load.text import peek_text
from diffs.load.trees import MANIFEST_SUFFIXES
from diffs.model.applier import Applier
from diffs.model.baseline import Store
from diffs.model.errors import InputError
from diffs.model.resource import Address, Resource
from diffs.model.values import Json, Object, as_list, as_map, dig

RESPECTS_IGNORED: Final = "RespectIgnoreDifferences=true"
# A public chart whose values list Applications.
_CHART_OF_APPLICATIONS: Final = "argocd-apps"


@dataclass(kw_only=True)
class ApplicationLink(Link):
    application: Resource
    repository: Repository
    sources: list[AppSource] = field(default_factory=list)
    # None if no Secret describes the destination.
    cluster: Cluster | None = None
    # Set on the base's version, where a missing folder means that nothing was deployed yet.
    is_base: bool = False
    is_built: bool = False
    # Set on a stand-in whose objects are not to be shown as created, if the base lacks it.
    is_moot: bool = False

    @property
    def spec(self) -> Object:
        return as_map(self.application.body.get("spec"))

    def succeed(self, old: Link | None) -> None:
        if not isinstance(old, ApplicationLink):
            return
        old.is_base = True
        if not self._identity().isdisjoint(old._identity()):
            # One cluster is one scope, also if its Secret is added, renamed or removed.
            self.destination = old.destination = (self if self.cluster else old).destination
        if self.branches() != old.branches() and not (self.is_built or old.is_built):
            # The files here cannot be those of both branches.
            for link in (self, old):
                link.sources = list(map(_from_history, link.sources))

    def branches(self) -> set[str]:
        """Name the unusual branches that are assumed to have the edited files."""
        found = (at for source in self.sources for at in (source.location, *source.refs.values()))
        return {location.branch for location in found if location.branch}

    def _identity(self) -> set[str]:
        destination = as_map(self.spec.get("destination"))
        return {self.server, str(destination.get("name") or "")} - {""}

    @property
    def server(self) -> str:
        destination = (
            {"server": self.cluster.server} if self.cluster else self.spec.get("destination")
        )
        return server_of(as_map(destination))

    def objects(self) -> Built:
        self.is_built, built = True, Built()
        namespace = self.applier.namespace or "default"
        respects = RESPECTS_IGNORED in self.applier.sync_options
        rules = as_list(self.spec.get("ignoreDifferences")) if respects else []
        by_address: dict[tuple[object, ...], Resource] = {}
        for part in map(self._part, self.sources):
            built.diagnostics += part.diagnostics
            built.secrets |= part.secrets
            for resource in part.resources:
                group, kind, own_namespace, name = resource.address
                # What Helm would keep or skip does not bind Argo CD.
                kept = kept_paths(rules, resource, namespace) if rules else ()
                applier = Applier("argo-cd", kept_paths=kept) if kept else None
                # Of two copies the last wins. Hooks with `generateName` are never copies.
                number = 0 if resource.metadata.get("name") else len(by_address)
                by_address[group, kind, own_namespace or namespace, name, number] = (
                    replace(resource, applier=applier) if applier or resource.applier else resource
                )
        built.resources = list(by_address.values())
        built.resources += self._created_namespace(built.resources)
        return built

    def _part(self, source: AppSource) -> Built:
        try:
            return source.build()
        except MissingFolderError:
            if self.is_base and source.location.is_edited:
                return Built()
            raise

    def _created_namespace(self, resources: list[Resource]) -> list[Resource]:
        """Give the Namespace that a sync creates. Only a live cluster can tell that it must."""
        name, stored = self.applier.namespace, self.repository.builds.stored
        is_live = stored is not None and not isinstance(stored, Store) and not self.destination
        if not (is_live and name and "CreateNamespace=true" in self.applier.sync_options):
            return []
        address = Address("", "Namespace", None, name)
        if self.repository.stored(address) or any(one.address == address for one in resources):
            return []
        metadata = as_map(dig(self.spec, "syncPolicy", "managedNamespaceMetadata")) | {"name": name}
        body = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
        return [Resource(body, self.application.origin, applier=Applier("argo-cd", prunes=False))]


def automation(spec: Json) -> Object | None:
    """Give the settings of automated sync, or None if a person must sync."""
    automated = dig(spec, "syncPolicy", "automated")
    return (
        automated if isinstance(automated, dict) and automated.get("enabled") is not False else None
    )


def written_sources(spec: Excerpt) -> list[Excerpt]:
    found = list(spec["sources"]) or [spec["source"], spec["sourceHydrator"]["drySource"]]
    return [source for source in found if isinstance(source.value, dict)]


def written_paths(source: Object, ref: str | None = None) -> Iterator[str]:
    """Yield the paths from a repository's top that a source reads: its own, or those of `ref`."""
    folder = None if source.get("chart") else source.get("path")
    if ref is None and isinstance(folder, str):
        yield folder
    files = [dig(entry, "path") for entry in as_list(dig(source, "helm", "fileParameters"))]
    for file in map(str, (*as_list(dig(source, "helm", "valueFiles")), *files)):
        first, _, rest = file.partition("/")
        if ref is not None:
            yield from [rest] if first == f"${ref}" else []
        elif isinstance(folder, str) and first[:1] != "$" and "://" not in file:
            yield posixpath.normpath(posixpath.join(folder, file))


def paths_in(source: Object, sources: list[Object]) -> list[str]:
    """List all that an Application reads in the repository of one of its sources."""
    ref = source.get("ref")
    by_others = (path for other in sources if ref for path in written_paths(other, str(ref)))
    return [*written_paths(source), *by_others]


def follow_application(
    application: Resource, repository: Repository, here: str | None = None
) -> ApplicationLink:
    """Make the link. A source whose URL is `here` counts as this repository's edited revision."""
    spec = as_map(application.body.get("spec"))
    link = ApplicationLink(
        None,
        Applier("argo-cd"),
        inputs=spec,
        waits_for=frozenset(),
        finds_duplicates=True,
        application=application,
        repository=repository,
    )
    try:
        _fill(link, Excerpt.of(application)["spec"], here)
    except InputError as error:
        link.build = partial(fail, error)
    return link


def fail(error: InputError) -> Built:
    """Stand for the build of a link that is known to fail, which matters only if it is reached."""
    raise type(error)(error.cause, error.file, error.line)


def _fill(link: ApplicationLink, spec: Excerpt, here: str | None) -> None:
    repository, destination = link.repository, as_map(spec["destination"].value)
    spec.check(shapes.APPLICATION, False, "spec")
    link.applier = Applier(
        "argo-cd",
        namespace=destination.get("namespace") or None,
        prunes=dig(automation(spec.value), "prune") is True,
        sync_options=frozenset(as_list(dig(spec.value, "syncPolicy", "syncOptions"))),
    )
    if not is_local(destination) and here is None:
        clusters = find_clusters(repository, repository.namespace_of(link.application))
        link.cluster = cluster = clusters.find(destination)
        if not (cluster and is_local({"server": cluster.server})):
            name = cluster.name if cluster else destination.get("name")
            link.destination = name or server_of(destination).rpartition("://")[2]
    link.sources = sources = _sources(link.application, spec, repository, here)
    link.reach = _joined([source.reach(lambda at: at.is_edited) for source in sources])
    pinned = (s.reach(lambda at: at.is_here and not at.is_edited).files for s in sources)
    link.pinned_files = frozenset[str]().union(*pinned)
    link.gives_pointers = (
        any(source.written["chart"].value == _CHART_OF_APPLICATIONS for source in sources)
        or _has_chart_of_applications(link.reach.files | link.pinned_files, repository)
        or _may_hold_pointers(link.pinned_files, repository)
    )
    ignored = (
        spec["ignoreDifferences"].value if RESPECTS_IGNORED in link.applier.sync_options else None
    )
    written = [source.value for source in written_sources(spec)]
    link.inputs = [written, ignored, "PROJECT_NAME" in str(written) and spec["project"].value]
    link.inputs.append(link.destination and link.server)
    if destination.get("name") and destination.get("server"):
        raise spec["destination"].error("the destination takes a server or a name, not both")
    link.build = link.objects


def _sources(
    application: Resource, spec: Excerpt, repository: Repository, here: str | None
) -> list[AppSource]:
    written = written_sources(spec)
    values = [source.value for source in written]

    def location_of(source: Object) -> Location:
        url, revision = source.get("repoURL") or "", to_text(source.get("targetRevision") or "")
        if source.get("chart"):
            return Location(Reference.chart(url, source["chart"], revision))
        if url == here:
            return Location(Reference.git(url), is_here=True, is_edited=True)
        return locate(url, revision, paths_in(source, values), repository)

    locations = list(map(location_of, values))
    refs = {s["ref"]: at for s, at in zip(values, locations, strict=True) if s.get("ref")}
    return [
        AppSource(application, source, location, refs, repository)
        for source, location in zip(written, locations, strict=True)
        if source["path"].value or source["chart"].value or not (spec["sources"].value)
    ]


def _joined(parts: list[Reach]) -> Reach:
    # A thousand Applications can share one set of files.
    return parts[0] if len(parts) == 1 else Reach.of(parts)


def _from_history(source: AppSource) -> AppSource:
    def moved(location: Location) -> Location:
        return replace(location, is_edited=False) if location.branch else location

    refs = {name: moved(location) for name, location in source.refs.items()}
    return replace(source, location=moved(source.location), refs=refs)


def _has_chart_of_applications(files: frozenset[str], repository: Repository) -> bool:
    """Look at the charts' dependencies, whose templates may be packed or elsewhere."""
    tree = repository.top.tree
    charts = (path for path in files if path.endswith(f"/{CHART_FILE}") and tree.is_file(path))
    return any(_CHART_OF_APPLICATIONS in peek_text(tree.peek(path)) for path in charts)


def _may_hold_pointers(files: frozenset[str], repository: Repository) -> bool:
    """Guess from today's files. A pinned parent's Applications may well follow the branch."""
    tree = repository.top.tree
    found = (path for path in files if path.endswith(MANIFEST_SUFFIXES) and tree.is_file(path))
    texts = (peek_text(tree.peek(path)) for path in found)
    return repository.remember((may_point_here, files), lambda: any(map(may_point_here, texts)))
