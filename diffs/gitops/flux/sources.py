"""Find the files behind a `sourceRef`: in this repository, in another, or copied together."""

import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Final, TypeAlias

from diffs.gitops.flux.copying import Staging, filled, find_captures, split_alias
from diffs.gitops.flux.kinds import GENERATOR, SOURCES
from diffs.gitops.flux.reading import Reading, address_in, checked_spec, named
from diffs.gitops.flux.trees import ArtifactTree, CopiedTree, FilteredTree, inside
from diffs.gotemplate.unknown import MARKER
from diffs.load.excerpt import Excerpt
from diffs.load.git.urls import plain_url
from diffs.load.references import Reference
from diffs.load.renderer import Builds, Reach
from diffs.load.trees import Source, is_prose, is_within
from diffs.model.errors import InputError, LimitError, UnavailableError
from diffs.model.resource import Address, Resource
from diffs.model.values import Json, as_map, canonical, dig

_OWN: Final = "flux-system"
_DEEPEST: Final = 10
_VERSION: Final = re.compile(r"v?\d")
REFERENCE: Final = {"kind": str, "name": str, "namespace": str}
CHART: Final = {
    **dict.fromkeys(("chart", "version", "valuesFile"), str),
    "valuesFiles": [str],
    "sourceRef": REFERENCE,
}
_SOURCE: Final = {
    **CHART,
    **dict.fromkeys(("url", "ignore"), str),
    "ref": dict.fromkeys(
        ("branch", "tag", "semver", "semverFilter", "name", "commit", "digest"), str
    ),
    "layerSelector": {"mediaType": str},
    "sparseCheckout": [str],
    "include": [{"repository": REFERENCE, "fromPath": str, "toPath": str}],
}
_GENERATOR: Final = {
    "sources": [{**REFERENCE, "alias": str}],
    "pathPattern": str,
    "artifacts": [{"name": str, "copy": [{"from": str, "to": str, "exclude": [str]}]}],
}


@dataclass(frozen=True, eq=False)
class Artifact:
    """What a source gives. Only `open` may download."""

    # Stands for all that decides the artifact, apart from this repository's files.
    identity: str
    open: Callable[[], ArtifactTree]
    # The files that need no download, and the folders that downloads would add files to.
    local_files: ArtifactTree | None = None
    gaps: tuple[str, ...] = ()
    # Set if the artifact is one download.
    reference: Reference | None = None
    # The object whose `ref` is taken to mean the files that are being planned.
    checkout: Resource | None = None
    is_suspended: bool = False
    # Set if the artifact is another branch of this repository, which the edit may be meant for.
    other_branch: str | None = None

    def reach(self, path: str, reach_in: Callable[[ArtifactTree], Reach]) -> tuple[Reach, bool]:
        """Give the reach of a build at `path`, and whether the local files are enough for it."""
        if (tree := self.local_files) is None:
            return Reach(is_self_contained=False), False
        found, folder = reach_in(tree), inside(tree.top, path)
        for gap in self.gaps:
            if is_within(gap, folder) or any(is_within(p, gap) for p in (folder, *found.files)):
                files = (file for file in tree.walk(tree.top) if not is_prose(file))
                return Reach(frozenset(tree.origins(files)), False), False
        return found._replace(files=frozenset(tree.origins(found.files))), True


# An artifact, the folder that it is copied to, and what copies it.
_Part: TypeAlias = tuple[Artifact, str, Callable[[Staging, ArtifactTree], None]]


