"""Read the clusters that Argo CD knows from its cluster Secrets, and none of their credentials."""

import base64
import posixpath
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Final

from diffs.gitops.argo_cd.locations import files_below, within
from diffs.gotemplate.fmt import to_text
from diffs.load.documents import parse_documents
from diffs.load.follower import Repository
from diffs.load.manifests import resources_in
from diffs.load.references import without_credentials
from diffs.load.renderer import BuildRequest
from diffs.load.text import peek_text
from diffs.load.trees import MANIFEST_SUFFIXES, Source
from diffs.model.baseline import Store
from diffs.model.errors import InputError, LimitError, UnreadableError
from diffs.model.resource import Resource
from diffs.model.values import UNKNOWN_PATTERN, Json, Object, as_map, dig
from diffs.secrets.secret_objects import COPY_ANNOTATIONS

LOCAL_NAME: Final = "in-cluster"
LOCAL_SERVER: Final = "https://kubernetes.default.svc"
_LABEL: Final = "argocd.argoproj.io/secret-type"
_MARK: Final = re.compile(rf"""{_LABEL}["']?:\s*["']?cluster""")
_WORD: Final = "secret-type"
# Objects that a controller turns into a Secret, with the path of that Secret's metadata.
_MAKERS: Final = {
    ("external-secrets.io", "ExternalSecret"): ("spec", "target", "template", "metadata"),
    ("bitnami.com", "SealedSecret"): ("spec", "template", "metadata"),
}


@dataclass(frozen=True)
class Cluster:
    name: str
    server: str
    project: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    secret: Resource | None = field(default=None, repr=False)


@dataclass
class Clusters:
    known: list[Cluster]
    # Whether there are no others.
    is_complete: bool
    # The files that were searched for the Secrets, since no build gave any.
    files: frozenset[str] = frozenset()
    # Whether some Secret is encrypted, or is made by a controller.
    has_hidden: bool = False

    def find(self, destination: Object) -> Cluster | None:
        if name := destination.get("name"):
            return self._by_name.get(str(name))
        return self._by_server.get(server_of(destination))

    @cached_property
    def _by_name(self) -> dict[str, Cluster]:
        return {cluster.name: cluster for cluster in self.known}

    @cached_property
    def _by_server(self) -> dict[str, Cluster]:
        return {cluster.server.rstrip("/"): cluster for cluster in self.known}


def server_of(destination: Object) -> str:
    return without_credentials(str(destination.get("server") or "")).rstrip("/")


def is_local(destination: Object) -> bool:
    """Say whether a destination is plainly the cluster that Argo CD runs in."""
    server = server_of(destination).removesuffix(":443").removesuffix(".cluster.local")
    return (destination.get("name") or server) in (LOCAL_NAME, LOCAL_SERVER, "")


def find_clusters(repository: Repository, namespace: str) -> Clusters:
    """`namespace` is that of the Application or ApplicationSet that asks."""
    lists = [repository.find_all(*kind, _WORD) for kind in (("", "Secret"), *_MAKERS)]
    # Keeping the lists keeps their ids from being used again.
    key = Clusters, namespace, *map(id, lists)
    return repository.remember(key, lambda: (_clusters(lists, repository, namespace), lists))[0]


def _clusters(lists: Sequence[list[Resource]], repository: Repository, namespace: str) -> Clusters:
    secrets, files = list(filter(_is_cluster_secret, lists[0])), frozenset[str]()
    is_listed = _is_listed_live(repository)
    if not (secrets or is_listed):
        secrets, files = repository.remember(_loose_secrets, lambda: _loose_secrets(repository))
    # Only those in Argo CD's own namespace count, which files do not always name.
    for home in (namespace, "argocd"):
        if any(repository.namespace_of(secret) == home for secret in secrets):
            secrets = [s for s in secrets if not s.namespace or s.namespace == home]
            break
    read = list(map(_cluster, secrets))
    known = sorted({one.name: one for one in read if one}.values(), key=lambda one: one.name)
    has_hidden = None in read or _makes_others(lists[1:], secrets)
    return Clusters(known, (bool(known) or is_listed) and not has_hidden, files, has_hidden)


