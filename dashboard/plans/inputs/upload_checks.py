"""Reads an upload while its sender is still waiting: to refuse it, to size it, or to digest it.

The private functions run in a side process, so that no upload can exhaust the web process.
"""

import re
import threading
from contextlib import suppress
from typing import NamedTuple

from django.conf import settings

from dashboard.core import side_process
from dashboard.core.errors import InvalidError
from dashboard.core.uploads import Files
from dashboard.plans.inputs.chart_values import chart_options
from dashboard.plans.requests import VALUES, Options, PlanRequest
from diffs.inputs.chart_options import ChartOptions
from diffs.load.helm.names import CHART_FILE
from diffs.load.sources import open_upload
from diffs.load.trees import Source, is_dangling
from diffs.model.errors import InputError
from diffs.model.limits import MEGABYTE
from diffs.terraform.plan_file import HCL, HCL_SUFFIXES

# Up to this size, a full build takes a small part of a second.
_ALWAYS_BUILT_BYTES = 256 * 1024
# An upload that takes longer to check is accepted, and its job says what is wrong with it.
_SCREENING_CPU_SECONDS = 4
# The gate cannot give up early, so it has places of its own and never holds up an upload.
SCREENING, _DIGESTING = threading.Semaphore(4), threading.Semaphore(2)
_ANCHOR = re.compile(rb"&(?<![^\s\[{,]&)[\w-]+[\s\[{]")
_ALIAS = re.compile(rb"\*(?<![^\s\[{,]\*)[\w-]+\s*[\n,\]}]")
# At the top of a YAML document, of an item in a List, or anywhere in JSON.
_API_VERSIONS = (b"\napiVersion:", b"\n- apiVersion:", b'"apiVersion"')
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_SQUARE = bytes.maketrans(b"{}", b"[]")


class Extent(NamedTuple):
    unpacked_bytes: int
    # A guess that lets shards start together. If it is too low, the first job adds them.
    likely_units: int
    # A guess at the larger side. If it is too low, the first job moves to the bulk queue.
    likely_objects: int


def screen(request: PlanRequest, ignore_rules: str) -> Extent:
    """Refuse a bad upload. A fault that is not found here fails the plan with the same message."""
    with SCREENING, suppress(side_process.ExhaustedError):
        return side_process.call(_screen, request, ignore_rules, cpu_seconds=_SCREENING_CPU_SECONDS)
    return Extent(settings.LIMITS.max_unpacked_mb * MEGABYTE, 0, 0)


def screen_configuration(request: PlanRequest) -> None:
    with SCREENING:
        side_process.call(_screen_configuration, request.terraform)


def holds_only_configuration(request: PlanRequest) -> bool:
    """Tell whether `desired` is Terraform configuration, with no manifests beside it."""
    with SCREENING, suppress(side_process.ExhaustedError):
        return side_process.call(_is_configuration, request, cpu_seconds=_SCREENING_CPU_SECONDS)
    return False


def digest_upload(files: Files, values: Files, options: Options, key: bytes) -> str:
    with _DIGESTING:
        return side_process.call(_digest, files, values, options, key)


def _screen_configuration(files: Files) -> None:
    from dashboard.workspaces.configuration import root_module

    root_module(open_upload(files, settings.LIMITS))


def _is_configuration(request: PlanRequest) -> bool:
    from dashboard.plans.inputs.building import build_sides, open_sides

    sides = open_sides({"desired": request.desired})
    paths = (path for source in sides["desired"] for path in source.tree.walk("/"))
    if request.options.roots or not any(path.endswith(HCL_SUFFIXES) for path in paths):
        return False
    try:
        build_sides(sides, request.options, ChartOptions())
    except InputError as error:
        return error.cause == HCL
    return False


def _digest(files: Files, values: Files, options: Options, key: bytes) -> str:
    from dashboard.plans.inputs.building import build_sides, open_sides
    from diffs.planning.digests import intent_digest

    charts = chart_options({VALUES: values}, options)
    submission = build_sides(open_sides({"desired": files}), options, charts)["desired"]
    return intent_digest(submission, key, options.namespace or "default")


def _screen(request: PlanRequest, ignore_rules: str) -> Extent:
    from dashboard.plans.inputs.building import build_sides, open_bundles, open_sides, plan_options
    from diffs.inputs.roots.layout import RootChoiceError

    plan_options(request.options, ignore_rules)
    open_bundles(request.sources)
    charts, sides = chart_options(request.uploads, request.options), open_sides(request.uploads)
    contents = {side: _contents(sources) for side, sources in sides.items()}
    size = sum(len(data) for files in contents.values() for data in files)
    suspects = {
        side: sides[side]
        for side, files in contents.items()
        if size <= _ALWAYS_BUILT_BYTES or _may_pass_a_limit(files)
    }
    try:
        # A chart is left to the job: helm may take long, and needs the target's API versions.
        # A repository's files were built when they were packed.
        is_skipped = request.git or any(map(_has_chart, sides.values()))
        build_sides({} if is_skipped else suspects, request.options, charts)
    except RootChoiceError as error:
        raise InvalidError(str(error), field="root", roots=error.roots) from None
    clusters = max(map(_count_clusters, contents.values()), default=0)
    return Extent(size, clusters, max(map(_count_objects, contents.values()), default=0))


def _has_chart(sources: list[Source]) -> bool:
    return any(path.endswith(f"/{CHART_FILE}") for one in sources for path in one.tree.walk("/"))


def _count_clusters(files: list[bytes]) -> int:
    return sum(data.count(b" topology:") + data.count(b'"topology"') for data in files)


def _count_objects(files: list[bytes]) -> int:
    return sum(data.count(key) for data in files for key in _API_VERSIONS)


def _contents(sources: list[Source]) -> list[bytes]:
    trees = (source.tree for source in sources)
    return [tree.peek(p) for tree in trees for p in tree.walk("/") if not is_dangling(tree, p)]


def _may_pass_a_limit(files: list[bytes]) -> bool:
    """A quick guess. A false alarm costs only the time of one build."""
    limits = settings.LIMITS
    return sum(data.count(b"kind") for data in files) > limits.max_objects or any(
        b"\0" in data[:4]  # UTF-16, which these patterns cannot read.
        or (_ANCHOR.search(data) and _ALIAS.search(data))
        or _may_nest(data, limits.max_depth // 2)
        for data in files
    )


def _may_nest(data: bytes, depth: int) -> bool:
    if b" " * depth in data or b"- " * depth in data:
        return True
    brackets = data.translate(_SQUARE, _NOT_BRACKETS)
    for _ in range(depth):
        inner_removed = brackets.replace(b"[]", b"")
        if len(inner_removed) == len(brackets):
            return b"[" * depth in brackets
        brackets = inner_removed
    return True
