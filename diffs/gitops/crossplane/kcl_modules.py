"""Gather the files that a KCL program imports, from its own module and from its dependencies."""

import hashlib
import posixpath
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Final

from diffs.gitops.crossplane.kcl_models import stub_models, without_unused_schemas
from diffs.gitops.crossplane.kcl_references import open_dependency
from diffs.load.follower import Repository
from diffs.load.function_code import MAIN, VENDOR, FunctionCode
from diffs.load.text import decode, peek_text
from diffs.load.trees import Source, Tree, is_dangling, is_prose, is_within
from diffs.model.errors import InputError
from diffs.model.values import Json, Object, as_list, as_map, dig

_MODULE_FILE: Final = "kcl.mod"
_IMPORT: Final = re.compile(r"^import[ \t]+(\.*)([\w.]+)", re.MULTILINE)
_READS_FILES: Final = re.compile(rb"^import[ \t]+file\b", re.MULTILINE)
# Project tools generate these schemas into a folder that is not committed.
_MODELS: Final = "models"
_GENERATED: Final = re.compile(r"/(\.up|schemas)/kcl/models(/|$)")


@dataclass(frozen=True)
class Module:
    tree: Tree
    root: str
    # The file or folder to run.
    start: str = ""
    # A source in the Composition has no files. Its root is where its dependencies' paths start.
    is_inline: bool = False

    @classmethod
    def at(cls, source: Source, top: str = "/") -> "Module":
        """Take the nearest folder with a kcl.mod, up to `top`, as the root."""
        tree = source.tree
        first = folder = (
            posixpath.dirname(source.path) if tree.is_file(source.path) else source.path
        )
        while not tree.is_file(posixpath.join(folder, _MODULE_FILE)):
            if folder in (top, "/"):
                return cls(tree, first, source.path)
            folder = posixpath.dirname(folder)
        return cls(tree, folder, source.path)

    def settings(self) -> Object:
        path = posixpath.join(self.root, _MODULE_FILE)
        if self.is_inline or not self.tree.is_file(path):
            return {}
        return _toml(decode(self.tree.peek(path), self.tree.display(path)), self.tree.display(path))

    def dependencies(self, added: str = "") -> Object:
        listed = as_map(self.settings().get("dependencies"))
        return listed | _toml(added, "the step's dependencies")

    def below(self, path: str, top: str) -> "Module | None":
        """Give the module at a dependency's path, unless it is missing, outside or generated."""
        found = self.tree.resolve(self.root, path)
        is_there = found and self.tree.is_folder(found) and is_within(found, top)
        return (
            Module(self.tree, found)
            if found and is_there and not _GENERATED.search(found)
            else None
        )

    def sources_at(self, path: str) -> list[str]:
        """List the files of a package, which is a folder or a single file."""
        if self.tree.is_folder(path):
            names = (n for n in self.tree.children(path) if not n.startswith("_"))
            files = (n for n in names if n.endswith(".k") and not n.endswith("_test.k"))
            return [posixpath.join(path, name) for name in files]
        return [file for file in (path, f"{path}.k") if self.tree.is_file(file)][-1:]


def own_files(module: Module, dependencies: str, top: str) -> Iterator[str]:
    """List the repository's files that a program may read, without reading its imports."""
    waiting, seen = [(module, dependencies)], set()
    for one, added in waiting:
        if not one.is_inline:
            yield from _files_of(one)
        with suppress(InputError):  # Loading the program reports that.
            paths = (dig(entry, "path") for entry in one.dependencies(added).values())
            for other in filter(None, (one.below(p, top) for p in paths if isinstance(p, str))):
                waiting += [] if other in seen else [(other, "")]
                seen.add(other)


def _files_of(module: Module) -> list[str]:
    tree, files = module.tree, []
    for path in module.tree.walk(module.root):
        if is_dangling(tree, path) and not path.endswith(".k"):
            continue  # A project links to its generated models, which its archive lacks.
        real = tree.resolve("/", path[1:])
        if real and tree.is_file(real) and not is_prose(path) and not _GENERATED.search(real):
            files.append(path)
    sources = [path for path in files if path.endswith(".k")]
    if any(_READS_FILES.search(tree.peek(path)) for path in sources):
        return files
    return [*sources, posixpath.join(module.root, _MODULE_FILE)]


