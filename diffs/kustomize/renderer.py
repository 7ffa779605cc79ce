"""Offer Kustomize to the builder."""

from collections.abc import Sequence

from diffs.kustomize import KUSTOMIZATION_FILES
from diffs.kustomize.roots import find_bases, find_reach, find_roots
from diffs.load.renderer import BuildRequest, Builds, Built, Reach
from diffs.load.trees import Tree


class Kustomize:
    """`settings` are kustomization fields, laid over the folder's own.

    With `resources`, the folder needs no kustomization file. `loadRestrictions: none` lets a
    kustomization load files from outside its folder.
    """

    name = "kustomize"
    marker_files: tuple[str, ...] = KUSTOMIZATION_FILES

    def accepts(self, tree: Tree, folder: str) -> bool:
        return True

    def roots(self, tree: Tree, folders: Sequence[str]) -> list[str]:
        return find_roots(tree, folders)

    def bases(self, tree: Tree, folder: str) -> list[str]:
        return find_bases(tree, folder)

    def reach(self, request: BuildRequest, builds: Builds) -> Reach:
        return find_reach(request.source.tree, request.source.path, request.settings, builds)

    def may_also_read(self, path: str, builds: Builds) -> str | None:
        return None

    def render(self, request: BuildRequest, builds: Builds) -> Built:
        from diffs.kustomize.build import build  # Slow to import.

        return build(request, builds)
