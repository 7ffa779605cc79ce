"""Plan a chart with each environment's values file, where its defaults would hide the edit."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Final, NamedTuple, TypeAlias

from diffs.helm.output import differences
from diffs.inputs.chart_options import ChartOptions, GivenValues
from diffs.inputs.charts.both_sides import build_in_parallel, compare_renderings
from diffs.inputs.charts.values_files import possible_use, top_keys, value_names
from diffs.inputs.roots.grouping import Group, Grouper
from diffs.inputs.roots.layout import folders_above
from diffs.inputs.roots.parts import Part
from diffs.inputs.sides.side import Edit, relative
from diffs.load.helm.names import CHART_FILE, HELM, has_blank_name
from diffs.load.renderer import BuildRequest
from diffs.load.trees import MANIFEST_SUFFIXES, Source, is_prose, is_within
from diffs.model.diagnostic import NO_EFFECT, Diagnostic, Severity
from diffs.model.errors import UnsupportedError
from diffs.model.values import ABSENT, as_list, dig
from diffs.model.wording import some_of

_READ_BY_HELM: Final = ("templates", "charts", "crds", CHART_FILE, "values.yaml")
# Each takes at least two runs of helm.
_MOST_FILES: Final = 50
# By a word in a file's path: what nobody deploys, what must not be shown, and a shared layer.
_LEFT_OUT: Final = re.compile(
    r"\b(example|sample|schema|template|doc|secret|credential|cred|password|dec(rypted)?)s?\b"
    r"|\bprivate[./]"
)
_SHARED: Final = re.compile(r"\b(common|base|global|shared|default|all)s?\b")


@dataclass(eq=False)
class _Environment(Part):
    """A chart, with one values file on top of its defaults."""

    file: str = ""
    # Whether an edit to the file may do more in combination with another values file.
    is_in_doubt: bool = False

    @property
    def _lacks_values(self) -> bool:
        return False

    @property
    def _request(self) -> BuildRequest:
        tree, builds = self.side.tree, self.side.builds
        options = ChartOptions(GivenValues((Source(tree, self.file),)))
        settings = options.settings(builds.side, builds.options.namespace, is_new=False)
        return settings.request(Source(tree, self.path))


_Pair: TypeAlias = tuple[_Environment, _Environment]


class _Versions(NamedTuple):
    new: Part
    old: Part


class Environments:
    """Makes a group of each values file that matters to the edit."""

    def __init__(self, grouper: Grouper) -> None:
        self._grouper = grouper
        self._groups_of = cache(self._make_groups)
        self._caveats: dict[_Versions, Diagnostic] = {}

    def of_pointers(self, groups: list[Group]) -> list[Group]:
        """Give the environments of the charts whose Flux or Argo CD objects lead to other files."""
        charts = (chart for chart in self._charts(groups) if self._may_point(chart.new))
        return [group for chart in charts for group in self._groups_of(chart)]

    def of_pointers_alone(self, groups: list[Group]) -> Iterator[Group]:
        """Give the same without a base, so that an approval covers the files that they lead to."""
        for chart in (part for group in groups for part in group.new if part.is_chart):
            files = self._candidates(chart) if self._may_point(chart) else []
            parts = [_Environment(chart.side, chart.path, HELM, file=file) for file in files]
            for part in _try(parts) if len(parts) <= _MOST_FILES else ():
                self._grouper.slot_of[part] = self._grouper.slot_of[chart]
                self._grouper.layout_of[part] = self._grouper.layout_of[chart]
                yield from () if part.error else [Group(part.file, [part])]

    def added_to(self, groups: list[Group]) -> tuple[list[Group], list[Diagnostic]]:
        charts, notes = list(self._charts(groups)), []
        for chart in filter(self._groups_of, charts):
            found = self._groups_of(chart)
            if all(map(_needs_values, chart)):
                groups = [rest for group in groups for rest in _without(group, chart)]
            groups = [*groups, *found]
            for part in (part for group in found for part in group.parts):
                assert isinstance(part, _Environment)
                if not part.is_in_doubt:
                    part.side.tree.read(part.file)
            message = (
                f"Took {some_of([group.name for group in found])} for Helm values, each alone on "
                "top of the chart's defaults. To plan other values, give --values, and --root if "
                "there are several charts."
            )
            notes.append(Diagnostic("note", "assumed-values", message))
        return groups, [*notes, *filter(None, map(self._caveats.get, charts))]

    def missing_from(self, groups: list[Group]) -> Iterator[Diagnostic]:
        """Name the environments that a plan leaves out, as it may have only one scope."""
        charts = list(self._charts(groups))
        if names := [group.name for chart in charts for group in self._groups_of(chart)]:
            message = (
                "A chart was planned with its defaults alone, but the edit may do more with "
                f"{some_of(names)}. Give all_roots, or name the values files."
            )
            yield Diagnostic("warning", "assumed-values", message)
        yield from filter(None, map(self._caveats.get, charts))

    def _charts(self, groups: list[Group]) -> Iterator[_Versions]:
        for group in (group for group in groups if not group.is_entry_point):
            new, old = (
                {(self._grouper.slot_of[p], self._grouper.place(p)): p for p in side}
                for side in ([p for p in s if p.is_chart] for s in (group.new, group.old))
            )
            yield from (_Versions(new[place], old[place]) for place in new if place in old)

    def _may_point(self, chart: Part) -> bool:
        search = self._grouper.layout_of[chart].search
        return chart.side.builds.options.follow and search.may_point(chart.reach.files)

    def _make_groups(self, chart: _Versions) -> list[Group]:
        grouper, (new, old) = self._grouper, chart
        slot, groups = grouper.slot_of[new], []
        for one, other in self._chosen(chart, slot.edit) if slot.edit else ():
            for part, origin in ((one, new), (other, old)):
                grouper.slot_of[part], grouper.layout_of[part] = slot, grouper.layout_of[origin]
            place = relative(one.file, grouper.layout_of[new].folder)
            groups.append(Group(posixpath.normpath(f"{slot.prefix}/{place}"), [one], [other]))
        return groups

    def _chosen(self, chart: _Versions, edit: Edit) -> list[_Pair]:
        """Render the environments that the edit may reach, and pick those to plan."""
        key, own = chart.new.side.key, self._own_files(chart.new)
        values = set(map(key, own))
        rest = [[f for f in part.reach.files if part.side.key(f) not in values] for part in chart]
        is_edited = edit.touches(*([f for f in files if not is_prose(f)] for files in rest))
        # A template may include a page of HTML.
        reaches_all = self._may_point(chart.new) or edit.touches(*rest)
        if not (reaches_all or edit.changes_any(own, ())):
            return []
        files = self._candidates(chart.new)
        edited = {file for file in files if edit.is_changed(key(file))}
        # An edit to a file outside the chart stays unknown, as that file is only a guess.
        tried = [f for f in files if (f in own if f in edited else reaches_all)]
        pairs = list(_paired(chart, tried))
        if not pairs or any(isinstance(part.error, UnsupportedError) for part in chart):
            return []
        if len(pairs) > _MOST_FILES:
            if is_edited:
                why = f"is unknown for its {len(pairs)} values files, which are too many to render"
                self._note(chart, "error", "unknown-build", why)
            return []
        _try([part for pair in pairs for part in pair])
        is_layered = _are_layered(files, chart.new)
        for one, other in (pair for pair in pairs if pair[0].file in edited):
            one.is_in_doubt = other.is_in_doubt = is_layered or _has_idle_edit(one, other)
        return self._worth_planning(chart, pairs, own, is_edited, is_layered)

    def _worth_planning(
        self,
        chart: _Versions,
        pairs: list[_Pair],
        own: list[str],
        is_edited: bool,
        is_layered: bool,
    ) -> list[_Pair]:
        """Pick the environments that the edit changes, or none if the defaults show all of that."""
        # A file that fails on the base is only one layer of the values, or is for another chart.
        effects = {pair: _effects(*pair) for pair in pairs if not pair[1].error}
        unknown = [pair for pair in pairs if pair not in effects and pair[0].file in own]
        shown = set() if chart.old.error else _effects(*chart)
        # Where its objects lead differs, also if the edit leaves them alone.
        if self._may_point(chart.new):
            chosen = [
                p for p in effects if effects[p] or chart.old.error or _effects(p[1], chart.old)
            ]
        elif is_edited and not (chart.old.error or shown or any(effects.values())):
            if is_layered:
                why = "is none with each values file alone, but the files seem to be combined"
                self._note(chart, "warning", "assumed-values", why)
            return unknown  # Only these are left to show the edit.
        else:
            is_hidden = any(found - shown for found in effects.values())
            chosen = [pair for pair, found in effects.items() if found and is_hidden]
        # The environments stand in for the defaults and their error, so none may be passed over.
        return [*chosen, *unknown] if chosen and _needs_values(chart.old) else chosen

    def _note(self, chart: _Versions, severity: Severity, code: str, why: str) -> None:
        name = self._grouper.name(chart.new)
        message = f"The effect of the edit to the chart {name} {why}. Give yours with --values."
        self._caveats[chart] = Diagnostic(severity, code, message)

    def _candidates(self, chart: Part) -> list[str]:
        files = {*self._own_files(chart), *self._files_around(chart)}
        return sorted(file for file in files if not _LEFT_OUT.search(_words(file, chart)))

    def _own_files(self, chart: Part) -> list[str]:
        """List the values files in a chart, and beside it if no other chart is near."""
        side, above = chart.side, posixpath.dirname(chart.path)
        found = [path for path in side.files if _is_in_chart(path, chart)]
        layout = self._grouper.layout_of[chart]
        if not any(is_within(root.path, above) for root in layout.roots if root is not chart):
            start = posixpath.join(above, "values")
            found += (part.path for part in layout.plain if part.path.startswith(start))
        return [path for path in found if possible_use(side, path, [chart])]

    def _files_around(self, chart: Part) -> Iterator[str]:
        """Guess at values outside the chart."""
        side, layout = chart.side, self._grouper.layout_of[chart]
        charts = {root: value_names(root) for root in layout.roots if root.is_chart}
        for path in (part.path for part in layout.plain):
            if _owner(Source(side.tree, path), charts) is chart:
                yield from [path] if possible_use(side, path, [chart]) else ()


def _words(path: str, chart: Part) -> str:
    """Give the words of a file's path, without the chart's name, such as external-secrets."""
    place = relative(path, chart.path)
    if not is_within(path, chart.path):
        place = place.replace(posixpath.basename(chart.path), "")
    return place.lower().replace("_", " ")


def _are_layered(files: list[str], chart: Part) -> bool:
    """Guess whether files are combined, as values-common.yaml and values-prod.yaml are."""
    stems = [posixpath.splitext(file)[0].removesuffix("/values") for file in files]
    starts = [tuple(stem + mark for mark in "-_./") for stem in stems]
    is_extended = any(stem.startswith(start) for start in starts for stem in stems)
    return is_extended or (len(files) > 1 and any(_SHARED.search(_words(f, chart)) for f in files))


def _has_idle_edit(new: _Environment, old: _Environment) -> bool:
    """Find an edited value that changes nothing. Another layer may switch on what reads it."""
    names = {part.side.tree.display(part.file) for part in (new, old)}
    found = compare_renderings(new.built.resources, old.built.resources)
    return any(one.code == NO_EFFECT and one.file in names for one in found)


def _needs_values(chart: Part) -> bool:
    """Say whether the defaults cannot be deployed: they fail, or an Application gets a blank."""
    specs = (dig(resource.body, "spec") for resource in chart.built.resources)
    sources = (s for spec in specs for s in (dig(spec, "source"), *as_list(dig(spec, "sources"))))
    return bool(chart.error) or any(
        has_blank_name(str(file)) and not dig(source, "helm", "ignoreMissingValueFiles")
        for source in sources
        for file in as_list(dig(source, "helm", "valueFiles"))
    )


def _is_in_chart(path: str, chart: Part) -> bool:
    """Say whether a YAML file is in a chart's folder, but means nothing to helm by itself."""
    if not (is_within(path, chart.path) and path.endswith(MANIFEST_SUFFIXES)):
        return False
    tree, first = chart.side.tree, relative(path, chart.path).partition("/")[0]
    holders = (f for f in folders_above(path) if tree.is_file(posixpath.join(f, CHART_FILE)))
    return first not in _READ_BY_HELM and next(holders, None) == chart.path


