"""What kombu's SQLite transport leaves to its user."""

import os
import sqlite3
from contextlib import closing

from django.conf import settings
from kombu import Queue
from kombu.transport.sqlalchemy import Channel, Transport

from dashboard.celery import app
from dashboard.core.jobs.broker import QUEUES, TERRAFORM_QUEUE

# It cannot be set as a transport option, and the default of a second is felt on every upload.
Transport.polling_interval = 0.1
os.register_at_fork(after_in_child=Channel._engines.clear)


def create_tables() -> None:
    """Processes that start together would race to do it."""
    Channel._engines.clear()  # kombu creates the tables once for each engine.
    with app.connection_for_write() as connection:
        for queue in (*QUEUES, TERRAFORM_QUEUE):
            Queue(queue).declare(channel=connection.default_channel)


def tidy() -> None:
    """Delete delivered messages, which the transport only hides, and replace a lost file."""
    with closing(sqlite3.connect(settings.BROKER_FILE, timeout=10)) as database, database:
        if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'kombu_message'").fetchone():
            database.execute("DELETE FROM kombu_message WHERE NOT visible")
            return
    create_tables()
