"""Build each group that the edit reaches, and gather the objects into scopes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Final

from diffs.inputs.charts.both_sides import build_in_parallel, compare_renderings
from diffs.inputs.links.followed import FollowedObjects
from diffs.inputs.links.walk import Walk
from diffs.inputs.options import BuildOptions
from diffs.inputs.registry import follower_of
from diffs.inputs.roots.grouping import Group
from diffs.inputs.roots.parts import Part
from diffs.inputs.sides.side import Edit, Side
from diffs.inputs.submission import Submission, Unfollowed
from diffs.inputs.survey import Survey
from diffs.inputs.unread.ledger import FileLedger
from diffs.inputs.unread.link_readers import LinkReaders
from diffs.load.follower import Link
from diffs.model.applier import Applier
from diffs.model.diagnostic import NO_EFFECT, Diagnostic
from diffs.model.errors import UnavailableError, UnsupportedError
from diffs.model.resource import Resource
from diffs.model.scopes import Scope, ScopeState, in_scope
from diffs.model.wording import some_of

# Beside other clusters, "." would not say which cluster is meant. This is Argo CD's name for it.
_OWN_CLUSTER: Final = "in-cluster"


@dataclass
class _Draft:
    """One scope. A followed object comes with the scope and address of its owner."""

    state: ScopeState = "untouched"
    roots: list[str] = field(default_factory=list)
    new: list[tuple[Resource, tuple[str, str] | None]] = field(default_factory=list)
    old: list[tuple[Resource, tuple[str, str] | None]] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    # What the builds of its own parts said. The submissions have these already.
    remarks: list[Diagnostic] = field(default_factory=list)
    unfollowed: list[Unfollowed] = field(default_factory=list)


class Assembly:
    def __init__(
        self,
        survey: Survey,
        new: list[Side],
        old: list[Side] | None,
        edits: list[Edit],
        options: BuildOptions,
        is_strict: bool,
    ) -> None:
        self._survey, self._options, self._is_strict = survey, options, is_strict
        self._has_base = old is not None
        self._new_ledger = FileLedger(new, edits if self._has_base else None)
        self._old_ledger = FileLedger(old or [])
        self._desired = Submission(ledger=self._new_ledger)
        self._base = Submission(ledger=self._old_ledger)
        self._drafts: dict[str, _Draft] = defaultdict(_Draft)
        self._readers = LinkReaders(survey, self._ledger, options.follow)
        self._tried = {group.name for group in survey.groups}

    def submissions(self) -> tuple[Submission, Submission | None]:
        groups = self._survey.groups
        with_roots = (g for g in groups if any(part.renderer for part in g.parts))
        touched = (g for g in with_roots if not groups[1:] or any(map(self._edited(g), g.parts)))
        build_in_parallel(part for group in touched for part in group.parts if part.renderer)
        # A sample was read in order to leave it out, which does not account for an edit to it.
        for part in self._survey.alternatives:
            self._ledger(part.side).followed[part.side] |= part.reach.files
        for group in groups:
            self._add_group(group, is_alone=len(groups) == 1)
        self._readers.note_undecided_sources()
        if guessed := sorted(self._survey.urls.guessed):
            message = (
                f"Took {some_of(guessed)} for this repository, as the paths fit. "
                "--repo-url names the repository."
            )
            self._desired.diagnostics.append(Diagnostic("note", "repository-url", message))
        self._desired.repo_urls = sorted(self._survey.urls.accepted - self._survey.urls.guessed)
        self._fill_submissions()
        return self._desired, self._base if self._has_base else None

    def _ledger(self, side: Side) -> FileLedger:
        return self._new_ledger if side in self._new_ledger.sides else self._old_ledger

    def _add_group(self, group: Group, is_alone: bool) -> None:
        draft, survey = self._drafts[group.name], self._survey
        roots = (part for part in group.new or group.old if part.renderer)
        is_entry = group.is_entry_point
        draft.roots += [group.name] if is_entry else [self._name(part) for part in roots]
        for part in group.parts:
            self._ledger(part.side).parts.append(part)
        is_edited = self._edited(group)
        is_touched = is_alone or any(map(is_edited, group.parts))
        if not (is_touched or any(map(survey.may_point, group.parts))):
            return
        left = self._left_to_links(group)
        for part in left:
            self._ledger(part.side).followed[part.side] |= part.reach.files
        broken = (part for part in group.parts if part.error and part not in left)
        failures = [part for part in broken if self._blocks(part, is_alone, is_edited(part))]
        for part in group.parts:
            if part.error and part not in left and survey.may_point(part):
                self._readers.note_failed_branch(
                    survey.grouper.layout_of[part], self._name(part), part.error
                )
        outcome = self._follow(group, draft)
        clusters = {node.cluster for node, _ in (*outcome.new, *outcome.old)} - {None}
        if is_alone and group.name == "." and clusters and _OWN_CLUSTER not in clusters:
            self._drafts[_OWN_CLUSTER], group.name = self._drafts.pop("."), _OWN_CLUSTER
        if is_touched or outcome.reached:
            draft.state = "compared"
            if self._has_base and not (is_alone or (group.new and group.old)):
                draft.state = "created" if group.new else "deleted"
            self._add_objects(group, outcome, left)
        if failures:
            self._add_failures(group, failures, draft)
            if self._options.stored is None and self._options.all_roots and self._has_base:
                self._add_bases(failures)

    def _left_to_links(self, group: Group) -> set[Part]:
        """Pick the parts that lie in a folder of which Flux itself chooses the files."""
        if not (self._options.follow and group.is_entry_point):
            return set()
        return {
            part
            for walk, parts in zip(self._survey.walks(group), (group.new, group.old), strict=True)
            for part in parts
            if walk and walk.decides_on(part.side.tree.display(part.path))
        }

    def _add_bases(self, failures: Iterable[Part]) -> None:
        """Plan the edited bases of a root that topoplan cannot build, to show what is known."""
        for part in failures:
            if not (part.renderer and isinstance(part.error, UnsupportedError)):
                continue
            for group in self._survey.grouper.bases_of(part):
                if group.name in self._tried or not any(map(self._edited(group), group.parts)):
                    continue
                self._tried.add(group.name)
                if failed := [base for base in group.parts if base.error]:
                    self._add_bases(failed)  # The root's own error speaks for these.
                else:
                    self._add_group(group, is_alone=False)

    def _name(self, part: Part) -> str:
        return self._survey.grouper.name(part)

    def _edited(self, group: Group) -> Callable[[Part], bool]:
        identity = self._survey.identity
        new, old = ({identity(part): part for part in side} for side in (group.new, group.old))

        @cache
        def is_edited(part: Part) -> bool:
            one, other = new.get(identity(part)), old.get(identity(part))
            edit = self._survey.grouper.slot_of[part].edit
            if part.is_chart and self._options.charts.are_edited:
                return True
            return not (one and other and edit) or edit.touches(one.reach.files, other.reach.files)

        return is_edited

    def _blocks(self, part: Part, is_alone: bool, is_edited: bool) -> bool:
        """Only an edited or named part can block. In a plan's only scope, raise its error."""
        error = part.error
        assert error
        # A repository's root is as unknown when it is chosen as when it is found. Only an upload's
        # single `root` keeps failing, as it did in 0.2.
        roots = self._options.roots
        is_chosen = len(roots) > 1 or (bool(roots) and self._options.all_roots)
        is_unknown = isinstance(error, UnavailableError) or (
            isinstance(error, UnsupportedError) and (is_chosen or not part.is_named)
        )
        if self._is_strict or (
            is_alone and not is_unknown and (is_edited or part.is_named or not part.renderer)
        ):
            raise error
        return is_edited

    def _add_failures(self, group: Group, failures: Sequence[Part], draft: _Draft) -> None:
        draft.state = "failed"
        identity = self._survey.identity
        failed_before = {identity(part) for part in group.old if part.error}
        for part in {identity(part): part for part in reversed(failures)}.values():
            error = part.error
            assert error
            # An error that the edit did not bring may be ours, or the root is never built alone.
            is_unknown = isinstance(error, UnsupportedError) or identity(part) in failed_before
            cause = error.cause if error.file == self._name(part) else error
            message = f"{self._name(part)} cannot be built, so its changes are not shown: {cause}."
            code = "unknown-build" if is_unknown else "build-failed"
            draft.diagnostics.append(
                Diagnostic("error", code, message, None, error.file, error.line)
            )
        dropped = set(map(identity, failures))
        for part in group.parts:
            if identity(part) in dropped:
                self._ledger(part.side).failed |= part.reach.files
        # What is missing may have moved into the part that failed.
        kept = {resource.address for resource, _ in draft.new}
        draft.old = [pair for pair in draft.old if pair[0].address in kept or pair[1]]

    def _follow(self, group: Group, draft: _Draft) -> FollowedObjects:
        new, old = self._survey.walks(group)
        walks = [walk for walk in (new, old) if walk]
        if not walks:
            return FollowedObjects()
        outcome = FollowedObjects()
        if self._options.follow:
            from diffs.inputs.links.following import Following  # Slow to import.

            edit = next(
                (e for e in self._new_ledger.edits or () if walks[0].side in (e.new, e.old)), None
            )
            following = Following(new, old, edit, partial(self._readers.edits_a_stray, edit))
            following.build(*(_resources(parts) for parts in self._survey.usable(group)))
            outcome = following.outcome(self._has_base)
        for walk in walks:
            for node in walk.nodes.values():
                self._readers.note_link(walk, node, outcome, draft.unfollowed)
        return outcome

    def _add_objects(self, group: Group, outcome: FollowedObjects, left: set[Part]) -> None:
        draft = self._drafts[group.name]
        new, old = self._survey.usable(group)
        taken = self._survey.taken_in(group, group.parts, False) if self._options.follow else set()
        new_walk, old_walk = self._survey.walks(group)
        for parts, into, side, walk in (
            (new, draft.new, self._desired, new_walk),
            (old, draft.old, self._base, old_walk),
        ):
            for part in parts:
                if part not in taken and part not in left:
                    into += ((_with_code(r, None, walk), None) for r in part.built.resources)
                    side.diagnostics += part.built.diagnostics
                    draft.remarks += part.built.diagnostics if side is self._desired else ()
                    side.secrets |= part.built.secrets
                    self._ledger(part.side).planned.append(part)
        if new_walk and self._has_base and self._options.follow:
            draft.diagnostics += self._passed_over(group, (p for p in new if p not in taken))
        for objects, is_new in ((outcome.new, True), (outcome.old, False)):
            for node, resource in objects:
                target = self._drafts[node.cluster or group.name]
                if node.key in outcome.reached and target.state == "untouched":
                    target.state = "compared"
                # A pointer that keeps its own folder applies what the user submitted.
                owner = (
                    None if node.is_own else (node.key.cluster or group.name, str(node.key.pointer))
                )
                loaded = _with_code(resource, node.cluster, new_walk if is_new else old_walk)
                (target.new if is_new else target.old).append((loaded, owner))
        for node in old_walk.nodes.values() if old_walk else ():
            if node.link.adopted:
                draft.old = [(_unless_adopted(r, node.link), owner) for r, owner in draft.old]
        for cluster, found in outcome.diagnostics:
            self._drafts[cluster or group.name].diagnostics.append(found)
        for pointer in outcome.unfollowed:
            self._drafts[pointer.scope or group.name].unfollowed.append(pointer)
        self._desired.secrets |= outcome.secrets

    def _passed_over(self, group: Group, parts: Iterable[Part]) -> Iterator[Diagnostic]:
        """Warn of edited manifests that a pointer seems to lead to, as without `recurse`."""
        is_edited, survey = self._edited(group), self._survey
        near = (part for part in parts if part in survey.led_to and not survey.may_point(part))
        if names := [self._name(part) for part in near if part.built.resources and is_edited(part)]:
            message = (
                f"No Flux or Argo CD object deploys {some_of(names)}, although one names the "
                "folder, so the edit is planned as if you applied it. If it should be synced, "
                "check that object's path, `recurse`, `include`, `exclude` and generators."
            )
            yield Diagnostic("warning", "not-synced", message, None, names[0])

    def _fill_submissions(self) -> None:
        desired, base, several = self._desired, self._base, len(self._drafts) > 1

        def owned(resource: Resource, owner: tuple[str, str] | None) -> Resource:
            if owner is None or resource.applier is None:
                return resource
            address = in_scope(owner[0] if several else None, owner[1])
            return replace(resource, applier=replace(resource.applier, owner=address))

        if several:
            desired.by_scope, base.by_scope = {}, {}
        for name, draft in sorted(self._drafts.items()):
            scope = name if several else None
            if several or draft.roots:
                desired.scopes.append(Scope(name, draft.state, tuple(draft.roots)))
            draft.diagnostics += compare_renderings(
                (resource for resource, _ in draft.new), (resource for resource, _ in draft.old)
            )
            for side, objects in ((desired, draft.new), (base, draft.old)):
                resources = [owned(*pair) for pair in objects]
                side.resources += resources
                if side.by_scope is not None and (draft.new or draft.old):
                    side.by_scope[name] = resources
            desired.diagnostics += (
                replace(found, address=found.address and in_scope(scope, found.address))
                for found in draft.diagnostics
            )
            desired.unfollowed += (pointer._replace(scope=scope) for pointer in draft.unfollowed)
        if several:
            desired.diagnostics = list(_with_scopes(desired.diagnostics, self._drafts))


