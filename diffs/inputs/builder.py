"""Build the sides of a plan: every root that the edit reaches, and the plain files beside them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Final

from diffs.inputs.assembly import Assembly
from diffs.inputs.charts.both_sides import check_chart_options, prepare_charts
from diffs.inputs.intent import find_intent
from diffs.inputs.options import BuildOptions
from diffs.inputs.roots.layout import RootChoiceError
from diffs.inputs.sides.builds import SideBuilds
from diffs.inputs.sides.files import is_unparsed
from diffs.inputs.sides.side import Side
from diffs.inputs.submission import Intent, Submission
from diffs.inputs.survey import Survey, open_slots
from diffs.inputs.unread.skipped_files import add_other_files
from diffs.load.documents import Parser
from diffs.load.trees import DiskTree, Source
from diffs.model.baseline import Store
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import on_side
from diffs.model.limits import DEFAULT_LIMITS, Limits
from diffs.remote.resolver import Resolver
from diffs.remote.usage import source_notes
from diffs.terraform.plan_file import PlanFile

_DEFAULT_OPTIONS: Final = BuildOptions()


def build(
    sources: Iterable[Source], root: str | None = None, limits: Limits = DEFAULT_LIMITS
) -> Submission:
    """Build one side alone, as one scope, without following Flux or Argo CD."""
    return Builder(limits).build_alone(sources, (root,) if root else ())


def build_sides(
    desired: Iterable[Source],
    base: Iterable[Source] | None = None,
    options: BuildOptions = _DEFAULT_OPTIONS,
) -> tuple[Submission, Submission | None]:
    """Build what the edit from `base` to `desired` reaches. Without a base, build everything."""
    sides = {"desired": desired} | ({} if base is None else {"base": base})
    built = Builder(options.limits).build_all(sides, options)
    return built["desired"], built.get("base")


class Builder:
    """Builds the sides of one plan. A document that several sides have is parsed only once."""

    def __init__(self, limits: Limits = DEFAULT_LIMITS) -> None:
        self._limits = limits
        self._parser = Parser(limits, share=True)
        self._resolver = Resolver((), limits)

    def build_alone(
        self, sources: Iterable[Source], roots: tuple[str, ...] = (), side: str | None = None
    ) -> Submission:
        """Build one scope, following nothing. Any failure is an error."""
        options = BuildOptions(roots=roots, all_roots=False, follow=False, limits=self._limits)
        return self._build(self._sides(sources, side, options), None, options, True)[0]

    def build_all(
        self, sides: Mapping[str, Iterable[Source]], options: BuildOptions
    ) -> dict[str, Submission]:
        """Build the sides that are given, under `desired`, `base` and `current`."""
        built = {}
        self._resolver = Resolver(options.sources, self._limits)
        if "current" in sides:
            current = list(sides["current"])
            built["current"] = self.build_alone(current, options.current_roots, "current")
            paths = tuple(one.path for one in current if isinstance(one.tree, DiskTree))
            options = replace(
                options, stored=Store(built["current"].resources), snapshot_paths=paths
            )
        if "desired" in sides:
            new = self._sides(sides["desired"], "desired" if len(sides) > 1 else None, options)
            old = self._sides(sides["base"], "base", options) if "base" in sides else None
            built["desired"], base = self._build(new, old, options, False)
            built |= {} if base is None else {"base": base}
        return built

    def root_names(self, sources: Iterable[Source], options: BuildOptions) -> list[str]:
        """List what `roots` takes to choose each scope, building only what that needs."""
        slots, _ = open_slots(self._sides(sources, None, options), (), options)
        prepare_charts(slots, has_base=False)
        return sorted(set(Survey(slots, options).root_names()))

    def may_reach(self, new: Source, old: Source, options: BuildOptions) -> bool:
        """Say whether an edit may change the chosen roots, which need not be able to build."""
        sides = (self._sides([source], None, options) for source in (new, old))
        for slot in open_slots(next(sides), next(sides), options)[0]:
            if not (slot.new and slot.old and slot.edit):
                return True
            files = [{f for part in one.parts for f in part.reach.files} for one in slot.layouts]
            # Only a build tells where a Flux or Argo CD object leads.
            if slot.edit.touches(files[0], files[1]) or slot.new.search.may_point(files[0]):
                return True
        return False

    def _sides(
        self, sources: Iterable[Source], side: str | None, options: BuildOptions
    ) -> list[Side]:
        builds = SideBuilds(side, options, self._parser, self._resolver)
        named = list(sources)
        return [Side(source, builds, len(named) == 1) for source in named]

    def _build(
        self, new: list[Side], old: list[Side] | None, options: BuildOptions, is_strict: bool
    ) -> tuple[Submission, Submission | None]:
        slots, edits = open_slots(new, old or (), options)
        prepare_charts(slots, has_base=old is not None)
        survey = Survey(slots, options)
        if old is not None and _has_deployers(survey):
            # Plain manifests do not need it.
            from diffs.inputs.moved_manifests import leave_out_moved

            leave_out_moved(survey, options.follow)
        notes = [*check_chart_options(survey.groups, options), *survey.notes]
        if len(survey.groups) > 1:
            _require_one_scope(survey, options)
        assembly = Assembly(survey, new, old, edits, options, is_strict)
        desired, base = assembly.submissions()
        desired.diagnostics += [*notes, *_broken_manifests(survey)]
        if desired.by_scope is not None and options.stored is not None:
            desired.home = survey.groups[0].name
            message = (
                "The snapshot or cluster is the baseline of its own objects alone. Those of other "
                "clusters are compared with the base."
            )
            desired.diagnostics.append(Diagnostic("note", "other-clusters", message))
        for sides, into, layouts in (
            (new, desired, [slot.new for slot in slots if slot.new]),
            (old, base, [slot.old for slot in slots if slot.old]),
        ):
            if sides and into:
                into.remote = sides[0].builds.asked
                with on_side(sides[0].builds.side):
                    add_other_files(sides, layouts, into, survey)
        desired.diagnostics += source_notes(desired.remote, base.remote if base else None)
        plans = list(desired.terraform)
        if not is_strict:
            desired.intent = cache(lambda: self._intent(survey, plans, options))
        if desired.by_scope is not None and base and edits:
            # In a repository, a plan that is the same in the base is an old one, or a test's.
            earlier = [plan.content for plan in base.terraform]
            desired.terraform = [plan for plan in plans if plan.content not in earlier]
            base.terraform = []
        return desired, base

    def _intent(self, survey: Survey, plans: list[PlanFile], options: BuildOptions) -> Intent:
        """Leave remote sources out, so that the gate finds the same files without them."""
        if self._resolver.trees:
            offline = Resolver(None, self._limits)
            builds = SideBuilds(None, replace(options, stored=None), self._parser, offline)
            alone = survey.alone_with(builds)
        else:
            alone = survey.alone()
        return replace(find_intent(alone, plans), options=options.charts.intent())


def _has_deployers(survey: Survey) -> bool:
    has_roots = any(layout.roots for layout in survey.layouts)
    return has_roots or bool(survey.led_to) or any(g.is_entry_point for g in survey.groups)


def _require_one_scope(survey: Survey, options: BuildOptions) -> None:
    if options.stored is not None:
        cause = "several roots cannot be compared with one cluster or snapshot"
        raise RootChoiceError(cause, list(survey.root_names()))
    if not options.all_roots and len(survey.slots) < len(survey.groups):
        raise RootChoiceError("there are several kustomizations", list(survey.root_names()))


def _broken_manifests(survey: Survey) -> Iterator[Diagnostic]:
    """Block a file that held objects and no longer parses. Skipping it would plan a deletion."""
    new, old = (
        [part for layout in layouts if layout for part in layout.plain if part.is_built]
        for layouts in ([s.new for s in survey.slots], [s.old for s in survey.slots])
    )
    broken = [(part, note) for part in new for note in part.built.diagnostics if is_unparsed(note)]
    manifests = {survey.identity(part) for part in old if broken and part.built.resources}
    for part, note in broken:
        if survey.identity(part) in manifests:
            message = (
                f"{note.file} held objects, but is no longer valid YAML. Correct or delete it."
            )
            yield Diagnostic("error", "build-failed", message, None, note.file, note.line)
