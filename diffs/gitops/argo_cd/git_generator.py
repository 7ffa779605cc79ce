"""Evaluate the Git generator: a row for each matching folder, or for each entry of each file."""

import posixpath
from collections.abc import Iterator
from functools import partial

from diffs.gitops.argo_cd.globs import Dialect, fixed_folder, matcher
from diffs.gitops.argo_cd.locations import files_below, locate, within
from diffs.gitops.argo_cd.rows import PLACEHOLDER, Row, Run, prefixed
from diffs.gitops.argo_cd.template_functions import normalize
from diffs.gitops.argo_cd.templates import flattened
from diffs.gotemplate.fmt import to_text
from diffs.load.documents import parse_documents
from diffs.load.excerpt import Excerpt
from diffs.load.text import decode
from diffs.load.trees import Source, is_prose
from diffs.model.errors import InputError, UnavailableError
from diffs.model.limits import Limits
from diffs.model.provenance import Cause
from diffs.model.values import Object
from diffs.secrets.find_in_objects import find_secrets


def git_rows(git: Excerpt, run: Run, is_stand_in: bool) -> Iterator[Row]:
    """With `is_stand_in`, the generator's text may hold placeholders."""
    by_folder = bool(git["directories"].value)
    entries = list(git["directories" if by_folder else "files"])
    if not entries:
        raise git.error("a git generator needs directories or files")
    url, revision = git["repoURL"].value or "", to_text(git["revision"].value or "")
    patterns = [(entry["path"].value or "", entry["exclude"].value is True) for entry in entries]
    if is_stand_in:
        patterns = [(_widened(text), excludes) for text, excludes in patterns]
        revision = "" if PLACEHOLDER.search(revision) else revision
    try:
        if is_stand_in and PLACEHOLDER.search(url):
            top, is_edited = run.repository.top, True
        else:
            location = locate(url, revision, (text for text, _ in patterns), run.repository)
            top, is_edited = location.top(run.repository), location.is_edited
    except UnavailableError as error:
        yield Row({}, (git.cause(),), frozenset({error.cause}))
        return
    for path, witness in _matches(top, patterns, "folder" if by_folder else "pathspec", run):
        file = within(top, witness)
        if file is None or not file.tree.is_file(file.path):
            continue
        if is_edited:
            run.files.add(file.path)
        if by_folder:
            rows = [Row(_path_params(path, None, git, run), (Cause(f"{_shown(top, path)}/"),))]
        else:
            rows = list(_file_rows(file, path, git, run))
        yield from (run.with_values(row, git["values"]) for row in rows)


def _shown(top: Source, path: str) -> str:
    return top.tree.display(posixpath.join(top.path, path))


def _widened(pattern: str) -> str:
    """Take a placeholder that only prefixes a name, as a base path does, for empty."""
    start = PLACEHOLDER.match(pattern)
    if start and pattern[start.end() :][:1] not in ("", "/"):
        pattern = pattern[start.end() :]
    return PLACEHOLDER.sub("*", pattern)


def _matches(
    top: Source, patterns: list[tuple[str, bool]], dialect: Dialect, run: Run
) -> list[tuple[str, str]]:
    """List the matching paths. Each comes with a file whose existence proves the path's."""
    found: dict[str, str] = {}
    for pattern, excludes in patterns:
        text = pattern.removeprefix("./") if dialect == "pathspec" else pattern
        folder, matches = fixed_folder(text), matcher(text, dialect)
        if not excludes:
            listed = partial(_candidates, top, folder, dialect, run)
            candidates = run.repository.remember((_candidates, top, folder, dialect), listed)
            run.syntax.budget.spend(5 * len(candidates))
            found |= {path: file for path, file in candidates.items() if matches(path)}
    excluded = [matcher(pattern, dialect) for pattern, excludes in patterns if excludes]
    return sorted(pair for pair in found.items() if not any(test(pair[0]) for test in excluded))


def _candidates(top: Source, folder: str, dialect: Dialect, run: Run) -> dict[str, str]:
    files = files_below(top, folder, run.repository)
    if dialect == "pathspec":
        return {file: file for file in files}
    found: dict[str, str] = {}
    for file in sorted(files, key=is_prose):
        steps = file.split("/")[:-1]
        for end, step in enumerate(steps, 1):
            if step.startswith("."):
                break
            found.setdefault("/".join(steps[:end]), file)
    return found


def _file_rows(file: Source, path: str, git: Excerpt, run: Run) -> Iterator[Row]:
    read = partial(_entries, file, run.repository.builds.limits)
    own = _path_params(posixpath.dirname(path) or ".", posixpath.basename(path), git, run)
    for entry, cause, secrets in run.repository.remember((_entries, file), read):
        run.secrets |= secrets
        yield Row((entry if run.syntax.is_go else flattened(entry)) | own, (cause,))


def _entries(file: Source, limits: Limits) -> list[tuple[Object, Cause, set[str]]]:
    name = file.tree.display(file.path)
    documents = parse_documents(decode(file.tree.read(file.path), name), name, limits)
    if not documents:
        return [({}, Cause(name), set())]
    document, is_list = documents[0], isinstance(documents[0].value, list)
    found = []
    for index, entry in enumerate(document.value if is_list else [document.value]):
        line = document.line_of_item((index,)) if is_list else document.line
        if not isinstance(entry, dict):
            raise InputError("a git generator's file must hold a map or a list of maps", name, line)
        found.append((entry, Cause(name, line), find_secrets(entry).values))
    return found


def _path_params(folder: str, filename: str | None, git: Excerpt, run: Run) -> Object:
    names = {"basename": posixpath.basename(folder)} | ({"filename": filename} if filename else {})
    names |= {f"{key}Normalized": normalize(name) for key, name in names.items()}
    prefix, segments = git["pathParamPrefix"].value, folder.split("/")
    if run.syntax.is_go:
        params = {"path": {"path": folder, "segments": segments, **names}}
        return {prefix: params} if prefix else params
    name = f"{prefix}.path" if prefix else "path"
    indexed = {f"{name}[{index}]": segment for index, segment in enumerate(segments)}
    return {name: folder} | prefixed(f"{name}.", names) | indexed
