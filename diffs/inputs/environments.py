"""Plan a chart with each environment's values file, where its defaults would hide the edit."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Final, NamedTuple

from diffs.helm.output import differences
from diffs.inputs.chart_options import ChartOptions, GivenValues
from diffs.inputs.charts import build_in_parallel
from diffs.inputs.grouping import Group, Grouper
from diffs.inputs.parts import Part
from diffs.inputs.roots import folders_above
from diffs.inputs.side import Edit, relative
from diffs.inputs.values_files import possible_use, top_keys, value_names
from diffs.load.helm_names import CHART_FILE, HELM
from diffs.load.renderer import BuildRequest
from diffs.load.trees import MANIFEST_SUFFIXES, Source, is_prose, is_within
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import UnsupportedError
from diffs.model.values import ABSENT
from diffs.model.wording import some_of

_READ_BY_HELM: Final = ("templates", "charts", "crds", CHART_FILE, "values.yaml")


@dataclass(eq=False)
class _Environment(Part):
    """A chart, with one values file on top of its defaults."""

    file: str = ""

    @property
    def _lacks_values(self) -> bool:
        return False

    @property
    def _request(self) -> BuildRequest:
        tree, builds = self.side.tree, self.side.builds
        options = ChartOptions(GivenValues((Source(tree, self.file),)))
        settings = options.settings(builds.side, builds.options.namespace, is_new=False)
        return settings.request(Source(tree, self.path))


class _Versions(NamedTuple):
    new: Part
    old: Part


class Environments:
    """Makes a group of each values file that matters to the edit."""

    def __init__(self, grouper: Grouper) -> None:
        self._grouper = grouper
        self._groups_of = cache(self._make_groups)

    def of_pointers(self, groups: list[Group]) -> list[Group]:
        """Give the environments of the charts whose Flux or Argo CD objects lead to other files."""
        charts = (chart for chart in self._charts(groups) if self._may_point(chart.new))
        return [group for chart in charts for group in self._groups_of(chart)]

    def added_to(self, groups: list[Group]) -> tuple[list[Group], list[Diagnostic]]:
        notes = []
        for chart in filter(self._groups_of, list(self._charts(groups))):
            found = self._groups_of(chart)
            if chart.new.error and chart.old.error:  # It requires values, so it is not deployed so.
                groups = [rest for group in groups for rest in _without(group, chart)]
            groups = [*groups, *found]
            for part in (part for group in found for part in group.parts):
                assert isinstance(part, _Environment)
                part.side.tree.read(part.file)
            message = (
                f"Took {some_of([group.name for group in found])} for Helm values, each alone on "
                "top of the chart's defaults. To plan other values, give --values, and --root if "
                "there are several charts."
            )
            notes.append(Diagnostic("note", "assumed-values", message))
        return groups, notes

    def _charts(self, groups: list[Group]) -> Iterator[_Versions]:
        for group in (group for group in groups if not group.is_entry_point):
            new, old = (
                {(self._grouper.slot_of[p], self._grouper.place(p)): p for p in side}
                for side in ([p for p in s if p.renderer == HELM] for s in (group.new, group.old))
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

    def _chosen(self, chart: _Versions, edit: Edit) -> list[tuple[_Environment, _Environment]]:
        """Pick the environments that the edit changes, or none if the defaults show all of that."""
        own = self._own_files(chart.new)
        keys = set(map(chart.new.side.key, own))
        is_edited = edit.touches(
            *(
                [path for path in part.reach.files if _is_chart_source(part.side.key(path), keys)]
                for part in chart
            )
        )
        may_point = self._may_point(chart.new)
        if not (is_edited or may_point or edit.changes_any(own, ())):
            return []
        pairs = list(_paired(chart, sorted({*own, *self._files_around(chart.new, edit)})))
        if not pairs or any(isinstance(part.error, UnsupportedError) for part in chart):
            return []
        _try([part for pair in pairs for part in pair])
        # A file that fails on the base is only one layer of the values, or is for another chart.
        effects = {pair: _effects(*pair) for pair in pairs if not pair[1].error}
        if may_point:  # Where its objects lead differs, also if the edit leaves them alone.
            return [
                p for p in effects if effects[p] or chart.old.error or _effects(p[1], chart.old)
            ]
        shown = set() if chart.old.error else _effects(*chart)
        if is_edited and not (chart.old.error or shown or any(effects.values())):
            # Only an environment that cannot be rendered is left to show the edit, so say that.
            return [pair for pair in pairs if pair not in effects and pair[0].file in own]
        is_hidden = any(found - shown for found in effects.values())
        return [pair for pair, found in effects.items() if found and is_hidden]

    def _own_files(self, chart: Part) -> list[str]:
        """List the values files in a chart, and beside it if no other chart is near."""
        side, above = chart.side, posixpath.dirname(chart.path)
        found = [path for path in side.files if _is_in_chart(path, chart)]
        layout = self._grouper.layout_of[chart]
        if not any(is_within(root.path, above) for root in layout.roots if root is not chart):
            start = posixpath.join(above, "values")
            found += (part.path for part in layout.plain if part.path.startswith(start))
        return [path for path in found if possible_use(side, path, [chart])]

    def _files_around(self, chart: Part, edit: Edit) -> Iterator[str]:
        """Guess at values outside the chart. An edit to such a file stays unknown."""
        side, layout = chart.side, self._grouper.layout_of[chart]
        charts = {root: value_names(root) for root in layout.roots if root.renderer == HELM}
        for path in (part.path for part in layout.plain):
            if (
                not edit.is_changed(side.key(path))
                and _owner(Source(side.tree, path), charts) is chart
            ):
                yield path


def _is_chart_source(key: str, values: set[str]) -> bool:
    return key not in values and not is_prose(key)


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


def _paired(chart: _Versions, paths: list[str]) -> Iterator[tuple[_Environment, _Environment]]:
    new, old = chart
    for path in paths:
        one, other = (part.side.file(new.side.key(path)) for part in chart)
        if one == path and other and possible_use(new.side, path, [new]):
            yield (
                _Environment(new.side, new.path, HELM, file=path),
                _Environment(old.side, old.path, HELM, file=other),
            )


def _try(parts: list[_Environment]) -> None:
    """Build, but leave the files unread: an edit to a file that gets no scope is still unknown."""
    unread = [part for part in parts if part.file not in part.side.tree.files_read]
    build_in_parallel(parts)
    for part in unread:
        part.side.tree.files_read.pop(part.file, None)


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
