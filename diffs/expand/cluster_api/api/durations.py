"""Converts between Go durations such as `5m` and the whole seconds that v1beta2 uses."""

import re

from diffs.model.values import Json

_PART = re.compile(r"(\d{1,12}(?:\.\d{0,9})?)(ns|us|µs|ms|s|m|h)", re.ASCII)
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}


def to_seconds(duration: Json) -> Json:
    """Convert a Go duration to seconds. Return any other value unchanged."""
    if duration == "0":
        return 0
    if not isinstance(duration, str) or not duration or _PART.sub("", duration):
        return duration
    return int(sum(float(amount) * _SECONDS[unit] for amount, unit in _PART.findall(duration)))


def to_duration(seconds: Json) -> Json:
    if type(seconds) is not int or seconds < 0:
        return seconds
    hours, minutes = divmod(seconds // 60, 60)
    return (
        (f"{hours}h" if hours else "")
        + (f"{minutes}m" if seconds >= 60 else "")
        + f"{seconds % 60}s"
    )