class Sources:
    """Resolves the sources of one pointer."""

    def __init__(self, reading: Reading) -> None:
        self._reading, self._repository = reading, reading.repository
        self._found: dict[Address, Artifact | InputError] = {}
        self._open: list[Address] = []

    def artifact(self, address: Address, paths: Iterable[str]) -> Artifact:
        """`paths` are what the caller wants of it. They may tell that it is this repository."""
        if address in self._open:
            raise InputError(f"a cycle: {named(address)} is made from itself")
        if len(self._open) >= _DEEPEST:
            raise LimitError(f"sources are made from each other more than {_DEEPEST} levels deep")
        if address not in self._found:
            self._open.append(address)
            try:
                is_made = address.kind == "ExternalArtifact"
                found = self._generated(address) if is_made else self._source(address, [*paths])
                self._found[address] = found
            except InputError as error:  # Trying again on every way here would take ages.
                self._found[address] = error
            self._open.pop()
        if isinstance(result := self._found[address], InputError):
            raise result.with_traceback(None)
        return result

    def spec_of(self, address: Address) -> Excerpt:
        """Give the spec of a source that cannot be this repository."""
        if (source := self._reading.find(address)) is None:
            raise self._not_found(address)
        return checked_spec(source, _SOURCE)

    def chart_reference(self, chart: Excerpt, repository: Address) -> Reference:
        spec = self.spec_of(repository)
        name, version = (chart[key].value or "" for key in ("chart", "version"))
        return Reference.chart(spec["url"].value or "", name, version, bool(spec["insecure"].value))

    def _not_found(self, address: Address) -> InputError:
        self._reading.missing.add(address)
        return UnavailableError(f"{named(address)} is not among the planned files")

    def _source(self, address: Address, paths: list[str]) -> Artifact:
        source = self._reading.find(address)
        if source is None:
            # Whatever installed Flux made the first source, which is seldom in Git itself.
            if _is_own(address) or (address.kind == "GitRepository" and self._has_any(paths)):
                self._reading.missing.update([] if _is_own(address) else [address])
                return self._repository.remember("flux checkout", self._checkout)
            if address.kind == "GitRepository":
                self._repository.note_undecided(named(address), paths, has_url=False)
            raise self._not_found(address)
        spec = self._repository.remember(source, partial(checked_spec, source, _SOURCE))
        if address.kind == "HelmChart":
            origin = address_in(spec["sourceRef"], SOURCES, str(address.namespace))
            found = self._download(self.chart_reference(spec, origin), spec, False)
        else:
            found = self._repository_of(address, spec, paths)
        if spec["include"].value:
            found = self._with_includes(address, spec, found)
        return replace(found, is_suspended=True) if spec["suspend"].value is True else found

    def _repository_of(self, address: Address, spec: Excerpt, paths: list[str]) -> Artifact:
        url, is_git = spec["url"].value or "", address.kind == "GitRepository"
        own = self._repository.find(Address(SOURCES, address.kind, _OWN, _OWN))
        own_url = dig(own.body, "spec", "url") if own else None
        if MARKER in url or not url:
            is_here = _is_own(address) or (is_git and self._has_any(paths))
        else:
            is_here = self._repository.is_at(url, paths if is_git else (), own_url and str(own_url))
        if is_here and (_is_own(address) or _follows_head(spec, own)):
            return self._repository.remember(("flux", spec.resource), partial(self._checkout, spec))
        if is_git and not (is_here or own_url) and _follows_head(spec, own):
            self._repository.note_undecided(url, paths)
        if address.kind not in ("GitRepository", "OCIRepository"):
            raise UnavailableError(f"topoplan cannot read the files of a {address.kind}")
        found = self._download(_reference(spec, is_git), spec, is_here and is_git)
        branch = _branch(as_map(spec["ref"].value)) if is_here and is_git else None
        return replace(found, other_branch=branch) if branch else found

    def _has_any(self, paths: list[str]) -> bool:
        top = self._repository.top
        found = (inside(top.path, path.partition("*")[0]) for path in paths)
        return any(path != top.path and top.tree.is_folder(path) for path in found)

    def _checkout(self, spec: Excerpt | None = None) -> Artifact:
        ignore, only = _filters(spec) if spec else ("", ())
        make = partial(FilteredTree, self._repository.top, True, ignore, only)
        tree = self._repository.remember(("flux tree", ignore, only), make)
        identity = _identity(ignore, only, spec and place_of(spec.resource))
        return Artifact(identity, lambda: tree, tree, checkout=spec.resource if spec else None)

    def _download(self, reference: Reference, spec: Excerpt, is_here: bool) -> Artifact:
        builds, checkout = self._reading.builds, self._repository.top if is_here else None
        filters = _filters(spec)

        def open_tree() -> ArtifactTree:
            tree = builds.open(known(reference), checkout).source.tree
            return FilteredTree(Source(tree, "/"), False, *filters)

        identity = _identity(vars(reference), filters)
        make = partial(Artifact, identity, cache(open_tree), reference=reference)
        return self._repository.remember(("flux download", identity), make)

    def _with_includes(self, address: Address, spec: Excerpt, own: Artifact) -> Artifact:
        parts: list[_Part] = [(own, "", partial(Staging.add_folder, folder="", to=""))]
        for entry in spec["include"]:
            other = address_in(entry["repository"], SOURCES, str(address.namespace), address.kind)
            folder, to = entry["fromPath"].value or "", entry["toPath"].value or other.name
            copy = partial(Staging.add_folder, folder=folder, to=to)
            parts.append((self.artifact(other, [folder]), to, copy))
        return self._combined(address.name, spec["include"].value, parts)

    def _generated(self, address: Address) -> Artifact:
        entry, captures = self._entry_for(address)
        self._reading.needs[entry.resource] = None
        parts: list[_Part] = []
        for rule in entry["copy"]:
            alias, path = split_alias(filled(rule["from"].value or "", captures))
            to = split_alias(filled(rule["to"].value or "", captures))[1]
            copy = partial(Staging.add, rule=rule, captures=captures)
            parts.append((self._aliased(entry.resource, alias, path, rule), to, copy))
        return self._combined(address.name, [entry["copy"].value, captures], parts)

    def _entry_for(self, address: Address) -> tuple[Excerpt, dict[str, str]]:
        """Find what makes an ExternalArtifact. A broken generator counts only if no other does."""
        broken: dict[Resource, InputError] = {}
        for generator in self._repository.find_all(*GENERATOR):
            if self._repository.namespace_of(generator) == address.namespace:
                try:
                    if found := self._outputs(generator).get(address.name):
                        return found
                except InputError as error:
                    broken[generator] = error
        self._reading.needs |= dict.fromkeys(broken)
        if broken:
            raise next(iter(broken.values()))
        self._reading.missing.add(address)
        raise UnavailableError(f"no ArtifactGenerator among the files makes {named(address)}")

    def _outputs(self, generator: Resource) -> dict[str, tuple[Excerpt, dict[str, str]]]:
        """Give a generator's artifacts by name, each with the captures of its `pathPattern`."""
        spec = self._repository.remember(generator, partial(checked_spec, generator, _GENERATOR))
        alias, pattern = split_alias(spec["pathPattern"].value or "")
        tree = None
        if alias:
            wanted = pattern.partition("{")[0]
            tree = self._aliased(generator, alias, wanted, spec["pathPattern"]).local_files
            if tree is None:
                raise UnavailableError("topoplan matches a pathPattern only in this repository")

        def by_name() -> dict[str, tuple[Excerpt, dict[str, str]]]:
            return {
                filled(entry["name"].value or "", captures).lower(): (entry, captures)
                for captures in (find_captures(tree, pattern) if tree else [{}])
                for entry in spec["artifacts"]
            }

        return self._repository.remember((generator, tree), by_name)

    def _aliased(self, generator: Resource, alias: str, path: str, user: Excerpt) -> Artifact:
        for entry in Excerpt.of(generator)["spec"]["sources"]:
            if entry["alias"].value == alias:
                namespace = self._repository.namespace_of(generator)
                return self.artifact(address_in(entry, SOURCES, namespace), [path])
        raise user.error(f"the ArtifactGenerator has no source with the alias {alias}")

    def _combined(self, name: str, rules: Json, parts: list[_Part]) -> Artifact:
        identity = _identity(name, rules, [part[0].identity for part in parts])
        make = partial(_combine, name, identity, parts, self._reading.builds)
        return self._repository.remember(("flux copies", identity), make)


