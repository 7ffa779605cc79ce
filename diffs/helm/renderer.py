"""Offer Helm charts to the builder."""

import posixpath
from collections.abc import Sequence

from diffs.load.renderer import BuildRequest, Builds, Built, Reach
from diffs.load.text import peek_text
from diffs.load.trees import Tree, is_prose, is_within
from diffs.model.errors import UnavailableError


class Helm:
    name = "helm"
    marker_files: tuple[str, ...] = ("Chart.yaml",)

    def accepts(self, tree: Tree, folder: str) -> bool:
        """A Chart.yaml beside plain manifests, with nothing to render, makes no chart."""
        has = (posixpath.join(folder, name) for name in ("templates", "charts", "crds"))
        return (
            any(map(tree.is_folder, has))
            or tree.is_file(posixpath.join(folder, "requirements.yaml"))
            or "dependencies:" in peek_text(tree.peek(posixpath.join(folder, "Chart.yaml")))
        )

    def roots(self, tree: Tree, folders: Sequence[str]) -> list[str]:
        return [f for f in folders if not any(o != f and is_within(f, o) for o in folders)]

    def bases(self, tree: Tree, folder: str) -> list[str]:
        return []

    def reach(self, request: BuildRequest, builds: Builds) -> Reach:
        files = request.source.tree.walk(request.source.path)
        return Reach(frozenset(file for file in files if not is_prose(file)), False)

    def may_also_read(self, path: str, builds: Builds) -> str | None:
        is_values = "values" in path.lower() and path.endswith((".yaml", ".yml"))
        is_for_tests = not {"ci", "test", "tests"}.isdisjoint(path.split("/"))
        return "name the chart with --root" if is_values and not is_for_tests else None

    def render(self, request: BuildRequest, builds: Builds) -> Built:
        cause = "charts are not rendered; plan the output of `helm template` instead"
        raise UnavailableError(cause, request.source.tree.display(request.source.path))