def _with_scopes(diagnostics: list[Diagnostic], drafts: dict[str, _Draft]) -> Iterator[Diagnostic]:
    """Say where an edit has no effect, if no address does. It may have one in another scope."""
    scopes: dict[Diagnostic, set[str]] = defaultdict(set)
    for name, draft in drafts.items():
        for found in (*draft.remarks, *draft.diagnostics):
            if found.code == NO_EFFECT and not found.address:
                scopes[found].add(name)
    for found in diagnostics:
        names = sorted(scopes.get(found, ()))
        yield replace(found, message=f"In {some_of(names)}: {found.message}") if names else found


def _with_code(resource: Resource, cluster: str | None, walk: Walk | None) -> Resource:
    """Give a Composition the source files of its functions, as an expander can read no file."""
    if not (walk and follower_of(resource)):
        return resource
    loaders = (node.link.code for node in walk.links_of(cluster, resource))
    code = {key: found for load in filter(None, loaders) for key, found in load().items()}
    return replace(resource, code=code) if code else resource


def _unless_adopted(resource: Resource, link: Link) -> Resource:
    """Keep an object from being pruned if it is in one of a link's `adopted` files."""
    if not f"/{resource.origin.file}".endswith(link.adopted):
        return resource
    return replace(resource, applier=Applier(link.applier.tool, prunes=False))


def _resources(parts: Iterable[Part]) -> list[Resource]:
    return [resource for part in parts for resource in part.built.resources]