def _combine(name: str, identity: str, parts: list[_Part], builds: Builds) -> Artifact:
    def copy_from(trees: Iterable[ArtifactTree | None]) -> ArtifactTree:
        staging = Staging(builds.limits)
        for tree, (_, _, copy) in zip(trees, parts, strict=True):
            if tree:
                copy(staging, tree)
        return CopiedTree(name, staging.copies)

    gaps = tuple(inside("/", to) for one, to, _ in parts if one.gaps or not one.local_files)
    local_files = copy_from(one.local_files for one, _, _ in parts)
    if not gaps:
        return Artifact(identity, lambda: local_files, local_files)
    return Artifact(
        identity, cache(lambda: copy_from(p[0].open() for p in parts)), local_files, gaps
    )


def known(reference: Reference) -> Reference:
    """Refuse an address or version that holds an encrypted variable."""
    if MARKER in reference.url + str(reference):
        raise UnavailableError("the address or version of its source is known only in the cluster")
    return reference


def place_of(source: Resource) -> Json:
    """Give the repository and revision that a source follows, whichever protocol it uses."""
    spec = as_map(source.body.get("spec"))
    return [plain_url(str(spec.get("url") or "")), spec.get("ref")]


def is_floating(source: Resource) -> bool:
    """Say whether an OCIRepository follows a tag such as `latest`."""
    ref = as_map(dig(source.body, "spec", "ref"))
    return not (ref.get("digest") or ref.get("semver") or _VERSION.match(str(ref.get("tag") or "")))


