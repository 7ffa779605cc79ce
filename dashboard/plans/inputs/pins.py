"""Record what each remote source of a plan's desired side came to, for the gate."""

from collections.abc import Iterable, Mapping
from typing import Final, NamedTuple

import orjson

from dashboard.plans.inputs.uploads import seal, unseal
from dashboard.plans.models import Plan, Upload

PINS: Final = "pins"


class Pin(NamedTuple):
    fingerprint: str
    # The source in words, without credentials.
    name: str
    # Whether this server downloaded the source. If not, it has only the submitter's word.
    is_fetched: bool


def keep(plan: Plan, pins: Mapping[str, Pin]) -> None:
    """Call this while holding the plan's job, as every shard does it."""
    data = orjson.dumps({key: tuple(pin) for key, pin in pins.items()})
    plan.uploads.get_or_create(side=PINS, defaults={"sealed": seal([(PINS, data)])})


def pins_by_plan(plans: Iterable[Plan]) -> dict[int, dict[str, Pin]]:
    return {
        upload.plan_id: {key: Pin(*pin) for key, pin in orjson.loads(data).items()}
        for upload in Upload.objects.filter(plan__in=plans, side=PINS)
        for _, data in unseal(upload.sealed)
    }
