"""Which folders of an upload are meant to be built."""

import posixpath

from diffs.load.documents import parse_documents
from diffs.load.text import decode
from diffs.load.trees import KUSTOMIZATION_FILES, Tree
from diffs.model.errors import InputError
from diffs.model.values import Object, as_list, as_map

_FOLDER_LISTS = ("resources", "bases", "components", "generators", "transformers", "validators")


def find_roots(tree: Tree, folder: str) -> list[str]:
    """The kustomization folders below `folder` that no other one uses, without components."""
    found, used = [], set()
    for file in tree.walk(folder):
        parent, name = posixpath.split(file)
        if name not in KUSTOMIZATION_FILES:
            continue
        settings = _settings(tree, file)
        if settings.get("kind") != "Component":
            found.append(parent)
        paths = [path for field in _FOLDER_LISTS for path in as_list(settings.get(field))]
        used |= {tree.resolve(parent, path) for path in paths if isinstance(path, str)}
    roots = [root for root in found if tree.resolve(root, ".") not in used]
    # In a cycle every folder is used. Building any of them reports it.
    return list(dict.fromkeys(roots or found[:1]))


def _settings(tree: Tree, file: str) -> Object:
    """A broken file still marks a root; building it says what is wrong."""
    read_before = file in tree.files_read
    try:
        documents = parse_documents(decode(tree.read(file)))
    except InputError:
        return {}
    finally:
        if not read_before:
            tree.files_read.pop(file, None)
    value = as_map(documents[0].value) if documents else {}
    return {key.lower(): item for key, item in value.items()}
