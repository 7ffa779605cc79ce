"""Find, without building, which folders are roots and which files a root may read."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Final
from weakref import WeakKeyDictionary

from diffs.kustomize import HELM_GENERATOR, KUSTOMIZATION_FILES, REMOTE
from diffs.kustomize.resources.budget import Size
from diffs.load.documents import parse_documents
from diffs.load.helm.names import CHART_FILE
from diffs.load.renderer import Builds, Reach
from diffs.load.text import decode, peek_text
from diffs.load.trees import Source, Tree, is_prose
from diffs.model.errors import InputError
from diffs.model.values import Object, as_list, as_map, dig

_PLUGIN_LISTS: Final = ("generators", "transformers", "validators")
_BUILT_LISTS: Final = ("resources", "bases", "components")
_FOLDER_LISTS: Final = (*_BUILT_LISTS, *_PLUGIN_LISTS)
_FILE_LISTS: Final = ("crds", "configurations", "patchesstrategicmerge")
_ENTRY_LISTS: Final = (
    "patches",
    "patchesjson6902",
    "replacements",
    "configmapgenerator",
    "secretgenerator",
    "openapi",
)
_PATHS_IN_ENTRY: Final = ("path", "env", "envs", "files")
# Many roots share their bases.
_PARSED: Final[WeakKeyDictionary[Tree, dict[str, Object | None]]] = WeakKeyDictionary()


def find_roots(tree: Tree, folders: Sequence[str]) -> list[str]:
    """Pick the kustomization folders that no other one uses, without components."""
    found, used = [], set()
    for folder in folders:
        settings = _settings(tree, folder) or {}
        if settings.get("kind") != "Component":
            found.append(folder)
        used |= {tree.resolve(folder, path) for path in _texts(settings, _FOLDER_LISTS)}
    roots = [root for root in found if tree.resolve(root, ".") not in used]
    # In a cycle every folder is used. Building any of them reports the cycle.
    return roots or found[:1]


def find_bases(tree: Tree, folder: str) -> list[str]:
    named = _texts(_settings(tree, folder) or {}, ("resources", "bases"))
    found = (tree.resolve(folder, path) for path in named if not REMOTE.match(path))
    return [path for path in found if path and tree.is_folder(path)]


def find_reach(tree: Tree, root: str, edits: Object, builds: Builds) -> Reach:
    files: set[str] = set()
    is_self_contained = True
    root = tree.resolve(root, ".") or root
    waiting, seen = [(root, _settings(tree, root)), (root, _lowered(edits))], {root}
    while waiting:
        folder, settings = waiting.pop()
        files.update(posixpath.join(folder, name) for name in KUSTOMIZATION_FILES)
        files.update(_unlisted_files(tree, folder, settings))
        for path in _named_paths(settings or {}):
            found = None if REMOTE.match(path) else tree.resolve(folder, path)
            if found is None:
                is_self_contained = False
            elif not tree.is_folder(found):
                files.add(found)
            elif found not in seen:
                seen.add(found)
                waiting.append((found, _settings(tree, found)))
        for entry in _charts(tree, folder, settings or {}):
            files.update(_chart_files(tree, folder, entry, builds))
            is_self_contained = False
    return Reach(frozenset(files), is_self_contained)


def forecast_size(tree: Tree, root: str, edits: Object) -> Size:
    """Add up what a root uses, visiting each folder once however often it is used."""
    sizes: dict[str, Size] = {}

    def of_parts(folder: str, settings: Object) -> Size:
        named = (path for path in _texts(settings, _BUILT_LISTS) if not REMOTE.match(path))
        found = filter(None, (tree.resolve(folder, path) for path in named))
        return Size(*map(sum, zip(*map(of_use, found), strict=True)))

    def of_use(path: str) -> Size:
        if path in sizes:
            return sizes[path]
        sizes[path] = Size()  # The build reports a cycle.
        if tree.is_folder(path):
            inner = of_parts(path, _settings(tree, path) or {})
            sizes[path] = inner._replace(folders=inner.folders + 1)
        elif tree.is_file(path):
            data = tree.peek(path)
            sizes[path] = Size(0, (b"\n" + data).count(b"\nkind:"), len(data))
        return sizes[path]

    total = of_parts(root, _lowered(edits) if "resources" in edits else _settings(tree, root) or {})
    read_once = sum(size.bytes_reread for size in sizes.values() if not size.folders)
    return total._replace(bytes_reread=total.bytes_reread - read_once)


def _named_paths(settings: Object) -> Iterator[str]:
    named = [*_texts(settings, (*_FOLDER_LISTS, *_FILE_LISTS))]
    for name in _ENTRY_LISTS:
        for entry in as_list(settings.get(name)) or [settings.get(name)]:
            paths = [*_texts(_lowered(as_map(entry)), _PATHS_IN_ENTRY)]
            # A generator's file can be given as KEY=PATH.
            named += [*paths, *(path.partition("=")[2] for path in paths if "=" in path)]
    return (path for path in named if path and "\n" not in path)


def _unlisted_files(tree: Tree, folder: str, settings: Object | None) -> Iterator[str]:
    """Yield what plugin configs or a broken kustomization may read without naming it."""
    if settings is None or any(settings.get(name) for name in _PLUGIN_LISTS):
        yield from (path for path in tree.walk(folder) if not is_prose(path))


def _charts(tree: Tree, folder: str, settings: Object) -> Iterator[Object]:
    """Yield each chart's entry, in any of the three forms."""
    shared = _lowered(as_map(settings.get("helmglobals")))
    for name in ("helmcharts", "helmchartinflationgenerator"):
        yield from (shared | _lowered(as_map(entry)) for entry in as_list(settings.get(name)))
    for item in _texts(settings, ("generators",)):
        path = None if "\n" in item else tree.resolve(folder, item)
        files = tree.walk(path) if path and tree.is_folder(path) else [path] if path else []
        with suppress(InputError):
            for text in (item, *(peek_text(tree.peek(file)) for file in files)):
                values = (d.value for d in parse_documents(text)) if HELM_GENERATOR in text else ()
                yield from (_lowered(v) for v in values if dig(v, "kind") == HELM_GENERATOR)


