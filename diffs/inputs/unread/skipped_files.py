"""Say why each file that is no manifest or root was skipped, and take the Terraform plans."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Final

from diffs.inputs.roots.layout import Layout
from diffs.inputs.sides.files import SKIPPED, may_hold_objects, skipped, skipped_by_name
from diffs.inputs.sides.side import Side
from diffs.inputs.submission import Submission
from diffs.inputs.survey import Survey
from diffs.inputs.unread.terraform_plans import add_terraform_plans
from diffs.load.trees import MemoryTree, is_dangling
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import InputError
from diffs.model.wording import count, some_of
from diffs.terraform.plan_file import HCL, HCL_SUFFIXES

_MOST_SKIP_NOTES: Final = 50


def add_other_files(
    sides: Sequence[Side], layouts: Sequence[Layout], into: Submission, survey: Survey
) -> None:
    """Take the Terraform plans, and name the files that are neither those nor manifests."""
    grouped = {part for group in survey.groups for part in group.parts}
    notes: list[Diagnostic] = []
    for part in (part for layout in layouts for part in layout.plain):
        is_loose = part not in grouped and part.is_built and not part.built.resources
        notes += part.built.diagnostics if is_loose else ()
        if part in survey.alternatives and part not in grouped:
            why = f"{survey.alternatives[part]}; name this file to plan it"
            notes.append(skipped(part.side.tree.display(part.path), why))
        if part in grouped or is_loose:
            into.terraform += (p for p in part.built.terraform if p not in into.terraform)
    for side in sides:
        add_terraform_plans(side, into)
    others = [
        layout.side.tree.display(path)
        for layout in layouts
        for path in layout.others
        if path not in layout.side.tree.files_read  # As a function's source is.
        if not is_dangling(layout.side.tree, path)
    ]
    notes += _dangling_links(layouts)
    notes += (skipped_by_name(name) for name in others if not name.endswith(HCL_SUFFIXES))
    for layout in layouts:
        why = "it is in a hidden folder; name that folder to plan it"
        notes += (skipped(layout.side.tree.display(p), why) for p in layout.hidden_manifests())
    notes += _ignored_manifests(layouts)
    hcl = next((name for name in others if name.endswith(HCL_SUFFIXES)), None)
    is_empty = not (into.resources or any(layout.roots for layout in layouts) or survey.groups[1:])
    if hcl and not into.terraform:
        if is_empty:
            raise InputError(HCL, hcl)
        notes.append(skipped(hcl, HCL, "warning"))
    if is_empty and not into.terraform:
        into.diagnostics[:0] = _sources_of_other_tools(sides)
    into.diagnostics = _with_few_notes([*into.diagnostics, *notes])


def _sources_of_other_tools(sides: Sequence[Side]) -> list[Diagnostic]:
    """Explain why an input has no objects, if it is for a program that topoplan does not run."""
    from diffs.inputs.unread.other_tools import OtherTools, not_run  # Most inputs have objects.

    found = (
        (side, path, OtherTools(side).program_of(path)) for side in sides for path in side.files
    )
    notes = (skipped(side.tree.display(path), not_run(name)) for side, path, name in found if name)
    return list(islice(notes, 1))


def _ignored_manifests(layouts: Sequence[Layout]) -> Iterator[Diagnostic]:
    names = [
        tree.display(path)
        for layout in layouts
        for path in layout.ignored
        if path not in (tree := layout.side.tree).files_read and may_hold_objects(tree, path)
    ]
    if names:
        message = (
            f"Skipped {count(len(names), 'manifest')} that Git ignores: {some_of(names)}. "
            "To plan such a file, name it or its folder."
        )
        yield Diagnostic("warning", "git-ignored", message)


def _dangling_links(layouts: Sequence[Layout]) -> Iterator[Diagnostic]:
    """Warn of an archive's links to nothing, even with a base: one may stand for a whole folder."""
    names = [
        tree.display(path)
        for layout in layouts
        if isinstance(tree := layout.side.tree, MemoryTree)
        for path in MemoryTree.walk(tree, layout.target)
        if is_dangling(tree, path)
    ]
    if names:
        message = (
            f"Skipped {count(len(names), 'link')} to something that the archive lacks: "
            f"{some_of(names)}. If that holds manifests, add it to the archive."
        )
        yield Diagnostic("warning", SKIPPED, message)


def _with_few_notes(diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    notes = [found for found in diagnostics if (found.code, found.severity) == (SKIPPED, "note")]
    if not (dropped := set(notes[_MOST_SKIP_NOTES:])):
        return diagnostics
    more = Diagnostic("note", SKIPPED, f"Skipped {count(len(dropped), 'more unrelated file')}.")
    return [*(found for found in diagnostics if found not in dropped), more]
