"""Real PostgreSQL and Redis. TOPOPLAN_TEST_STACK=postgres puts every web and job test on them."""

import atexit
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from tests.support.needs import free_port, program, wait_for

_numbers = itertools.count()


class Daemon:
    stop_signal = signal.SIGTERM

    def __init__(self):
        self.port = free_port()
        # Not under TMPDIR, which may be closed to the user that PostgreSQL runs as.
        self.folder = Path(tempfile.mkdtemp(prefix="topoplan-stack-", dir="/tmp"))
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait(60)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Postgres(Daemon):
    stop_signal = signal.SIGQUIT  # As a crash would: the next start recovers from the log.

    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.

    def __init__(self):
        super().__init__()
        self.data_dir = self.folder
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._as = {"user": self.user, "cwd": self.folder, **quiet}
        if self.user:
            shutil.chown(self.folder, self.user)

    def start(self):
        if not (self.data_dir / "PG_VERSION").exists():
            options = ["--username=topoplan", "--auth=trust", "--encoding=UTF8", "--no-sync"]
            subprocess.run([program("initdb"), *options, self.data_dir], check=True, **self._as)
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F", "-N", "200"]
        command = [program("postgres"), "-D", self.data_dir, *options]
        self.process = subprocess.Popen(command, **self._as)
        wait_for(lambda: self.run("SELECT 1"), "PostgreSQL")

    def url(self, name="postgres"):
        return f"postgresql://topoplan@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"topoplan_{next(_numbers)}"
        assert self.run(f"CREATE DATABASE {name}")
        return self.url(name)

    def run(self, statement):
        import psycopg

        assert self.process.poll() is None, "PostgreSQL has exited"
        try:
            with psycopg.connect(self.url(), autocommit=True) as connection:
                return connection.execute(statement)
        except psycopg.OperationalError:
            return None


class PgBouncer(Daemon):
    """Pools the connections to a Postgres by transaction, with few of them to go round."""

    # Its polite signals differ by version, and a shell's background job ignores SIGQUIT.
    stop_signal = signal.SIGKILL

    def __init__(self, postgres):
        super().__init__()
        self._postgres = postgres

    def start(self):
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._postgres.port} user=topoplan\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n"
        )
        self.folder.chmod(0o755)
        command = [program("pgbouncer"), "--quiet", "pgbouncer.ini"]
        self.process = subprocess.Popen(command, cwd=self.folder, user=Postgres.user)
        wait_for(self._listens, "PgBouncer")

    def in_front_of(self, url):
        return url.replace(f":{self._postgres.port}/", f":{self.port}/")


class Redis(Daemon):
    """It saves nothing, so a restart loses every message."""

    def __init__(self, *options):
        super().__init__()
        self._options = options

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--databases", "1000"]
        command = [program("redis-server"), *options, "--save", "", *self._options]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        wait_for(self._answers, "Redis")

    def _answers(self):
        """Ask Redis itself, since it opens its plain port before its TLS port."""
        import redis

        with suppress(redis.ConnectionError), redis.Redis("127.0.0.1", self.port) as client:
            return self._listens() and client.ping()

    def new_database(self):
        return f"redis://127.0.0.1:{self.port}/{next(_numbers)}"


def variables():
    """Settings for an empty database and broker on the chosen stack."""
    if os.environ.get("TOPOPLAN_TEST_STACK", "sqlite") == "sqlite":
        return {}
    postgres, redis = _shared(Postgres), _shared(Redis)
    return {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.new_database()}


@cache
def _shared(kind):
    daemon = kind().__enter__()
    atexit.register(daemon.__exit__)
    return daemon
