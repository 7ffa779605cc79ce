"""File access for one kustomization: files below its folder, bases in the tree, and URLs."""

from typing import Final, NamedTuple, Protocol

from diffs.kustomize import REMOTE
from diffs.kustomize.config import remote_paths
from diffs.kustomize.resources.budget import BYTES_REREAD_PER_STEP, BuildBudget
from diffs.kustomize.resources.places import Place
from diffs.load.references import Reference
from diffs.load.renderer import Builds
from diffs.load.trees import Source, Tree, is_within
from diffs.model.errors import InputError, UnavailableError

RENDER_FIRST: Final = "render first with `kustomize build` and upload the result"


class File(NamedTuple):
    name: str
    data: bytes


class Loader(Protocol):
    """`named_by` is the entry that holds the path. Errors point to it."""

    @property
    def root(self) -> str: ...

    def new(self, path: str, named_by: Place) -> "Loader":
        """The loader of a base or component."""

    def load(self, path: str, named_by: Place | None) -> File: ...

    def source(self, path: str, named_by: Place) -> Source:
        """Give a file or folder for another renderer to read."""

    def cleanup(self) -> None:
        """Called when the folder is built. After that it may be entered again."""

    def has_file(self, path: str) -> bool: ...

    def has_folder(self, path: str) -> bool: ...

    def display(self, path: str) -> str: ...


class TreeLoader:
    def __init__(
        self,
        tree: Tree,
        root: str,
        budget: BuildBudget,
        builds: Builds,
        parent: "TreeLoader | None" = None,
        is_restricted: bool = True,
    ) -> None:
        self.root = root
        self._is_restricted: bool = parent._is_restricted if parent else is_restricted
        self._tree = tree
        self._budget = budget
        self._builds = builds
        self._is_remote: bool = bool(parent and (parent._is_remote or parent._tree is not tree))
        self._open: list[Source] = parent._open if parent else []
        self._loaded: set[Source] = parent._loaded if parent else set()
        self._open.append(Source(tree, root))

    def new(self, path: str, named_by: Place) -> "TreeLoader":
        if REMOTE.match(path):
            tree, folder = self._remote_folder(path, named_by)
            path = tree.display(folder)  # The URL may hold a token.
        else:
            tree, folder = self._tree, self._resolve(path, named_by)
        if not path or path.startswith("/"):
            raise named_by.error("a folder must be given by a relative path")
        if not tree.is_folder(folder):
            raise named_by.error(f"{path} is not a folder")
        if any(one.tree is tree and is_within(one.path, folder) for one in self._open):
            raise named_by.error(f"a cycle: {path} is, or contains, a folder that is being built")
        self._budget.count_folder()
        return TreeLoader(tree, folder, self._budget, self._builds, self)

    def load(self, path: str, named_by: Place | None) -> File:
        if remote_paths.is_web_address(path):
            return self._read(self._open_remote(Reference.file(str(path)), named_by))
        file = self._resolve(path, named_by)
        if not self._tree.is_file(file):
            cause = "is a folder, not a file" if self._tree.is_folder(file) else "does not exist"
            raise self._error(f"{_shown(path)} {cause}", named_by)
        if (self._is_restricted or self._is_remote) and not is_within(file, self.root):
            cause = "is outside the kustomization's folder; only folders may be, not files"
            raise self._error(f"{path} {cause}", named_by)
        return self._read(Source(self._tree, file))

    def source(self, path: str, named_by: Place) -> Source:
        return Source(self._tree, self._resolve(path, named_by))

    def cleanup(self) -> None:
        self._open.remove(Source(self._tree, self.root))

    def has_file(self, path: str) -> bool:
        found = self._tree.resolve(self.root, path)
        return found is not None and self._tree.is_file(found)

    def has_folder(self, path: str) -> bool:
        if REMOTE.match(path):
            return remote_paths.is_folder(str(path), self._builds)
        found = self._tree.resolve(self.root, path)
        return found is not None and self._tree.is_folder(found)

    def display(self, path: str) -> str:
        return self._tree.display(self._tree.resolve(self.root, path) or self.root)

    def _read(self, file: Source) -> File:
        data = file.tree.read(file.path)
        if file in self._loaded:
            self._budget.spend(len(data) // BYTES_REREAD_PER_STEP)
        self._loaded.add(file)
        return File(file.tree.display(file.path), data)

    def _remote_folder(self, url: str, named_by: Place) -> tuple[Tree, str]:
        remote = remote_paths.parse_folder(str(url))
        tree = self._open_remote(remote.reference, named_by).tree
        if (folder := tree.resolve("/", remote.path)) is None:
            raise named_by.error("the folder is outside its repository")
        return tree, folder

    def _open_remote(self, reference: Reference, named_by: Place | None) -> Source:
        try:
            return self._builds.open(reference).source
        except UnavailableError as error:
            cause = f"remote bases and files need a download, and {error.cause}"
            raise (named_by.error(cause, UnavailableError) if named_by else error) from None

    def _resolve(self, path: str, named_by: Place | None) -> str:
        if REMOTE.match(path):
            # The address is left out: it may hold a token.
            raise self._error("only an http:// or https:// URL can name a file", named_by)
        found = self._tree.resolve(self.root, path)
        if found is None and self._is_remote:
            raise self._error(f"{_shown(path)} is outside its repository", named_by)
        if found is None:
            cause = f"{_shown(path)} is outside the upload; upload a folder that holds it too"
            raise self._error(cause, named_by)
        return found

    def _error(self, cause: str, named_by: Place | None) -> InputError:
        return named_by.error(cause) if named_by else InputError(cause, self.display("."))


def _shown(path: str) -> str:
    """Inline content or a KEY=VALUE that was taken for a path is not repeated."""
    return path if path and not any(mark in path for mark in ("\n", ": ", "=")) else "the path"
