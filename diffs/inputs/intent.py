"""Work out what an approval of the desired side covers."""

from collections.abc import Iterator

from diffs.inputs.charts.values_files import possible_use
from diffs.inputs.sides.files import may_hold_objects
from diffs.inputs.sides.side import Side
from diffs.inputs.submission import Intent
from diffs.inputs.survey import Survey
from diffs.load.archives.packed_links import PackedTree
from diffs.load.trees import Source, is_within
from diffs.terraform.plan_file import PlanFile


def find_intent(survey: Survey, plans: list[PlanFile]) -> Intent:
    """Cover the objects if they can be built from the input alone, and otherwise the files.

    Files stand in for objects where building every root would be slow, or could fail at the gate.
    """
    parts = [part for group in survey.groups for part in group.new]
    beyond = list(_files_beyond_the_parts(survey))
    is_simple = len(survey.groups) <= 1 and not beyond
    if is_simple and all(part.reach.is_self_contained and not part.error for part in parts):
        return Intent([resource for part in parts for resource in part.built.resources], plans)
    parts = [part for part in parts if part.renderer or part.built.resources or part.error]
    covered = [*beyond, *((part.side, file) for part in parts for file in part.reach.files)]
    files = {Source(side.tree, path) for side, path in covered if side.tree.is_file(path)}
    links = _links_to(files)
    return Intent((), plans, list(files), [part.path for part in parts], links)


def _links_to(files: set[Source]) -> list[tuple[str, str]]:
    """List a pack's links that lead to the files, as one can move from file to file."""
    return [
        (link, target)
        for tree in {file.tree for file in files}
        if isinstance(tree, PackedTree)
        for link in tree.links
        if (target := tree.resolve("/", link[1:]))
        if any(is_within(file.path, target) for file in files)
    ]


def _files_beyond_the_parts(survey: Survey) -> Iterator[tuple[Side, str]]:
    for layout in survey.layouts:
        yield from ((layout.side, path) for path in layout.hidden_manifests())
    yield from ((p.side, p.path) for p in survey.strays if may_hold_objects(p.side.tree, p.path))
    yield from _possible_values_files(survey)
    for group in (*survey.groups, *survey.pointing_environments()):
        holders = [part for part in group.new if survey.may_point(part)]
        if not holders:
            continue
        walk, _ = survey.walks(group)
        nodes = walk.first_nodes if walk else []
        layout = survey.grouper.layout_of[holders[0]]
        side = walk.side if walk else layout.side
        files = {file for node in nodes for file in node.link.reach.files}
        if any(part.error for part in holders) or any(n.error and n.is_branch for n in nodes):
            files.update(layout.search.may_read(layout.top))
        yield from ((side, file) for file in files if side.tree.is_file(file))


def _possible_values_files(survey: Survey) -> Iterator[tuple[Side, str]]:
    """Yield the files whose edit is unknown, since something unseen may pass them to a chart."""
    charts = [part for group in survey.groups for part in group.new if part.is_chart]
    for layout in survey.layouts if charts else ():
        side = layout.side
        files = (path for path in side.files if is_within(path, layout.target))
        yield from (
            (side, path)
            for path in filter(side.tree.is_file, files)
            if possible_use(side, path, charts)
        )
