"""Open the values files of both sides of a plan."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from diffs.load.git.revision import Revision
from diffs.load.git.tree import GitTree
from diffs.load.sources import STDIN, open_path
from diffs.load.trees import Source
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import InputError, TopoplanError
from diffs.model.limits import Limits


def open_values(path: str, limits: Limits) -> Source:
    source = open_path(path, limits)
    if not source.tree.is_file(source.path):
        raise InputError("values must be one YAML file", path)
    return source


def in_revision(path: str, now: Source, revision: Revision) -> Source | None:
    """Give a values file as it was. None: the edit adds the file."""
    with suppress(TopoplanError):  # It is in no checkout.
        then = revision.open(path)
        if then.tree.is_file(then.path):
            return then
        if isinstance(then.tree, GitTree) and then.path in then.tree.not_ignored:
            return None
    message = f"{path} is not in Git, so the base has it too. --base-values gives the base others."
    revision.warnings.append(Diagnostic("note", "same-values", message))
    return now


def in_base_folder(
    path: str, now: Source, folders: Sequence[tuple[str, str]], limits: Limits
) -> Source | None:
    """Give the base's own copy of a values file, or else the file. None: the edit adds the file."""
    file = _absolute(path)
    for new, old in (map(_absolute, pair) for pair in folders if path != STDIN):
        if file.is_relative_to(new) and old.is_dir():
            return _twin(file, new, old, limits)
        # With `-f new/chart --base old/chart`, the copy of new/prod.yaml is old/prod.yaml.
        while new.name and new.name == old.name and not file.is_relative_to(new):
            new, old = new.parent, old.parent
        if file.is_relative_to(new) and (twin := _twin(file, new, old, limits)):
            return twin
    return now


def _absolute(path: str) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - pathlib keeps `..`, or follows links.


def _twin(file: Path, new: Path, old: Path, limits: Limits) -> Source | None:
    twin = old / file.relative_to(new)
    return open_values(os.path.relpath(twin), limits) if twin.is_file() else None
