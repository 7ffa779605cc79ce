"""Finds the plans of an input whose remote sources are still what they were.

The gate downloads nothing. It goes by what the caller says that each source is now, and otherwise
by what this server last downloaded for a plan of the same files.
"""

from collections.abc import Mapping

import orjson

from dashboard.core.errors import InvalidError, NotFoundError
from dashboard.core.uploads import Files
from dashboard.plans.inputs.pins import pins_by_plan
from dashboard.plans.models import Plan


def read_pins(files: Files) -> dict[str, str]:
    """Read the `pins` that `topoplan gate` sends: a JSON map from source to content hash."""
    try:
        return {key: pin + "" for _, data in files for key, pin in orjson.loads(data).items()}
    except (ValueError, AttributeError, TypeError):
        raise InvalidError("`pins` is not what `topoplan gate` sends.", field="pins") from None


def with_same_sources(plans: list[Plan], digest: str, given: Mapping[str, str]) -> list[Plan]:
    """Narrow down plans of the same files, newest first. `digest` is that of the files alone."""
    stored = pins_by_plan(plans)
    oldest_first = (pair for plan in reversed(plans) for pair in stored.get(plan.pk, {}).items())
    now = {key: pin.fingerprint for key, pin in oldest_first if pin.is_fetched} | dict(given)
    kept, refusals = [], []
    for plan in plans:
        pins = stored.get(plan.pk, {})
        if other := [key for key, pin in pins.items() if now.get(key) != pin.fingerprint]:
            how = (
                "has other content now. Submit the change again"
                if other[0] in now
                else "was sent with it. Give the gate the same --fetch or --source"
            )
            refusals.append(f"The {pins[other[0]].name} of plan {plan.pk} {how}.")
        elif pins or plan.intent_digest == digest:  # An erased plan has lost its pins.
            kept.append(plan)
    if refusals and not kept:
        raise NotFoundError(refusals[0], review_state=None)
    return kept
