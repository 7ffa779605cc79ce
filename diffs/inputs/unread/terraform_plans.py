"""Find the Terraform plans that lie among files which a renderer chooses from."""

import posixpath
import re
from collections.abc import Iterator
from typing import Final

from diffs.inputs.registry import MARKER_FILES
from diffs.inputs.sides.files import SKIPPED, is_desktop_litter, skipped
from diffs.inputs.sides.side import Side
from diffs.inputs.submission import Submission
from diffs.load.text import decode, peek_text
from diffs.load.trees import is_dangling, is_within
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import LimitError
from diffs.terraform.plan_file import recognise_plan

_PLAN_SECTION: Final = re.compile(r'"(planned_values|resource_changes|output_changes|errored)"')


def add_terraform_plans(side: Side, into: Submission) -> None:
    tree = side.tree
    taken = {plan.file for plan in into.terraform}
    try:
        for path in _candidates(side):
            name = tree.display(path)
            if name in taken or path in tree.files_read or is_dangling(tree, path):
                continue
            text = peek_text(tree.peek(path))
            is_picked = path in side.source.picked
            if '"format_version"' in text and (is_picked or _PLAN_SECTION.search(text)):
                documents = side.builds.parser.parse(decode(tree.read(path), name), name)
                if plan := recognise_plan([document.value for document in documents], name):
                    into.terraform.append(plan)
                    continue
            if is_picked and side.is_one_root:
                into.diagnostics.append(
                    skipped(name, "the kustomization does not use it", "warning")
                )
    except LimitError as error:
        message = f"The search for Terraform plans stopped early: {error}."
        into.diagnostics.append(Diagnostic("warning", SKIPPED, message))


def _candidates(side: Side) -> Iterator[str]:
    """Yield the chosen roots' files first. A plan in an overlay that was not chosen is left out."""
    tree, others = side.tree, []
    for path in side.files:
        is_candidate = path.lower().endswith(".json") or path in side.source.picked
        if not is_candidate or is_desktop_litter(path) or not tree.is_file(path):
            continue
        folder = posixpath.dirname(path)
        if any(is_within(path, target) for target in side.targets):
            yield path
        elif folder == side.source.path or not any(
            tree.is_file(posixpath.join(folder, name)) for name in MARKER_FILES
        ):
            others.append(path)
    yield from others
