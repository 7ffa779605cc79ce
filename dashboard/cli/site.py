"""Starts Django for the commands that work on the server's database."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

from dashboard.gc_tuning import collection_paused
from diffs.model.errors import TopoplanError


def open_site(migrate: bool = True) -> None:
    """Afterwards models can be imported, the schema is current and the keys fit the database."""
    start_django()

    from dashboard.core import rotation, schema

    with reported_faults():
        if migrate:
            schema.migrate()
        elif not schema.is_up_to_date():
            raise TopoplanError("the database is not up to date; run `topoplan migrate`")
        rotation.check_keys()
    gc.freeze()  # Spares the interpreter a search of all of Django for cycles as it exits.


def start_django() -> None:
    import django

    os.umask(0o077)
    # Not setdefault: a shell may still point at the settings of another project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    with reported_faults(), collection_paused():
        django.setup()


def prepare_broker() -> None:
    from django.conf import settings

    if not (settings.REDIS_URL or settings.BROKER_FILE.exists()):
        from dashboard.core.jobs import sqlite_broker

        sqlite_broker.create_tables()


@contextmanager
def reported_faults() -> Iterator[None]:
    """Turns what an operator can fix into one line instead of a traceback."""
    from django.core.exceptions import ImproperlyConfigured
    from django.db import Error

    from dashboard.core.errors import ServiceError
    from diffs.model.os_errors import describe_os_error

    try:
        yield
    except OSError as error:
        raise TopoplanError(describe_os_error(error)) from None
    except (ImproperlyConfigured, ServiceError) as error:
        raise TopoplanError(str(error)) from None
    except Error as error:
        cause = " ".join(str(error).split())
        raise TopoplanError(f"the database cannot be used: {cause}") from None
