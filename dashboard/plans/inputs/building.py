"""Builds uploads into objects. This needs no database, so a side process can do it."""

from collections.abc import Mapping, Sequence

from django.conf import settings

from dashboard.core.uploads import Files
from dashboard.plans.requests import SIDES, Options
from diffs.assess.ignore import parse_rules
from diffs.inputs.builder import Builder
from diffs.inputs.chart_options import ChartOptions
from diffs.inputs.options import BuildOptions
from diffs.inputs.submission import Submission
from diffs.load.sources import open_upload
from diffs.load.trees import Source
from diffs.model.baseline import Baseline
from diffs.planning.request import PlanOptions
from diffs.remote.bundle import Bundle
from diffs.remote.content import Provider


def plan_options(options: Options, ignore_rules: str) -> PlanOptions:
    return PlanOptions(
        namespace=options.namespace or "default",
        strategy=options.strategy,
        field_manager=options.field_manager or None,
        force_conflicts=options.force_conflicts,
        applier=options.applier,
        ignore=parse_rules(ignore_rules, "ignore rules") if ignore_rules else (),
    )


def open_sides(uploads: Mapping[str, Files]) -> dict[str, list[Source]]:
    return {side: open_upload(uploads[side], settings.LIMITS) for side in SIDES if side in uploads}


def open_bundles(files: Files) -> list[Bundle]:
    return [Bundle(data, settings.LIMITS) for _, data in files]


def build_sides(
    sides: Mapping[str, list[Source]],
    options: Options,
    charts: ChartOptions,
    cluster: Baseline | None = None,
    remote: Sequence[Provider] = (),
) -> dict[str, Submission]:
    chosen = BuildOptions(
        roots=tuple(options.roots),
        base_roots=tuple(options.base_roots),
        current_roots=tuple(options.current_roots),
        all_roots=options.all_roots,
        follow=not options.no_follow,
        repo_urls=tuple(options.repo_urls),
        namespace=options.namespace or "default",
        sources=tuple(remote),
        charts=charts,
        stored=cluster,
        limits=settings.LIMITS,
    )
    return Builder(settings.LIMITS).build_all(sides, chosen)
