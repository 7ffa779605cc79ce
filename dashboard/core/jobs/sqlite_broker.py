"""Adds cheap polling, table creation and cleanup to kombu's SQLite transport."""

import os
import sqlite3
import time
from contextlib import closing, suppress
from queue import Empty
from typing import Any

from django.conf import settings
from kombu import Queue
from kombu.transport.sqlalchemy import Channel, Transport

from dashboard.celery import app
from dashboard.core.jobs.queues import all_queues

_query = Channel._get
_TRUSTED_SECONDS = 1
_CLOCK_TICK_NS = 50_000_000
# By queue: the file's modification time when the queue was found empty, and until when that holds.
_found_empty: dict[str, tuple[int, float]] = {}


def _query_if_written(self: Channel, queue: str) -> Any:
    """Skip the query if the file is unchanged. Querying at every poll costs 3% of a core."""
    written = 0
    with suppress(OSError):
        written = settings.BROKER_FILE.stat().st_mtime_ns
    seen, trusted_until = _found_empty.get(queue, (None, 0))
    if written == seen and time.monotonic() < trusted_until:
        raise Empty
    try:
        return _query(self, queue)
    except Empty:
        if time.time_ns() - written > _CLOCK_TICK_NS:  # A second write could get the same time.
            _found_empty[queue] = written, time.monotonic() + _TRUSTED_SECONDS
        raise


Channel._get = _query_if_written  # type: ignore[method-assign]
# No transport option sets the interval, and the default would delay each plan by up to a second.
Transport.polling_interval = 0.05
os.register_at_fork(after_in_child=Channel._engines.clear)


def create_tables() -> None:
    """Create the broker's tables up front, since processes that start together would race."""
    Channel._engines.clear()  # kombu creates the tables once for each engine.
    with app.connection_for_write() as connection:
        for queue in all_queues():
            Queue(queue).declare(channel=connection.default_channel)


def tidy() -> None:
    """Delete delivered messages, which the transport only hides, and replace a lost file."""
    with closing(sqlite3.connect(settings.BROKER_FILE, timeout=10)) as database, database:
        if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'kombu_message'").fetchone():
            database.execute("DELETE FROM kombu_message WHERE NOT visible")
            return
    create_tables()
