"""A new SQLite site gets its tables from the models, without running the migrations."""

import sqlite3
import subprocess
import sys
from contextlib import closing

from tests.support.needs import REPOSITORY
from tests.support.server import Server

# Django fills these after migrating, and topoplan reads neither.
UNUSED = {"auth_permission", "django_content_type"}
COLUMNS = 'SELECT name, type, "notnull", dflt_value, pk FROM pragma_table_info(?)'
FOREIGN_KEYS = 'SELECT "table", "from", "to" FROM pragma_foreign_key_list(?)'
INDEXES = """SELECT iif(origin = 'c', i.name, origin), "unique", partial, seqno, c.name
    FROM pragma_index_list(?) AS i, pragma_index_info(i.name) AS c"""
CHECKS = "SELECT length(sql) - length(replace(sql, 'CHECK', '')) FROM sqlite_master WHERE name = ?"
TRIGGERS = "SELECT sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ?"


def contents(site):
    with closing(sqlite3.connect(site.data_dir / "topoplan.sqlite3")) as database:
        ask = database.execute
        found = {"applied": sorted(ask("SELECT app, name FROM django_migrations"))}
        for (table,) in ask("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            queries = (COLUMNS, FOREIGN_KEYS, INDEXES, CHECKS, TRIGGERS)
            found[table] = [sorted(ask(query, [table]), key=str) for query in queries]
            if table not in UNUSED and table != "sqlite_sequence":
                found[table] += ask(f'SELECT count(*) FROM "{table}"').fetchone()
        return found


def test_a_new_site_has_the_tables_and_rows_that_the_migrations_give(tmp_path):
    created, migrated = (Server(tmp_path / n, DATABASE_URL="", REDIS_URL="") for n in "ab")
    assert created.run("migrate").returncode == 0
    manage = [sys.executable, REPOSITORY / "manage.py", "migrate", "--verbosity=0"]
    subprocess.run(manage, env=migrated.environment, check=True)
    assert migrated.run("migrate").returncode == 0  # Stores the check of its keys.
    assert "plans_plan" in contents(created)
    assert contents(created) == contents(migrated)
