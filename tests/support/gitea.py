"""A real Gitea on loopback: a Git server, a chart repository, an OCI registry and a forge."""

import hashlib
import itertools
import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import partial

import pytest
import urllib3

from tests.support.needs import program, wait_for
from tests.support.repositories import git
from tests.support.stack import Daemon, Postgres

PASSWORD = "correct-horse-battery"
CHART_LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
CHART_CONFIG = "application/vnd.cncf.helm.config.v1+json"
FLUX_LAYER = "application/vnd.cncf.flux.content.v1.tar+gzip"
_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
_SETTINGS = """
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[repository]
ENABLE_PUSH_CREATE_USER = true
DEFAULT_PUSH_CREATE_PRIVATE = false
[webhook]
ALLOWED_HOST_LIST = loopback
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""
_numbers = itertools.count()


class Gitea(Daemon):
    """Tests share one server, so each makes its own accounts with `account`."""

    def __init__(self):
        super().__init__()
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.host}"
        self.admin = Account(self, "boss")

    def start(self):
        command = [program("gitea"), "--config", self.folder / "app.ini"]
        command[-1].write_text(_SETTINGS.format(folder=self.folder, port=self.port))
        if user := Postgres.user:  # Gitea refuses to run as root, too.
            for path in (self.folder, command[-1]):
                shutil.chown(path, user)
        path = f"{os.path.dirname(program('git'))}:{os.defpath}"  # noqa: PTH120
        environment = {"HOME": str(self.folder), "PATH": path}
        how = {"user": user, "cwd": self.folder, "env": environment, "stdout": subprocess.DEVNULL}
        subprocess.run([*command, "migrate"], check=True, **how)
        admin = ["--username=boss", f"--password={PASSWORD}", "--email=boss@example.com", "--admin"]
        admin.append("--must-change-password=false")
        subprocess.run([*command, "admin", "user", "create", *admin], check=True, **how)
        self._serve = partial(subprocess.Popen, [*command, "web"], **how)
        self.resume()

    def resume(self):
        """Serve again after `stop`, with the same data."""
        self.process = self._serve()
        wait_for(self._listens, "Gitea")

    def account(self, prefix="user", private=False):
        """Make a user. Only the user can read a private one's repositories and packages."""
        name = f"{prefix}{next(_numbers)}"
        fields = {"username": name, "email": f"{name}@example.com", "password": PASSWORD}
        fields |= {"must_change_password": False, "visibility": "private" if private else "public"}
        self.admin.api("POST", "/admin/users", fields)
        return Account(self, name)


@dataclass
class Account:
    server: Gitea
    name: str

    @property
    def charts_url(self):
        return f"{self.server.url}/api/packages/{self.name}/helm"

    @property
    def registry_url(self):
        return f"oci://{self.server.host}/{self.name}"

    def request(self, method, path, headers=(), **options):
        login = urllib3.make_headers(basic_auth=f"{self.name}:{PASSWORD}")
        url = self.server.url + path
        answer = urllib3.request(method, url, headers=login | dict(headers), timeout=60, **options)
        assert answer.status < 300, (answer.status, answer.data)
        return answer

    def api(self, method, path, fields=None):
        answer = self.request(method, f"/api/v1{path}", json=fields)
        return answer.json() if answer.data else None

    def token(self):
        fields = {"name": f"token{next(_numbers)}", "scopes": ["all"]}
        return self.api("POST", f"/users/{self.name}/tokens", fields)["sha1"]

    def push(self, checkout, repository):
        """Push every branch and tag, making the repository if need be. Give its URL."""
        path = f"{self.server.host}/{self.name}/{repository}.git"
        refs = ("refs/heads/*", "refs/tags/*")
        git(checkout, "push", "-qf", f"http://{self.name}:{PASSWORD}@{path}", *refs)
        return f"http://{path}"

    def publish_chart(self, package):
        self.request("POST", f"/api/packages/{self.name}/helm/api/charts", body=package)

    def publish_artifact(self, name, tag, layer, media_type=CHART_LAYER):
        """Push one layer to the registry, and give the manifest's digest."""
        base = f"/v2/{self.name}/{name}"

        def blob(data, kind):
            digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
            self.request("POST", f"{base}/blobs/uploads/?digest={digest}", body=data)
            return {"mediaType": kind, "digest": digest, "size": len(data)}

        facts = json.dumps({"name": name, "version": tag, "apiVersion": "v2"}).encode()
        config = blob(facts, CHART_CONFIG)
        manifest = {"schemaVersion": 2, "config": config, "layers": [blob(layer, media_type)]}
        body, kind = json.dumps(manifest).encode(), {"Content-Type": _MANIFEST}
        answer = self.request("PUT", f"{base}/manifests/{tag}", kind, body=body)
        return answer.headers["Docker-Content-Digest"]


@pytest.fixture(scope="session")
def gitea():
    with Gitea() as server:
        yield server