def _is_own(address: Address) -> bool:
    return address.name == address.namespace == _OWN and address.kind != "HelmChart"


def _follows_head(spec: Excerpt, own: Resource | None) -> bool:
    """Say whether a source at this repository's URL gets the files that are being planned."""
    ref = as_map(spec["ref"].value)
    own_ref = as_map(dig(own.body, "spec", "ref")) if own else {}
    if own and ref == own_ref:
        return True
    if spec.resource.kind == "OCIRepository":
        return is_floating(spec.resource)
    branch, own_branch = _branch(ref), _branch(own_ref)
    return branch is not None and (not (branch and own_branch) or branch == own_branch)


def _branch(ref: dict[str, Json]) -> str | None:
    """Give the branch that a `ref` follows, "" if it names none, and None for a fixed revision."""
    name = str(ref.get("name") or "")
    if name.startswith("refs/heads/") and not ref.get("commit"):
        return name.removeprefix("refs/heads/")
    is_fixed = any(ref.get(key) for key in ("commit", "name", "semver", "tag"))
    return None if is_fixed else str(ref.get("branch") or "")


def _reference(spec: Excerpt, is_git: bool) -> Reference:
    url, ref = spec["url"].value or "", {k: v for k, v in as_map(spec["ref"].value).items() if v}
    if not is_git:
        return Reference.artifact(
            url,
            **{key: ref.get(key, "") for key in ("tag", "semver", "digest")},
            semver_filter=ref.get("semverFilter", ""),
            media_type=spec["layerSelector"]["mediaType"].value or "",
            insecure=spec["insecure"].value is True,
        )
    if revision := ref.get("commit") or ref.get("name"):
        return Reference.git(url, revision)
    if "semver" in ref:
        return Reference.git(url, semver=ref["semver"])
    if "tag" in ref:
        return Reference.git(url, f"refs/tags/{ref['tag']}")
    return Reference.git(url, f"refs/heads/{ref.get('branch', 'master')}")


def _filters(spec: Excerpt) -> tuple[str, tuple[str, ...]]:
    return spec["ignore"].value or "", tuple(spec["sparseCheckout"].value or ())


def _identity(*values: Json) -> str:
    return hashlib.sha256(canonical(values)).hexdigest()
