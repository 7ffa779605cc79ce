"""Turns two commits into the upload of an ordinary plan, and tells which targets they reach."""

import hmac
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Final, TypeAlias

from django.conf import settings

from dashboard.core.uploads import Files
from dashboard.plans.inputs.planner_inputs import digest_key
from dashboard.plans.requests import GitOrigin, Options, PlanRequest
from dashboard.repositories.mirror import Snapshot
from dashboard.repositories.own_urls import own_urls
from dashboard.targets.models import Source as Baseline
from dashboard.targets.models import Target
from diffs.inputs.archive import needed_files, pack_built
from diffs.inputs.builder import Builder
from diffs.inputs.options import BuildOptions
from diffs.inputs.sides.files import is_unparsed
from diffs.inputs.submission import Submission, Unread
from diffs.load.git.tree import LFS_POINTER
from diffs.load.trees import MANIFEST_SUFFIXES, is_prose, is_within
from diffs.model.errors import InputError
from diffs.model.values import canonical
from diffs.planning.digests import intent_digest
from diffs.remote.content import LINK

_BROKEN_BASE: Final = (
    "The commit that this is compared with cannot be built, so deletions are not shown."
)
_MAIN_MOVED: Final = (
    "The main branch has moved on, and a merge may do something other than this plan shows. "
    "Update the branch to plan that."
)
_UNREAD: Final = "Changed files that may be deployed reached no object. The warnings name them."
_UNPARSED: Final = "A changed file is not valid YAML or JSON, so it may fail to deploy."
_SUBMODULE: Final = "A submodule changed. topoplan does not fetch it, so its effect is not shown."
_LFS: Final = "A file in Git LFS changed. topoplan does not fetch it, so its effect is not shown."

# What an edit does to a target, in a form that is only compared. It holds secrets in clear.
Effect: TypeAlias = frozenset[object]


@dataclass(frozen=True)
class PlanInput:
    """Holds what a PlanRequest needs."""

    desired: Files = field(repr=False)
    base: Files = field(repr=False)
    options: Options
    commit: str


class Edit:
    """Holds the difference between two commits, as each of the repository's targets sees it.

    `main` is what the edit would be merged into, if that is no longer `old`.
    """

    def __init__(
        self,
        url: str,
        roots: Mapping[Target, Sequence[str]],
        new: Snapshot,
        old: Snapshot | None,
        main: Snapshot | None = None,
    ) -> None:
        self.new, self.old, self.roots = new, old, roots
        self.on_main = Edit(url, roots, main.with_edit(old, new), main) if main and old else None
        self.urls = own_urls(url, (side.open().tree for side in (old, new) if side))
        self._builds: dict[Target, TargetBuild | InputError] = {}

    @property
    def tops(self) -> list[str]:
        """List the names at the top of either commit, which tell its files from a chart's."""
        listings = (side.content.listing for side in (self.new, self.old) if side)
        return sorted({name.partition("/")[0] for listing in listings for name in listing})

    def build(self, target: Target) -> "TargetBuild":
        """Build the target's roots, or raise InputError."""
        found = self._try_build(target)
        if isinstance(found, InputError):
            raise found
        return found

    def reaches(self, target: Target) -> bool:
        """Return False only if the edit is known to do nothing to the target.

        A root that cannot be built must not fail the pull requests that leave it alone.
        """
        found, new, old = self._try_build(target), self.new, self.old
        if isinstance(found, TargetBuild):
            return found.is_reached
        if old is None or old.submodules != new.submodules:
            return True
        if self.on_main and self.on_main.reaches(target):
            return True
        if any(_is_in(name, self.roots[target]) for name in new.changed_since(old)):
            return True
        return Builder(settings.LIMITS).may_reach(new.open(), old.open(), self.options(target))

    def effect(self, target: Target) -> Effect:
        try:
            return self.build(target).effect if self.reaches(target) else frozenset()
        except InputError:
            return frozenset(["failed"])

    def options(self, target: Target) -> BuildOptions:
        roots = self.roots[target]
        return BuildOptions(
            roots=() if list(roots) == ["."] else tuple(roots),
            # One cluster is one scope, so the roots that are mapped to it are planned together.
            all_roots=target.source == Baseline.NONE or len(roots) == 1,
            repo_urls=self.urls,
            limits=settings.LIMITS,
        )

    def belongs_elsewhere(self, name: str, target: Target) -> bool:
        """Tell whether another target answers for a file that this one does not read."""
        if _is_in(name, self.roots[target]):
            return False
        others = [other for other in self.roots if other != target]
        if any(_is_in(name, self.roots[other]) for other in others):
            return True
        builds = (b for b in map(self._try_build, others) if isinstance(b, TargetBuild))
        return any(f"/{name}" in files for build in builds for files in build.files.values())

    def _try_build(self, target: Target) -> "TargetBuild | InputError":
        if target not in self._builds:
            try:
                self._builds[target] = TargetBuild(self, target)
            except InputError as error:
                self._builds[target] = error
        return self._builds[target]


