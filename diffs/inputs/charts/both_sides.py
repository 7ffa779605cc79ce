"""Do for charts what takes both sides of a plan."""

import os
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence

from diffs.inputs.options import BuildOptions
from diffs.inputs.roots.grouping import Group, Slot
from diffs.inputs.roots.layout import RootChoiceError
from diffs.inputs.roots.parts import Part
from diffs.inputs.sides.side import relative
from diffs.load.renderer import Rendering
from diffs.load.trees import Source
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import InputError
from diffs.model.resource import Resource


def prepare_charts(slots: Sequence[Slot], has_base: bool) -> None:
    """Tell the builds which charts are installed anew, and which files may hold CRDs."""
    new, old = (
        {
            (slot, relative(part.path, layout.folder)): part
            for slot in slots
            if (layout := slot.new if is_new else slot.old)
            for part in layout.roots
            if part.is_chart
        }
        for is_new in (True, False)
    )
    # If a chart is gone, a new one may be that chart in another folder.
    for place in new.keys() - old.keys() if old.keys() <= new.keys() else ():
        new[place].is_new = has_base
    for layout in (layout for slot in slots for layout in slot.layouts):
        builds = layout.side.builds
        builds.has_base = has_base
        builds.manifests += (Source(layout.side.tree, part.path) for part in layout.plain)


def check_chart_options(groups: Sequence[Group], options: BuildOptions) -> Iterator[Diagnostic]:
    """Refuse values that no chart would get, since ignoring them could show no change."""
    charts = options.charts
    if not charts.need_a_chart:
        return
    parts = [p for g in groups for p in g.new or g.old if p.is_chart]
    if not parts:
        raise InputError("values or a release's name were given, but no root is a Helm chart")
    if parts[1:]:
        names = [relative(part.path, part.side.source.path) for part in parts]
        raise RootChoiceError("values and a release's name are for one chart", names)
    sets, has_base = charts.values.sets, any(group.old for group in groups)
    if has_base and sets and charts.of_side("base").sets == sets:
        message = "--set applies to the base too. To plan it as an edit, also give --base-set."
        yield Diagnostic("note", "same-values", message)


def build_in_parallel(parts: Iterable[Part]) -> None:
    """Build the parts that wait for a program or a download. Threads would slow the others."""
    if (waiting := [part for part in parts if not part.reach.is_self_contained])[1:]:
        from concurrent.futures import ThreadPoolExecutor  # Slow to import.

        with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
            list(pool.map(lambda part: part.built, waiting))


def compare_renderings(new: Iterable[Resource], old: Iterable[Resource]) -> Iterator[Diagnostic]:
    """Pair the two versions of each release in a scope."""
    earlier: dict[Hashable, deque[Rendering]] = defaultdict(deque)
    for rendering in _renderings(old):
        earlier[rendering.key].append(rendering)
    for rendering in _renderings(new) if earlier else ():
        if earlier[rendering.key]:
            yield from rendering.compare(earlier[rendering.key].popleft())


def _renderings(resources: Iterable[Resource]) -> list[Rendering]:
    found = dict.fromkeys(resource.rendering for resource in resources)
    return [rendering for rendering in found if isinstance(rendering, Rendering)]