def _chart_files(tree: Tree, folder: str, entry: Object, builds: Builds) -> Iterator[str]:
    from diffs.load.helm.settings import HelmSettings  # Slow to import.

    named = _texts(entry, ("valuesfile", "additionalvaluesfiles", "values"))
    yield from filter(None, (tree.resolve(folder, path) for path in named))
    name, version = (entry.get(key) or entry.get(f"chart{key}") for key in ("name", "version"))
    home = tree.resolve(folder, str(entry.get("charthome") or "charts"))
    if home is None or not tree.is_folder(home):
        return
    # Other charts there count too, or they would pass for roots of their own.
    yield from (path for path in tree.walk(home) if path.endswith(f"/{CHART_FILE}"))
    for path in (tree.resolve(home, inside) for inside in (str(name), f"{name}-{version}/{name}")):
        if path and tree.is_folder(path):
            yield from builds.reach(HelmSettings().request(Source(tree, path))).files


def _texts(settings: Object, names: Sequence[str]) -> Iterator[str]:
    for name in names:
        values = as_list(settings.get(name)) or [settings.get(name)]
        yield from (value for value in values if isinstance(value, str))


def _settings(tree: Tree, folder: str) -> Object | None:
    """Give None for a broken file. It still marks a root, and building says what is wrong."""
    parsed = _PARSED.setdefault(tree, {})
    if folder not in parsed:
        files = (tree.resolve(folder, name) for name in KUSTOMIZATION_FILES)
        file = next((file for file in files if file and tree.is_file(file)), None)
        try:
            documents = parse_documents(decode(tree.peek(file))) if file else []
            parsed[folder] = _lowered(as_map(documents[0].value)) if documents else {}
        except InputError:
            parsed[folder] = None
    return parsed[folder]


def _lowered(settings: Object) -> Object:
    """Kustomize matches field names in any case."""
    return {key.lower(): value for key, value in settings.items()}
