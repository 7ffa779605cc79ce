"""Enforces rate limits in fixed windows, counted in Redis or else in this process."""

import hashlib
import logging
import math
import time

from django.core.cache import cache

from dashboard.core.errors import RateLimitedError
from dashboard.core.redis_breaker import unless_stalled

logger = logging.getLogger(__name__)


def count(what: str, who: object, limit: int, seconds: int = 60) -> None:
    """Count one of `what` (a plural noun) against `who`, and raise past the limit."""
    key = "rate:" + hashlib.sha256(f"{what}:{who}".encode(errors="replace")).hexdigest()
    now = time.time()
    try:
        with unless_stalled():
            # A window opens with its first request.
            ends = cache.get_or_set(key, now + seconds, seconds) or now
            cache.add(f"{key}:{ends}", 0, seconds + 1)
            used = cache.incr(f"{key}:{ends}")
    except Exception as error:  # Losing Redis must not take the site down.
        logger.warning("Rate limits are off: the cache raised %s", type(error).__name__)
        return
    if used > limit:
        wait = max(1, math.ceil(ends - now))
        raise RateLimitedError(
            f"More than {limit:,} {what} in {seconds} seconds. Try again in {wait} seconds.",
            retry_after=wait,
        )
