"""Migrates the database, safely even when several processes start at once."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

# Not the number that 0.2.0 used: a connection pooler may still hold that lock for it.
_ADVISORY_LOCK = 0x746F706F02
_RETRY_SECONDS = 0.2


def is_up_to_date() -> bool:
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def migrate() -> None:
    with _migration_lock():
        if connection.vendor == "sqlite" and not connection.introspection.table_names():
            _create_tables()
        elif not is_up_to_date():
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def _create_tables() -> None:
    """Create a new site's tables from the models, and record every migration as applied.

    Running the migrations takes ten times as long, as SQLite copies a table to add a column.
    """
    executor = MigrationExecutor(connection)
    with connection.schema_editor() as editor:  # One transaction, so a crash leaves no tables.
        editor.create_model(executor.recorder.migration_qs.model)
        for model in apps.get_models():
            editor.create_model(model)
        for app, name in executor.loader.graph.nodes:
            executor.recorder.record_applied(app, name)


def _migration_lock() -> AbstractContextManager[None]:
    return _file_lock() if connection.vendor == "sqlite" else _advisory_lock()


@contextmanager
def _file_lock() -> Iterator[None]:
    with (settings.DATA_DIR / "migrate.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def _advisory_lock() -> Iterator[None]:
    """Hold a lock in a transaction on a second connection, while the first one migrates.

    PgBouncer in transaction mode would leave a session's lock behind on a pooled connection.
    Waiting processes poll, because blocking would take the connections that the migration needs.
    """
    with closing(connection.copy()) as holder, holder.cursor() as cursor:
        while True:
            cursor.execute("BEGIN")
            cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [_ADVISORY_LOCK])
            if cursor.fetchone()[0]:
                break
            cursor.execute("ROLLBACK")
            time.sleep(_RETRY_SECONDS)
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield
        cursor.execute("ROLLBACK")
