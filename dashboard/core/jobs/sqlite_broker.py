"""What kombu's SQLite transport leaves to its user."""

import os
import sqlite3
from contextlib import closing

from django.conf import settings
from kombu.transport.sqlalchemy import Channel, Transport

from dashboard.celery import app
from dashboard.core.jobs.broker import QUEUES

# It cannot be set as a transport option, and the default of a second is felt on every upload.
Transport.polling_interval = 0.05
os.register_at_fork(after_in_child=Channel._engines.clear)


def create_tables() -> None:
    """Processes that start together would race to do it."""
    with app.connection_for_write() as connection:
        for queue in QUEUES:
            connection.default_channel.queue_declare(queue)


def purge() -> None:
    """The transport only hides the messages that it has delivered."""
    with closing(sqlite3.connect(settings.BROKER_FILE, timeout=10)) as database, database:
        database.execute("DELETE FROM kombu_message WHERE NOT visible")
