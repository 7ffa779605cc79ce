"""Downloads a plan's remote sources once, and stores them for its shards and applies."""

from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings

from dashboard.plans.inputs import pins
from dashboard.plans.inputs.building import open_bundles
from dashboard.plans.inputs.planner_inputs import stored_inputs
from dashboard.plans.inputs.uploads import seal, stored_upload
from dashboard.plans.models import Plan, PlanJob
from dashboard.plans.requests import FETCHED, SOURCES
from diffs.load.references import Reference
from diffs.planning.request import PlanInputs, PlanOptions
from diffs.remote.bundle import pack_bundle
from diffs.remote.usage import Asked, opened, pins_of


def pinned_inputs(job: PlanJob, plan: Plan) -> tuple[PlanInputs, PlanOptions]:
    """Build the plan's inputs from stored sources, which are downloaded first if need be."""
    may_fetch = settings.FETCH_HOSTS and not plan.uploads.filter(side=FETCHED).exists()
    inputs, options = (may_fetch and _fetch(job, plan)) or stored_inputs(plan)
    if found := pins_of(asked := inputs.desired.remote):
        fetched = _not_sent(plan, asked)
        named = {
            one.key: pins.Pin(found[one.key], str(one), one in fetched) for one in opened(asked)
        }
        with job.holding():
            pins.keep(plan, named)
    return inputs, options


def _fetch(job: PlanJob, plan: Plan) -> tuple[PlanInputs, PlanOptions] | None:
    """Build with downloads and store them. Give the inputs only if no download was needed.

    Shards that start together may each download. The first to store decides for all of them.
    """
    from diffs.remote.cache import Cache  # Slow to import.
    from diffs.remote.fetchers import ServerFetcher

    # No cache outlives the job, so an erased plan leaves nothing behind.
    with TemporaryDirectory(prefix="topoplan-fetch-") as folder:
        cache = Cache(Path(folder), settings.LIMITS)
        fetcher = ServerFetcher(cache, settings.LIMITS, settings.FETCH_HOSTS, job.time_limit / 2)
        inputs, options = stored_inputs(plan, fetcher)
        sides = filter(None, (inputs.desired, inputs.base, inputs.current))
        asked = {one: found for side in sides for one, found in side.remote.items()}
        bundle = pack_bundle([{one: asked[one] for one in _not_sent(plan, asked)}])
    if bundle is None:
        return inputs, options
    sealed = seal([(FETCHED, bundle)])
    with job.holding():
        plan.uploads.get_or_create(side=FETCHED, defaults={"sealed": sealed})
    return None


def _not_sent(plan: Plan, asked: Asked) -> set[Reference]:
    sent = open_bundles(stored_upload(plan, SOURCES)) if asked else []
    return {one for one in asked if not any(bundle.holds(one) for bundle in sent)}
