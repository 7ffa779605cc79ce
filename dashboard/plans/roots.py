"""Builds the named parts of an upload. It needs no Django, so a client can rehearse it."""

from collections.abc import Sequence

from diffs.inputs.builder import Builder
from diffs.inputs.submission import Submission
from diffs.load.trees import Source
from diffs.model.errors import InputError


def build_roots(builder: Builder, upload: list[Source], roots: Sequence[str]) -> Submission:
    """Each root is read as `topoplan plan -f` would read it. With none, the whole upload is."""
    if not (upload and roots):
        return builder.build(upload)
    found = {root: _find(upload[0], root) for root in roots}
    missing = [root for root, source in found.items() if source is None]
    if not missing:
        built = builder.build(sorted(filter(None, found.values()), key=lambda one: one.path))
        if upload[0].tree.is_folder(upload[0].path):
            builder.add_plans(upload[0], built)
        return built
    if len(found) == 1:  # The builder also looks inside an archive's top folder, and lists choices.
        return builder.build(upload, roots[0])
    raise InputError(f"the upload has no file or folder {missing[0]!r}")


def _find(upload: Source, root: str) -> Source | None:
    tree = upload.tree
    path = tree.resolve("/", root)
    if path == "/":
        return upload
    return Source(tree, path) if path and (tree.is_file(path) or tree.is_folder(path)) else None
