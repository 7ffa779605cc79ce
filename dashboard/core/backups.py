"""A backup is a folder: a consistent copy of the database, and the keys that were generated."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.db import connection

from diffs.model.errors import TopoplanError

_FILES = {"sqlite": "topoplan.sqlite3", "postgresql": "topoplan.pgdump"}


def back_up(folder: Path) -> None:
    """Safe while the servers run. The folder appears only once it is complete."""
    if folder.exists():
        raise TopoplanError(f"{folder} already exists")
    draft = folder.with_name(f"{folder.name}.partial")
    draft.mkdir(mode=0o700, parents=True)
    try:
        copy = draft / _FILES[connection.vendor]
        if connection.vendor == "sqlite":
            with connection.cursor() as cursor:
                cursor.execute("VACUUM INTO %s", [str(copy)])
        else:
            _run_postgres_tool("pg_dump", "--format=custom", f"--file={copy}")
        _copy_keys(settings.DATA_DIR, draft)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def restore(folder: Path) -> None:
    """Into an empty database only, so that nothing is ever overwritten."""
    copy = folder / _FILES[connection.vendor]
    if not copy.is_file():
        raise TopoplanError(f"{folder} is not a {connection.display_name} backup: no {copy.name}")
    if connection.introspection.table_names():
        raise TopoplanError("the database is not empty; restore into a new one")
    if connection.vendor == "sqlite":
        _restore_sqlite(copy)
    else:
        options = ("--single-transaction", "--no-owner", "--no-privileges")
        _run_postgres_tool("pg_restore", *options, str(copy.resolve()))
    _copy_keys(folder, settings.DATA_DIR)


def _restore_sqlite(copy: Path) -> None:
    try:
        with closing(sqlite3.connect(f"{copy.resolve().as_uri()}?mode=ro", uri=True)) as source:
            if source.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise TopoplanError(f"{copy} is damaged")
            source.backup(connection.connection)
    except sqlite3.Error as error:
        raise TopoplanError(f"{copy} cannot be restored: {error}") from None


def _copy_keys(source: Path, destination: Path) -> None:
    if (source / "keys").is_dir():
        shutil.copytree(source / "keys", destination / "keys", dirs_exist_ok=True)


def _is_pooled_by_transaction() -> bool:
    """Return whether two connections reach the same server process, as through PgBouncer."""
    with closing(connection.copy()) as other, other.cursor() as one, connection.cursor() as two:
        ask = "SELECT pg_backend_pid()"
        return bool(one.execute(ask).fetchone() == two.execute(ask).fetchone())


def _run_postgres_tool(program: str, *arguments: str) -> None:
    if _is_pooled_by_transaction():
        raise TopoplanError(
            f"{program} would leave its session settings on the pooler's connections and break "
            "other clients; set TOPOPLAN_DATABASE_URL to PostgreSQL itself for this command"
        )
    database = connection.settings_dict
    # Through the environment: other users can read a command line.
    variables = {f"PG{key}": database[key] for key in ("HOST", "PORT", "USER", "PASSWORD")}
    variables |= {f"PG{key.upper()}": value for key, value in database["OPTIONS"].items()}
    environment = os.environ | {name: str(value) for name, value in variables.items() if value}
    command = [program, "--no-password", f"--dbname={database['NAME']}", *arguments]
    try:
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    except FileNotFoundError:
        raise TopoplanError(f"{program} is not installed; it comes with PostgreSQL") from None
    if done.returncode:
        raise TopoplanError(f"{program} failed: {' '.join(done.stderr.split())}")
