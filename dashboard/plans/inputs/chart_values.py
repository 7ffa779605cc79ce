"""Opens the uploads that hold a chart's values."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import replace

from django.conf import settings

from dashboard.core.uploads import Files
from dashboard.plans.requests import BASE_VALUES, NO_VALUES, VALUES, Options, PlanRequest
from diffs.inputs.chart_options import ChartOptions, GivenValues
from diffs.load.archives import safe_name
from diffs.load.sources import open_upload
from diffs.load.trees import MemoryTree, Source


def chart_options(uploads: Mapping[str, Files], options: Options) -> ChartOptions:
    return ChartOptions(
        _given(uploads.get(VALUES, [])),
        _given(uploads[BASE_VALUES]) if BASE_VALUES in uploads else None,
        options.release,
        options.kube_version,
        tuple(options.api_versions),
    )


def with_base_values(request: PlanRequest) -> PlanRequest:
    """Complete the old side as `topoplan plan` does: what it does not name is as on the new one."""
    if not request.desired:
        return request
    base = request.base or (request.desired if request.base_values else [])
    has_files = any(name for name, _ in request.base_values)
    if not base or has_files or not (request.values or request.base_values):
        return replace(request, base=base)
    sets = request.base_values or [item for item in request.values if not item[0]]
    files = list(_as_in_base([file for file in request.values if file[0]], request.desired, base))
    return replace(request, base=base, base_values=(files or NO_VALUES) + sets)


def _as_in_base(values: Files, desired: Files, base: Files) -> Iterator[tuple[str, bytes]]:
    """Yield the old version's own copy of a values file that is part of the new version."""
    new, old = (_contents(upload) if values else {} for upload in (desired, base))
    for name, data in values:
        copies = [path for path, content in new.items() if content == data]
        namesakes = [path for path in copies if path.endswith(f"/{posixpath.basename(name)}")]
        if not (path := next(iter(namesakes or (copies if data.strip() else ())), None)):
            yield name, data
            continue
        # Either upload may have a top folder of its own.
        twins = [other for other in old if not _spellings(path).isdisjoint(_spellings(other))]
        yield from [(name, old[path if path in old else twin]) for twin in twins[:1]]


def _contents(upload: Files) -> dict[str, bytes]:
    tree = open_upload(upload, settings.LIMITS)[0].tree
    return {path: tree.peek(path) for path in tree.walk("/")}


def _spellings(path: str) -> set[str]:
    return {path[1:], path.split("/", 2)[-1]}


def _given(upload: Files) -> GivenValues:
    """Give each file a tree of its own, since their order counts and two may share a name."""
    files = [(safe_name(name), data) for name, data in upload if name]
    return GivenValues(
        tuple(Source(MemoryTree({name: data}), f"/{name}") for name, data in files),
        tuple(data.decode() for name, data in upload if not name),
    )
