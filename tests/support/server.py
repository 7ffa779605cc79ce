"""A real `topoplan serve`, in a data directory of its own.

Import the fixture (`from tests.support.server import server`) for one server per test module,
or use `with Server(folder, "--demo", JOB_SECONDS="2") as server`. Keywords are TOPOPLAN_*
variables. With TOPOPLAN_TEST_STACK=postgres it runs on real PostgreSQL and Redis.
"""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import httpx
import pytest

from tests.support import stack
from tests.support.needs import free_port, wait_for

TOPOPLAN = [sys.executable, "-m", "dashboard.cli"]


class Server:
    def __init__(self, folder, *arguments, **variables):
        self.data_dir = Path(folder, "data")
        self.log_file = Path(folder, "server.log")
        self.temp_dir = Path(folder, "tmp")
        self.temp_dir.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        self.command = TOPOPLAN
        self._arguments = arguments
        shared = {} if "DATABASE_URL" in variables else stack.variables()
        variables = {"DATA_DIR": self.data_dir, "WORKER_CONCURRENCY": 2, **shared, **variables}
        self.environment = {
            **{k: v for k, v in os.environ.items() if not k.startswith("TOPOPLAN_")},
            **{f"TOPOPLAN_{name}": str(value) for name, value in variables.items()},
            "TMPDIR": str(self.temp_dir),
        }
        self.token = cache(self._token)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    @property
    def log(self):
        return self.log_file.read_text()

    def spawn(self, *arguments):
        """Start any long-running `topoplan` command with this server's settings and log."""
        with self.log_file.open("a") as log:
            command = [*self.command, *arguments]
            return subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)

    def start(self, command="serve"):
        self.process = self.spawn(command, "--port", str(self.port), *self._arguments)
        try:
            wait_for(self._is_up, "the server")
        except BaseException:
            self.stop()
            raise
        return self

    def _is_up(self):
        assert self.process.poll() is None, self.log
        try:
            return httpx.get(f"{self.url}/healthz", trust_env=False).is_success
        except httpx.TransportError:
            return False

    def stop(self):
        self.process.terminate()
        self.process.wait(60)

    def run(self, *arguments, token=None, **options):
        """Run a `topoplan` command with this server's settings."""
        environment = self.environment | ({"TOPOPLAN_TOKEN": token} if token else {})
        command = [*self.command, *map(str, arguments)]
        return subprocess.run(command, env=environment, capture_output=True, text=True, **options)

    def _last_line(self, *arguments):
        done = self.run(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()[-1]

    def _token(self, user="alice", role="planner"):
        return self._last_line("token", "create", user, "--role", role)

    def login_link(self, user="admin"):
        return self._last_line("login-link", user)

    @contextmanager
    def signed_in(self, user):
        """Yield an httpx client with a session, by doing what the script on a link's page does."""
        link = self.login_link(user)
        with httpx.Client(follow_redirects=True, timeout=120, trust_env=False) as client:
            client.post(link, headers={"X-CSRFToken": client.get(link).cookies["csrftoken"]})
            yield client

    def api(self, user="alice", role="planner"):
        """An httpx client for /api/v1."""
        return httpx.Client(
            base_url=f"{self.url}/api/v1",
            headers={"Authorization": f"Bearer {self.token(user, role)}"},
            timeout=120,
            trust_env=False,
            verify=False,  # The server has no TLS, and loading the authorities is slow.
        )


def submit(api, desired, base=None, current=None, **fields):
    """Upload one text for each side, and return the plan's id."""
    sides = {"desired": desired, "base": base, "current": current}
    files = {side: (f"{side}.yaml", text) for side, text in sides.items() if text is not None}
    response = api.post("/plans", files=files, data=fields)
    assert response.status_code == 202, response.text
    return response.json()["id"]


def finished(api, plan_id):
    """Wait until the plan is done or has failed, and return it."""

    def look():
        plan = api.get(f"/plans/{plan_id}").json()
        return plan["status"] in ("done", "failed") and plan

    return wait_for(look, f"plan {plan_id}", seconds=240)


def look_at_files(folder, look):
    """Yield `look(path)` for all under a folder, where a running server may delete files."""
    for parent, folders, files in os.walk(folder):
        for name in folders + files:
            with suppress(FileNotFoundError):  # Such as a journal of SQLite.
                yield look(Path(parent, name))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running
