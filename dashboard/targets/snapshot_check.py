"""Checks an uploaded snapshot. This runs in a side process, which has no database."""

from django.conf import settings

from diffs.load.sources import open_upload


def holds_objects(snapshot: tuple[str, bytes]) -> bool:
    from diffs.inputs.builder import build  # Loads the engine.

    return bool(build(open_upload([snapshot], settings.LIMITS), limits=settings.LIMITS).resources)