def _is_cluster_secret(resource: Resource) -> bool:
    return resource.body["kind"] == "Secret" and resource.labels.get(_LABEL) == "cluster"


def _is_listed_live(repository: Repository) -> bool:
    """Unlike a snapshot, a cluster that lists no cluster Secret has none."""
    stored = repository.builds.stored
    if stored is not None and not isinstance(stored, Store):
        with suppress(UnreadableError):
            return stored.of_kind("", "Secret") is not None
    return False


def _makes_others(makers: Iterable[list[Resource]], secrets: list[Resource]) -> bool:
    names = {secret.name for secret in secrets}
    return any(
        "cluster" in (dig(maker.body, *path, "labels", _LABEL), maker.labels.get(_LABEL))
        and (dig(maker.body, "spec", "target", "name") or maker.name) not in names
        for found, path in zip(makers, _MAKERS.values(), strict=True)
        for maker in found
    )


def _loose_secrets(repository: Repository) -> tuple[list[Resource], frozenset[str]]:
    """Find the cluster Secrets in the repository's files, and the files that they come from."""
    top, builds = repository.top, repository.builds
    try:
        paths = files_below(top, "", repository)
    except LimitError:  # The chosen root is in a repository that is too large to search.
        return [], frozenset()
    secrets: list[Resource] = []
    files: set[str] = set()
    for path in paths:
        file = path.endswith(MANIFEST_SUFFIXES) and "/." not in f"/{path}" and within(top, path)
        if not file or file.path in files:
            continue
        with suppress(InputError):  # A chart's template, or no manifest at all.
            if not _MARK.search(text := peek_text(top.tree.peek(file.path))):
                continue
            found, read = _kustomized(file, repository)
            if not found:
                name = top.tree.display(file.path)
                documents = parse_documents(text, name, builds.limits)
                found = list(filter(_is_cluster_secret, resources_in(documents, name)))
            if found:
                top.tree.read(file.path)
                secrets += found
                files |= {file.path, *filter(top.tree.is_file, read)}
    return secrets, frozenset(files)


def _kustomized(file: Source, repository: Repository) -> tuple[list[Resource], frozenset[str]]:
    """Build the kustomization beside a file, since it may label, patch or generate the Secrets."""
    builds, folder = repository.builds, Source(file.tree, posixpath.dirname(file.path))
    if builds.renderer_of(folder) != "kustomize":
        return [], frozenset()
    request = BuildRequest(folder)
    reach = builds.reach(request)
    with suppress(InputError):
        if reach.is_self_contained and file.path in reach.files:
            return list(filter(_is_cluster_secret, builds.build(request).resources)), reach.files
    return [], frozenset()


def _cluster(secret: Resource) -> Cluster | None:
    """Give None if the name or the server is encrypted, or known only after apply."""
    name, server, project = (_field(secret, key) for key in ("name", "server", "project"))
    if name is None or not server:
        return None
    # A copy of the whole Secret, credentials included, may be among the annotations.
    annotations = {k: v for k, v in secret.annotations.items() if k not in COPY_ANNOTATIONS}
    server = without_credentials(server)
    return Cluster(name, server, project or "", _texts(secret.labels), _texts(annotations), secret)


def _field(secret: Resource, key: str) -> str | None:
    plain, encoded = (dig(secret.body, part, key) for part in ("stringData", "data"))
    try:
        text = base64.b64decode(encoded or "", validate=True).decode() if plain is None else plain
    except (ValueError, TypeError):
        return None
    text = to_text(text)
    return None if text.startswith("ENC[") or UNKNOWN_PATTERN.search(text) else text


def _texts(pairs: Json) -> dict[str, str]:
    return {key: "" if value is None else to_text(value) for key, value in as_map(pairs).items()}