def _owner(file: Source, charts: dict[Part, set[str]]) -> Part | None:
    """Find the chart that has all of a file's keys. Among several, the file's path decides."""
    keys, name = top_keys(file), file.tree.display(file.path)
    fitting = [chart for chart, names in charts.items() if keys and keys <= names]
    if fitting[1:]:
        fitting = [chart for chart in fitting if posixpath.basename(chart.path) in name]
    return max(fitting, key=lambda chart: len(posixpath.basename(chart.path)), default=None)


def _paired(chart: _Versions, paths: list[str]) -> Iterator[_Pair]:
    new, old = chart
    for path in paths:
        one, other = (part.side.file(new.side.key(path)) for part in chart)
        if one == path and other:
            yield (
                _Environment(new.side, new.path, HELM, file=path),
                _Environment(old.side, old.path, HELM, file=other),
            )


def _try(parts: list[_Environment]) -> list[_Environment]:
    """Build, but leave the files unread: an edit to a file that gets no scope is still unknown."""
    unread = [part for part in parts if part.file not in part.side.tree.files_read]
    build_in_parallel(parts)
    for part in unread:
        _ = part.built  # A lone part is not built in parallel.
        part.side.tree.files_read.pop(part.file, None)
    return parts


def _effects(new: Part, old: Part) -> set[str]:
    """Describe each difference between two builds, in a form that can be compared."""
    if new.error:
        return {new.error.cause}
    after, before = ({r.address: r.body for r in part.built.resources} for part in (new, old))
    return {
        repr((address, found))
        for address in after | before
        for found in differences(after.get(address, ABSENT), before.get(address, ABSENT))
    }


def _without(group: Group, chart: _Versions) -> list[Group]:
    """Give the rest of a group, unless that has no objects."""
    if chart.new not in group.new:
        return [group]
    new, old = ([part for part in side if part not in chart] for side in (group.new, group.old))
    is_empty = not any(p.renderer or p.error or p.built.resources for p in (*new, *old))
    return [] if is_empty else [replace(group, new=new, old=old)]
