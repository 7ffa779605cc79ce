"""Offer Helm charts to the builder."""

import posixpath
from collections.abc import Sequence
from typing import Final

from diffs.load.helm.names import CHART_FILE, HELM, is_test_fixture
from diffs.load.renderer import BuildRequest, Builds, Built, Reach
from diffs.load.text import peek_text
from diffs.load.trees import Tree, is_within
from diffs.model.errors import InputError
from diffs.model.lazy_regex import lazy

_LIBRARY: Final = lazy(r"""(?m)^type:\s*["']?library\b""")
_DEPENDENCIES: Final = lazy(r"""dependencies["']?\s*:""")
_LOCAL_DEPENDENCY: Final = lazy(r"""(?m)^[^#\n]*repository["']?:\s*["']?file://([^\s"',}]+)""")


class Helm:
    """`settings` are the fields of diffs.load.helm.settings.HelmSettings."""

    name = HELM
    marker_files: tuple[str, ...] = (CHART_FILE,)

    def accepts(self, tree: Tree, folder: str) -> bool:
        """A Chart.yaml beside plain manifests, with nothing to render, makes no chart."""
        has = (posixpath.join(folder, name) for name in ("templates", "charts", "crds"))
        return (
            any(map(tree.is_folder, has))
            or tree.is_file(posixpath.join(folder, "requirements.yaml"))
            or bool(_DEPENDENCIES.search(_chart_text(tree, folder)))
        )

    def roots(self, tree: Tree, folders: Sequence[str]) -> list[str]:
        """Leave out libraries, and the charts that others hold or depend on."""
        texts = {folder: _chart_text(tree, folder) for folder in folders}
        used = {
            tree.resolve(folder, path)
            for folder, text in texts.items()
            for path in _LOCAL_DEPENDENCY.findall(text)
        }
        return [
            folder
            for folder, text in texts.items()
            if folder not in used
            and not _LIBRARY.search(text)
            and not any(other != folder and is_within(folder, other) for other in folders)
        ]

    def bases(self, tree: Tree, folder: str) -> list[str]:
        return []

    def reach(self, request: BuildRequest, builds: Builds) -> Reach:
        """List the files in the chart's tree. A caller adds values files from any other tree."""
        from diffs.helm.chart import find_chart
        from diffs.load.helm.settings import HelmSettings, SetFile, ValuesFile

        settings, tree = HelmSettings(**request.settings), request.source.tree
        layers = (*settings.values, *(settings.chart_values or ()))
        files = (layer.file for layer in layers if isinstance(layer, ValuesFile | SetFile))
        own = find_chart(request.source, builds.limits).reach
        return Reach(own | {file.path for file in files if file.tree is tree}, False)

    def may_also_read(self, path: str, builds: Builds) -> str | None:
        is_values = "values" in path.lower() and path.endswith((".yaml", ".yml"))
        return "name it with --values" if is_values and not is_test_fixture(path) else None

    def render(self, request: BuildRequest, builds: Builds) -> Built:
        # These are slow to import.
        from diffs.helm.chart import find_chart
        from diffs.helm.dependencies import with_dependencies
        from diffs.helm.edits import ComparableRelease
        from diffs.helm.program import find_helm
        from diffs.helm.release import Release
        from diffs.load.helm.settings import HelmSettings

        tree, found = request.source.tree, find_chart(request.source, builds.limits)
        if isinstance(chart := found.result, InputError):
            raise type(chart)(chart.cause, chart.file, chart.line)
        find_helm(chart)
        chart = with_dependencies(chart, builds)
        for path in filter(tree.is_file, found.consulted):
            tree.read(path)
        release = Release(chart, HelmSettings(**request.settings), builds)
        rendering = ComparableRelease(release)
        for resource in release.built.resources:
            resource.rendering = rendering
        return release.built


def _chart_text(tree: Tree, folder: str) -> str:
    return peek_text(tree.peek(posixpath.join(folder, CHART_FILE)))