class TargetBuild:
    def __init__(self, edit: Edit, target: Target) -> None:
        self._edit, self._target, self._options = edit, target, edit.options(target)
        try:
            self._built = self._build(edit.old)
        except InputError:
            if edit.old is None:
                raise
            # Otherwise the pull request that mends a broken main branch could never pass.
            self._built = self._build(None)

    def _build(self, old: Snapshot | None) -> dict[str, Submission]:
        sides = {"desired": [self._edit.new.open()]} | ({"base": [old.open()]} if old else {})
        return Builder(settings.LIMITS).build_all(sides, self._options)

    @cached_property
    def files(self) -> dict[str, dict[str, str]]:
        """Return, by side, the hash of each file that a build read or may read."""
        return {
            side: {file.path: file.tree.fingerprint(file.path).hex() for file in needed_files(one)}
            for side, one in self._built.items()
        }

    @property
    def is_reached(self) -> bool:
        return self._is_edited or bool(self.caveats)

    @property
    def _is_edited(self) -> bool:
        if self._has_unknowns or self.files["desired"] != self.files.get("base"):
            return True
        return bool(self._changed_objects)  # As when only a symbolic link was pointed elsewhere.

    @cached_property
    def _changed_objects(self) -> set[tuple[bytes, int]]:
        """Pair each object's body with how many copies of it the edit adds or takes away."""
        new, old = (self._built.get(side, Submission()) for side in ("desired", "base"))
        bodies = Counter(canonical(resource.body) for resource in new.resources)
        bodies.subtract(canonical(resource.body) for resource in old.resources)
        return {(body, number) for body, number in bodies.items() if number}

    @cached_property
    def caveats(self) -> list[str]:
        """Say what the plan may lack, although nothing blocks it."""
        return self._own_caveats + ([] if self._other_effect_on_main is None else [_MAIN_MOVED])

    @cached_property
    def effect(self) -> Effect:
        """Collect the objects that differ, how they are applied, and what is in doubt."""
        said = (*self._built["desired"].diagnostics, *self._unread.diagnostics)
        errors = ((d.code, d.address, d.file) for d in said if d.severity == "error")
        caveats = (text for text in self._own_caveats if text != _SUBMODULE)
        changes = (*self._changed_objects, *self._handling())
        return frozenset([*changes, *(errors if self._is_edited else ()), *caveats])

    def _handling(self) -> Iterator[object]:
        """Yield the settings by which Flux or Argo CD places, prunes or recreates each change."""
        bodies = {body for body, _ in self._changed_objects}
        for side, built in self._built.items() if bodies else ():
            for resource in built.resources:
                if (by := resource.applier) and canonical(resource.body) in bodies:
                    is_applied, options = not by.not_applied, tuple(sorted(by.sync_options))
                    facts = by.namespace, by.prunes, by.force, options, is_applied
                    yield side, resource.address, *facts

    @cached_property
    def _other_effect_on_main(self) -> Effect | None:
        """Return what the edit does on top of the main branch, unless that is what is planned."""
        on_main = self._edit.on_main
        found = on_main.effect(self._target) if on_main else None
        return None if found is None or found == self.effect else found

    @cached_property
    def _own_caveats(self) -> list[str]:
        new, old = self._edit.new, self._edit.old
        found = {
            _BROKEN_BASE: old and "base" not in self._built,
            _UNREAD: self._unread.forgotten - self._elsewhere or self._has_other_tools_files,
            _UNPARSED: self._has_unparsed_files,
            _SUBMODULE: old and old.submodules != new.submodules,
            _LFS: self._has_edited_lfs_files,
        }
        return [sentence for sentence, applies in found.items() if applies]

    def fingerprint(self) -> str:
        """Cover all that a reviewer of the plan vouches for. It is keyed, as digests are."""
        key, options = digest_key(), self._options
        facts = [options.roots, options.all_roots, options.repo_urls, self.caveats]
        facts += [self._target.source, str(self._target.server_changed_at)]
        if self._other_effect_on_main is not None:
            facts.append(sorted(map(ascii, self._other_effect_on_main)))
        digests = [intent_digest(one, key) for one in self._built.values()]
        text = ascii([facts, digests, sorted(self._inputs_beyond_the_objects())])
        return hmac.digest(key, text.encode(), "sha256").hex()

    def pack(self) -> PlanInput:
        packs = pack_built(self._built, self._options, self._elsewhere)
        uploads = {side: [(f"{side}.tar.gz", one.archive)] for side, one in packs.by_side.items()}
        base = packs.by_side.get("base")
        options = Options(
            roots=packs.by_side["desired"].roots,
            base_roots=base.roots if base else [],
            all_roots=packs.options.all_roots,
            repo_urls=list(packs.options.repo_urls),
        )
        commit = self._edit.new.content.digest
        return PlanInput(uploads["desired"], uploads.get("base", []), options, commit)

    def request(self, title: str, origin: GitOrigin) -> PlanRequest:
        packed = self.pack()
        return PlanRequest(
            packed.desired,
            packed.base,
            title=title,
            target=self._target.name,
            keep=(),
            options=packed.options,
            git=replace(origin, tops=self._edit.tops, caveats=self.caveats),
        )

    def _inputs_beyond_the_objects(self) -> Iterator[tuple[str, str, str]]:
        desired, edit = self._built["desired"], self._edit
        is_in_doubt = self.caveats or self._has_unknowns
        if is_in_doubt or (desired.intent and desired.intent().files):
            for side, files in self.files.items():
                yield from ((side, *file) for file in files.items())
        if is_in_doubt:
            yield from (("submodule", *one) for one in edit.new.submodules.items())
            for name in self._unread.files.keys() - self._elsewhere:
                if not is_prose(name):
                    yield "unread", name, edit.new.content.listing.get(name, "")

    @cached_property
    def _unread(self) -> Unread:
        new, old = self._built["desired"].ledger, self._built.get("base", Submission()).ledger
        return new.unread_since(old) if new and old else Unread()

    @cached_property
    def _elsewhere(self) -> set[str]:
        """Return the changed manifests that reach no object here because they are another's."""
        return {n for n in self._unread.forgotten if self._edit.belongs_elsewhere(n, self._target)}

    @property
    def _has_unknowns(self) -> bool:
        return any(found.severity == "error" for found in self._unread.diagnostics)

    @property
    def _has_edited_lfs_files(self) -> bool:
        """Look at what may be deployed. A pointer parses as text, so nothing else would notice."""
        sides = [side.content for side in (self._edit.new, self._edit.old) if side]
        read = {path[1:] for files in self.files.values() for path in files}
        roots = self._edit.roots[self._target]
        unedited = sides[0].listing.items() & sides[-1].listing.items()
        return any(
            side.read(name)[name].startswith(LFS_POINTER)
            for side in sides
            for name, blob in side.listing.items() - unedited
            if name in read or (name.endswith(MANIFEST_SUFFIXES) and _is_in(name, roots))
            if not blob.startswith(LINK)
        )

    @property
    def _has_unparsed_files(self) -> bool:
        notes = self._built["desired"].diagnostics
        return any(is_unparsed(note) and note.file in self._unread.files for note in notes)

    @property
    def _has_other_tools_files(self) -> bool:
        roots = self._edit.roots[self._target]
        return any(found.code == "unread-source" for found in self._unread.diagnostics) and any(
            _is_in(name, roots) and not is_prose(name) for name in self._unread.files
        )


def _is_in(name: str, roots: Sequence[str]) -> bool:
    return any(root == "." or is_within(name, root) for root in roots)


def find_roots(url: str, snapshot: Snapshot) -> list[str]:
    """List the folders that an admin can map to targets."""
    source = snapshot.open()
    options = BuildOptions(repo_urls=own_urls(url, [source.tree]), limits=settings.LIMITS)
    return Builder(settings.LIMITS).root_names([source], options)
