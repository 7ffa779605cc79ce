"""Define the limits on input, and on programs and downloads."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields

from diffs.model.errors import TopoplanError

MEGABYTE = 1024 * 1024


@dataclass(frozen=True, slots=True)
class Limits:
    """Each field is also an environment variable: `max_files` is TOPOPLAN_MAX_FILES."""

    max_upload_mb: int = 100
    max_unpacked_mb: int = 500
    max_files: int = 20_000
    max_objects: int = 200_000
    max_depth: int = 200
    # For one run of a program such as helm.
    max_render_seconds: int = 60
    max_render_mb: int = 1024
    # For one call of a Crossplane function over gRPC.
    max_function_seconds: int = 20
    # For one download of a remote source.
    max_fetch_seconds: int = 120
    max_fetch_mb: int = 250

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> "Limits":
        values = {}
        for limit in fields(cls):
            variable = f"TOPOPLAN_{limit.name.upper()}"
            if text := environment.get(variable):
                if not text.isdecimal() or int(text) < 1:
                    raise TopoplanError(f"{variable} must be a positive whole number, not {text!r}")
                values[limit.name] = int(text)
        return cls(**values)


DEFAULT_LIMITS = Limits()
