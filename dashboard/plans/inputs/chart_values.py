"""Opens the uploads that hold a chart's values."""

from collections.abc import Mapping

from dashboard.core.uploads import Files
from dashboard.plans.requests import BASE_VALUES, VALUES, Options
from diffs.inputs.chart_options import ChartOptions, GivenValues
from diffs.load.archives.recognition import safe_name
from diffs.load.trees import MemoryTree, Source


def chart_options(uploads: Mapping[str, Files], options: Options) -> ChartOptions:
    return ChartOptions(
        _given(uploads.get(VALUES, [])),
        _given(uploads[BASE_VALUES]) if BASE_VALUES in uploads else None,
        options.release,
        options.kube_version,
        tuple(options.api_versions),
    )


def _given(upload: Files) -> GivenValues:
    """Give each file a tree of its own, since their order counts and two may share a name."""
    files = [(safe_name(name), data) for name, data in upload if name]
    return GivenValues(
        tuple(Source(MemoryTree({name: data}), f"/{name}") for name, data in files),
        tuple(data.decode() for name, data in upload if not name),
    )
