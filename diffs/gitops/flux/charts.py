"""Find a HelmRelease's chart: in a repository, a registry, Git or a generated artifact."""

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from diffs.gitops.flux.kinds import SOURCES
from diffs.gitops.flux.reading import Reading, address_in
from diffs.gitops.flux.sources import Artifact, Sources, known
from diffs.gitops.flux.trees import ArtifactTree, inside
from diffs.load.excerpt import Excerpt
from diffs.load.helm.settings import HelmSettings, ValuesFile, chart_folder, chart_name_and_version
from diffs.load.references import Reference
from diffs.load.renderer import Builds, Reach
from diffs.load.trees import Source, Tree
from diffs.model.errors import UnavailableError
from diffs.model.values import Json


@dataclass(frozen=True)
class Package:
    """A chart as source-controller hands it over."""

    source: Source
    # The files that replace its values.yaml.
    values: Sequence[ValuesFile] | None = None
    # What Flux appends to the chart's version.
    revision: str = ""

    def name_and_version(self, builds: Builds) -> tuple[str, str]:
        return chart_name_and_version(self.source, builds.limits)

    def reach(self, builds: Builds) -> Reach:
        return builds.reach(HelmSettings(chart_values=self.values).request(self.source))

    def content(self, builds: Builds) -> list[bytes]:
        tree = self.source.tree
        return list(map(tree.fingerprint, filter(tree.is_file, sorted(self.reach(builds).files))))


@dataclass(frozen=True)
class ChartSource:
    open: Callable[[], Package]
    # Such as "podinfo 6.5.0". It is known without the chart.
    label: str
    # What decides the chart: the source, and what the HelmRelease asks of it.
    identity: str
    spec: Json = None
    # The chart's name, if it is known without the chart.
    name: str = ""
    reach: Reach = field(default_factory=lambda: Reach(is_self_contained=False))
    # Whether Flux packages the chart anew only when its name or version changes.
    goes_by_version: bool = False
    artifact: Artifact | None = None


def find_chart(reading: Reading) -> ChartSource:
    """If the source is not to be had, still give what the HelmRelease says of its chart."""
    try:
        return _find(reading)
    except UnavailableError as error:
        cause, chart = error.cause, reading.spec["chart"]["spec"]

    def fail() -> Package:
        raise UnavailableError(cause)

    asked = (chart["chart"].value, chart["version"].value, reading.spec["chartRef"]["name"].value)
    sources = [one.body.get("spec") for one in reading.needs if one.group.startswith("source.")]
    spec = [chart["sourceRef"].value, *asked, _file_names(chart)]
    return ChartSource(fail, " ".join(filter(None, asked)), str([cause, sources]), spec)


def _find(reading: Reading) -> ChartSource:
    sources, chart, namespace = Sources(reading), reading.spec["chart"]["spec"], reading.namespace
    if reading.spec["chartRef"].value:
        address = address_in(reading.spec["chartRef"], SOURCES, namespace)
        if address.kind != "HelmChart":
            artifact = sources.artifact(address, ())
            if artifact.reference:
                return _published(reading.builds, artifact.reference, chart, artifact)
            return _in_artifact(reading.builds, artifact, chart, False)
        chart, namespace = sources.spec_of(address), str(address.namespace)
    elif not chart["chart"].value:
        raise reading.spec.error("a HelmRelease needs spec.chart.spec.chart or spec.chartRef")
    address = address_in(chart["sourceRef"], SOURCES, namespace)
    if address.kind == "HelmRepository":
        return _published(reading.builds, sources.chart_reference(chart, address), chart, None)
    artifact = sources.artifact(address, [chart["chart"].value or ""])
    by_version = chart["reconcileStrategy"].value != "Revision"
    return _in_artifact(reading.builds, artifact, chart, by_version)


def _published(
    builds: Builds, reference: Reference, chart: Excerpt, artifact: Artifact | None
) -> ChartSource:
    def open_package() -> Package:
        opened = builds.open(known(reference))
        folder = chart_folder(opened.source, builds.limits)
        has_digest = reference.kind == "artifact" and not opened.is_stand_in
        revision = opened.digest.rpartition(":")[2][:12] if has_digest else ""
        return Package(folder, _values_files(folder.tree, folder.path, chart, True), revision)

    name = reference.name or posixpath.basename(reference.public_url)
    label, identity = f"{name} {reference.requested}", str(vars(reference))
    return ChartSource(
        open_package, label, identity, _file_names(chart), reference.name, artifact=artifact
    )


def _in_artifact(
    builds: Builds, artifact: Artifact, chart: Excerpt, by_version: bool
) -> ChartSource:
    path = inside("/", chart["chart"].value or "")

    def package(tree: ArtifactTree, must_exist: bool) -> Package:
        source = Source(tree, inside(tree.top, path))
        if must_exist and not (tree.is_folder(source.path) or tree.is_file(source.path)):
            raise chart["chart"].error(f"the source has no chart at .{path}")
        return Package(source, _values_files(tree, tree.top, chart, must_exist))

    reach, is_local = artifact.reach(path, lambda tree: package(tree, False).reach(builds))

    def open_package() -> Package:
        return package(
            artifact.local_files if is_local and artifact.local_files else artifact.open(), True
        )

    label = f".{path}" + (f" at {artifact.reference.requested}" if artifact.reference else "")
    spec = [path, _file_names(chart), chart["sourceRef"].value, chart["version"].value, by_version]
    return ChartSource(
        open_package, label, artifact.identity, spec, "", reach, by_version, artifact
    )


def _file_names(chart: Excerpt) -> list[str]:
    older = ["values.yaml", chart["valuesFile"].value] if chart["valuesFile"].value else []
    return [*older, *(chart["valuesFiles"].value or ())]


def _values_files(
    tree: Tree, top: str, chart: Excerpt, must_exist: bool
) -> list[ValuesFile] | None:
    files = []
    for name in _file_names(chart):
        if tree.is_file(path := inside(top, name)):
            files.append(ValuesFile(Source(tree, path)))
        elif must_exist and chart["ignoreMissingValuesFiles"].value is not True:
            raise chart["valuesFiles"].error(f"the values file {name} does not exist")
    return files or None