class KclLoader:
    """Loads one program. A dependency is opened only if something imports it."""

    def __init__(self, repository: Repository) -> None:
        self._repository, self._top = repository, repository.top
        self._files: dict[str, bytes] = {}
        self._shown: dict[str, str] = {}
        self._own_files: dict[str, bytes] = {}
        # By the name that imports use: who lists the dependency, its own name, and the entry.
        self._listed: dict[str, tuple[Module, str, Json]] = {}
        self._opened: dict[str, Module | None] = {}
        self._waiting: list[tuple[Module, str, str, str]] = []
        self._stubbed: list[str] = []

    def load(self, module: Module, inline: str, dependencies: str) -> FunctionCode:
        self._list(module, dependencies)
        if module.is_inline:
            self._waiting.append((module, MAIN, module.root, inline))
        entries = [] if module.is_inline else [self._add(module, MAIN, p) for p in _entries(module)]
        for one, prefix, folder, text in self._waiting:
            for dots, path in _IMPORT.findall(text):
                self._import(one, prefix, folder, dots, path)
        if entries and any(map(_READS_FILES.search, self._files.values())):
            for path in filter(module.tree.is_file, _files_of(module)):
                if not path.endswith((".k", f"/{_MODULE_FILE}")):
                    self._add(module, MAIN, path)
        files = without_unused_schemas(self._files, inline)
        files |= stub_models(f"{VENDOR}/{_MODELS}", self._stubbed)
        return FunctionCode(
            files, self._shown, tuple(entries), self._own_files, bool(self._stubbed)
        )

    def _list(self, module: Module, added: str = "") -> None:
        for name, entry in module.dependencies(added).items():
            self._listed.setdefault(name.replace("-", "_"), (module, name, entry))
        if not module.is_inline and module.tree.is_file(path := f"{module.root}/{_MODULE_FILE}"):
            self._read(module, path)

    def _import(self, module: Module, prefix: str, folder: str, dots: str, path: str) -> None:
        start = posixpath.join(folder, *[".."] * (len(dots) - 1)) if dots else module.root
        target = posixpath.normpath(posixpath.join(start, *path.split(".")))
        is_inside = not module.is_inline and is_within(target, module.root)
        found = module.sources_at(target) if is_inside else []
        name, *steps = path.split(".")
        if not (found or dots) and name in self._listed:
            if (other := self._dependency(name)) is None:
                return
            module, prefix = other, f"{VENDOR}/{name}"
            found = module.sources_at(posixpath.join(module.root, *steps))
        for file in found:
            self._add(module, prefix, file)

    def _dependency(self, name: str) -> Module | None:
        """Give None for a project's generated models."""
        if name not in self._opened:
            owner, written_name, entry = self._listed[name]
            if isinstance(path := dig(entry, "path"), str):
                found = owner.below(path, self._top.path if owner.tree is self._top.tree else "/")
                if found is None and name != _MODELS:
                    raise InputError(
                        f"its dependency {name} is at {path}, which is not in the input"
                    )
            else:
                top = open_dependency(written_name, entry, self._repository)
                found = _package_in(top, dig(entry, "package"))
            self._opened[name] = found
            if found:
                self._list(found)
        if self._opened[name] is None:
            self._stubbed = [text for *_, text in self._waiting]
        return self._opened[name]

    def _add(self, module: Module, prefix: str, path: str) -> str:
        name = f"{prefix}/{posixpath.relpath(path, module.root)}"
        if name not in self._files:
            data, self._shown[name] = self._read(module, path), module.tree.display(path)
            if path.endswith(".k"):
                text = decode(data, self._shown[name])
                self._waiting.append((module, prefix, posixpath.dirname(path), text))
                data = text.encode()
            self._files[name] = data
        return name

    def _read(self, module: Module, path: str) -> bytes:
        tree = module.tree
        if tree is not self._top.tree:
            return tree.read(path)
        if not is_within(tree.resolve("/", path[1:]) or "", self._top.path):
            raise InputError("it links to a file outside the repository", tree.display(path))
        data = tree.read(path)
        self._own_files[tree.display(path)] = hashlib.sha256(peek_text(data).encode()).digest()
        return data


def _entries(module: Module) -> list[str]:
    written = as_list(dig(module.settings(), "profile", "entries"))
    paths = [module.start]
    if written and module.start == module.root:
        paths = [posixpath.normpath(posixpath.join(module.root, str(entry))) for entry in written]
    inside = (path for path in paths if is_within(path, module.root))
    if found := [file for path in inside for file in module.sources_at(path)]:
        return found
    raise InputError("it holds no KCL file to run", module.tree.display(module.start))


def _package_in(top: Source, package: Json) -> Module:
    """A repository may hold several modules, which `package` tells apart by name."""
    files = (path for path in top.tree.walk(top.path) if path.endswith(f"/{_MODULE_FILE}"))
    for module in (Module(top.tree, posixpath.dirname(path)) for path in files) if package else ():
        if dig(module.settings(), "package", "name") == package:
            return module
    return Module(top.tree, top.path)


def _toml(text: str, file: str) -> Object:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"this is not TOML: {error}", file) from None
