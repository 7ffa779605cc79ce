"""Plain files into a Submission: manifests, Terraform plans, and what is neither."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import Final

from diffs.inputs.submission import Submission
from diffs.load.archives import BINARY_PLAN, is_archive
from diffs.load.documents import Document, Parser
from diffs.load.manifests import looks_like_manifest, resources_in, warnings_in
from diffs.load.text import decode
from diffs.load.trees import Source
from diffs.model.diagnostic import Diagnostic, Severity
from diffs.model.errors import InputError, LimitError
from diffs.model.values import as_list, dig
from diffs.terraform.plan_file import HCL, HCL_SUFFIXES, recognise_plan

_READ_IN_FOLDERS: Final = (".yaml", ".yml", ".json")
_PROSE: Final = (".md", ".markdown", ".rst", ".adoc", ".html")
_ARCHIVES: Final = (".zip", ".tar", ".gz", ".tgz")
_MEANT_FOR_US = re.compile(r'(?m)^[ \t\-{]*(apiVersion|kind)[ \t]*:|"(apiVersion|format_version)"')
_PLAN_SECTION = re.compile(rb'"(planned_values|resource_changes|output_changes|errored)"')
_MOST_SKIP_NOTES: Final = 50


class Reader:
    def __init__(self, parser: Parser, into: Submission) -> None:
        self._parser = parser
        self._into = into
        self._skipped = 0

    def named_file(self, source: Source) -> None:
        """A file that the user asked for: whatever is wrong with it is an error."""
        name = source.tree.display(source.path)
        if name.endswith(HCL_SUFFIXES):
            raise InputError(HCL, name)
        data = source.tree.read(source.path)
        self._refuse_too_many(data.count(b"\nkind:"), name)
        documents = self._parser.parse(decode(data, name), name)
        if not self._take_terraform(documents, name):
            self._take_manifests(documents, name)

    def folder(self, source: Source, paths: Iterable[str]) -> None:
        """Files that merely lie in a folder: the unrelated ones are skipped."""
        tree = source.tree
        listed = [path for path in paths if not _is_desktop_litter(path)]
        readable = {path: tree.read(path) for path in listed if _may_be_input(path, source)}
        counted = sum(data.count(b"\nkind:") for data in readable.values())
        self._refuse_too_many(counted, tree.display(source.path))
        for path in listed:
            if path in readable:
                self._maybe_related(readable[path], tree.display(path))
            elif not path.endswith(HCL_SUFFIXES):
                self._skip_unread(tree.display(path))
        if self._skipped > _MOST_SKIP_NOTES:
            message = f"{self._skipped - _MOST_SKIP_NOTES} more unrelated files were skipped."
            self._into.diagnostics.append(Diagnostic("note", "skipped-file", message))
            self._skipped = _MOST_SKIP_NOTES
        hcl = next((tree.display(path) for path in listed if path.endswith(HCL_SUFFIXES)), None)
        if hcl and not self._into.terraform:
            if not self._into.resources:
                raise InputError(HCL, hcl)
            self._skip(hcl, HCL, "warning")

    def terraform_plans(self, source: Source, paths: Iterable[str]) -> None:
        """Files uploaded beside a kustomization that it does not use."""
        for path in paths:
            name = source.tree.display(path)
            data = source.tree.read(path)
            is_plan = b'"format_version"' in data.replace(b"\0", b"")
            if not (is_plan and self._take_terraform(self._parser.parse(decode(data), name), name)):
                self._skip(name, "the kustomization does not use it", "warning")

    def overlooked_plans(self, source: Source, not_beside: Sequence[str] = ()) -> None:
        """Terraform plans that lie in a folder whose other files Kustomize chooses among."""
        tree = source.tree
        taken = {plan.file for plan in self._into.terraform}
        try:
            for path in tree.walk(source.path):
                folder = posixpath.dirname(path)
                if not path.lower().endswith(".json") or tree.display(path) in taken:
                    continue
                if folder == source.path or not any(
                    tree.is_file(posixpath.join(folder, name)) for name in not_beside
                ):
                    self._plan_if_any(source, path)
        except LimitError as error:
            message = f"The search for Terraform plans stopped early: {error}."
            self._into.diagnostics.append(Diagnostic("warning", "skipped-file", message))

    def _plan_if_any(self, source: Source, path: str) -> None:
        if _is_desktop_litter(path) or not source.tree.is_file(path):
            return
        was_read = path in source.tree.files_read
        data, name = source.tree.read(path), source.tree.display(path)
        plain = data.replace(b"\0", b"")
        if b'"format_version"' in plain and _PLAN_SECTION.search(plain):
            self._take_terraform(self._parser.parse(decode(data, name), name), name)
        elif not was_read:
            del source.tree.files_read[path]  # It is not input, so `submit` must not send it.

    def _maybe_related(self, data: bytes, name: str) -> None:
        if is_archive(data):
            if b"tfplan" in data[:512] and not self._into.terraform:
                raise InputError(BINARY_PLAN, name)
            self._skip(name, "an archive inside a folder is not opened", "warning")
            return
        try:
            documents = self._parser.parse(decode(data, name), name)
        except LimitError:
            raise
        except InputError as error:
            if _MEANT_FOR_US.search(data.replace(b"\0", b"").decode("utf-8-sig", errors="ignore")):
                raise
            is_yaml = name.lower().endswith(_READ_IN_FOLDERS)
            self._skip(name, error.cause, "warning" if is_yaml else "note", error.line)
            return
        if self._take_terraform(documents, name):
            return
        if any(looks_like_manifest(d.value) or dig(d.value, "kind") == "List" for d in documents):
            self._take_manifests(documents, name)
        elif documents:
            self._skip(name, "it holds no Kubernetes object")
        elif not data.strip():
            self._skip(name, "it is empty, as a failed command leaves its output", "warning")

    def _take_terraform(self, documents: list[Document], name: str) -> bool:
        plan = recognise_plan([document.value for document in documents], name)
        # A plan can be named, and also lie in a folder that is.
        if plan is not None and plan not in self._into.terraform:
            self._into.terraform.append(plan)
        return plan is not None

    def _take_manifests(self, documents: list[Document], name: str) -> None:
        listed = (
            d.value if isinstance(d.value, list) else dig(d.value, "items") for d in documents
        )
        self._refuse_too_many(sum(len(as_list(items)) for items in listed), name)
        self._into.resources += resources_in(documents, name)
        self._into.diagnostics += warnings_in(documents, name)
        self._refuse_too_many(0, name)

    def _refuse_too_many(self, more: int, name: str) -> None:
        most = self._parser.limits.max_objects
        if len(self._into.resources) + more > most:
            raise LimitError(f"more than {most:,} objects (TOPOPLAN_MAX_OBJECTS)", name)

    def _skip_unread(self, name: str) -> None:
        if name.lower().endswith(_ARCHIVES):
            self._skip(name, "an archive inside a folder is not opened", "warning")
        else:
            self._skip(name, "only .yaml, .yml and .json files are read from a folder")

    def _skip(
        self, name: str, why: str, severity: Severity = "note", line: int | None = None
    ) -> None:
        self._skipped += severity == "note"
        if severity != "note" or self._skipped <= _MOST_SKIP_NOTES:
            message = f"Skipped {name}: {why}."
            self._into.diagnostics.append(
                Diagnostic(severity, "skipped-file", message, None, name, line)
            )


def _may_be_input(path: str, source: Source) -> bool:
    if path.endswith(HCL_SUFFIXES):
        return False
    lowered = path.lower()
    return lowered.endswith(_READ_IN_FOLDERS) or (
        path in source.picked and not lowered.endswith(_PROSE)
    )


def _is_desktop_litter(path: str) -> bool:
    name = posixpath.basename(path)
    return name.startswith("._") or name == ".DS_Store" or "/__MACOSX/" in path
