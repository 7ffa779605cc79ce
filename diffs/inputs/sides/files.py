"""Read plain files: manifests, Terraform plans, and what is neither."""

import posixpath
from typing import Final

from diffs.inputs.sides.builds import SideBuilds
from diffs.inputs.submission import Submission
from diffs.load.archives.recognition import BINARY_PLAN, is_archive
from diffs.load.documents import Document
from diffs.load.manifests import is_for_a_tool, looks_like_manifest, resources_in, warnings_in
from diffs.load.text import decode, peek_text
from diffs.load.trees import MANIFEST_SUFFIXES, Source, Tree, is_dangling, is_prose
from diffs.model.diagnostic import Diagnostic, Severity
from diffs.model.errors import InputError, LimitError
from diffs.model.lazy_regex import lazy
from diffs.model.values import as_list, dig
from diffs.terraform.plan_file import HCL, HCL_SUFFIXES, recognise_plan

SKIPPED: Final = "skipped-file"
_ARCHIVES: Final = (".zip", ".tar", ".gz", ".tgz")
_UNOPENED: Final = "an archive inside a folder is not opened"
_MEANT_FOR_US = lazy(r'(?m)^[ \t\-{]*(apiVersion|kind)[ \t]*:|"(apiVersion|format_version)"')
_OBJECT_KEYS = [lazy(rf"""\b{key}["']?[ \t]*:""") for key in ("kind", "metadata")]
# At the margin, or in JSON or flow style. A CI file can hold an indented manifest in a script.
_OBJECT_START = lazy(r"""(?m)^(- )?["']?apiVersion["']?[ \t]*:|[{,]\s*"?apiVersion"?\s*:""")


def read_named_file(source: Source, builds: SideBuilds) -> Submission:
    """Read a file that the user asked for. Whatever is wrong with it is an error."""
    name = source.tree.display(source.path)
    if name.endswith(HCL_SUFFIXES):
        raise InputError(HCL, name)
    data = source.tree.read(source.path)
    builds.require_room(data.count(b"\nkind:"), name)
    documents = builds.parser.parse(decode(data, name), name)
    return _terraform_plan(documents, name) or _manifests(documents, name, builds)


def read_found_file(source: Source, builds: SideBuilds) -> Submission:
    """Read a file that merely lies in a folder. An unrelated file is skipped."""
    data, name = source.tree.peek(source.path), source.tree.display(source.path)
    if is_archive(data):
        if b"tfplan" in data[:512]:
            raise InputError(BINARY_PLAN, name)
        return Submission(diagnostics=[skipped(name, _UNOPENED, "warning")])
    try:
        documents = builds.parser.parse(decode(data, name), name)
    except InputError as error:
        if isinstance(error, LimitError) or _MEANT_FOR_US.search(peek_text(data).replace("\0", "")):
            raise
        severity: Severity = "warning" if name.lower().endswith(MANIFEST_SUFFIXES) else "note"
        return Submission(diagnostics=[skipped(name, error.cause, severity, error.line)])
    found = _terraform_plan(documents, name)
    if any(looks_like_manifest(d.value) or dig(d.value, "kind") == "List" for d in documents):
        found = found or _manifests(documents, name, builds)
    if found:
        source.tree.read(source.path)
        return found
    if documents:
        return Submission(diagnostics=[skipped(name, "it holds no Kubernetes object")])
    why = "it is empty, as a failed command leaves its output"
    return Submission(diagnostics=[] if data.strip() else [skipped(name, why, "warning")])


def _terraform_plan(documents: list[Document], name: str) -> Submission | None:
    plan = recognise_plan([document.value for document in documents], name)
    return Submission(terraform=[plan]) if plan else None


def _manifests(documents: list[Document], name: str, builds: SideBuilds) -> Submission:
    lists = (d.value if isinstance(d.value, list) else dig(d.value, "items") for d in documents)
    builds.require_room(sum(len(as_list(items)) for items in lists), name)
    resources = list(resources_in(documents, name))
    builds.count(len(resources), name)
    return Submission(resources, diagnostics=list(warnings_in(documents, name)))


def skipped(
    name: str, why: str, severity: Severity = "note", line: int | None = None
) -> Diagnostic:
    return Diagnostic(severity, SKIPPED, f"Skipped {name}: {why}.", None, name, line)


def is_unparsed(note: Diagnostic) -> bool:
    """Tell whether a file with a manifest's suffix was skipped for a syntax error."""
    return (note.code, note.severity) == (SKIPPED, "warning") and note.line is not None


def skipped_by_name(name: str) -> Diagnostic:
    if name.lower().endswith(_ARCHIVES):
        return skipped(name, _UNOPENED, "warning")
    return skipped(name, "only .yaml, .yml and .json files are read from a folder")


def may_be_input(path: str, picked: frozenset[str]) -> bool:
    if path.endswith(HCL_SUFFIXES):
        return False
    return path.lower().endswith(MANIFEST_SUFFIXES) or (path in picked and not is_prose(path))


def may_hold_objects(tree: Tree, path: str) -> bool:
    """Guess from a file's text, so that a broken manifest counts too."""
    if not (path.lower().endswith(MANIFEST_SUFFIXES) and tree.is_file(path)):
        return False
    if is_dangling(tree, path):
        return True
    text = peek_text(tree.peek(path))
    return all(pattern.search(text) for pattern in (*_OBJECT_KEYS, _OBJECT_START))


def configures_a_tool(file: Source, builds: SideBuilds) -> bool:
    """Say whether all the seeming objects in a file are for a tool, such as Skaffold."""
    try:
        documents = builds.parser.parse(decode(file.tree.peek(file.path)))
    except InputError:
        return False
    # A forgotten Kustomize configuration, such as a Component, is worth a warning.
    return bool(documents) and all(
        is_for_a_tool(one.value) and "kustomize" not in str(dig(one.value, "apiVersion"))
        for one in documents
    )


def is_desktop_litter(path: str) -> bool:
    name = posixpath.basename(path)
    return name.startswith("._") or name == ".DS_Store" or "/__MACOSX/" in path
