"""Add to a chart the dependencies that come from a chart repository or a registry."""

from dataclasses import replace

from diffs.helm.chart import Chart, Dependency, find_chart
from diffs.load.references import Reference
from diffs.load.renderer import Builds
from diffs.model.errors import InputError, UnavailableError


def with_dependencies(chart: Chart, builds: Builds) -> Chart:
    """Copy the chart, since other releases share it."""
    subcharts = [with_dependencies(subchart, builds) for subchart in chart.subcharts]
    subcharts += (_open(dependency, chart, builds) for dependency in chart.missing)
    return replace(chart, subcharts=subcharts, missing=[])


def _open(dependency: Dependency, chart: Chart, builds: Builds) -> Chart:
    name, version, url = dependency
    absent = "is not in charts/, where `helm dependency build` puts it"
    cause = f"the dependency {name} {version} {absent}"
    # Any other repository is a missing folder, or a name in someone's helm configuration.
    if url.startswith(("http://", "https://", "oci://")):
        try:
            source = builds.open(Reference.chart(url, name, version)).source
        except UnavailableError as error:
            cause = f"a dependency {absent}, and {error.cause}"
        else:
            if isinstance(found := find_chart(source, builds.limits).result, InputError):
                raise UnavailableError(f"{name} {version} cannot be read: {found}", chart.shown)
            return found
    raise UnavailableError(cause, chart.shown)
