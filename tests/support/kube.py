"""A real kube-apiserver with etcd on loopback. No controllers run unless a test starts them."""

import base64
import json
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
import urllib3
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.needs import free_port, program, wait_for

# Only admin has rights. A test that wants another user picks an unused one and binds its roles.
USERS = ["admin", *(f"user{number}" for number in range(1, 30))]
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "None", "users": ["admin", "system:apiserver"]}, {"level": "Metadata"}],
}


@dataclass
class ApiServer:
    url: str
    folder: Path
    users_taken: int = 0

    @property
    def ca_file(self):
        return self.folder / "certs" / "apiserver.crt"

    def new_user(self):
        self.users_taken += 1
        return USERS[self.users_taken]

    def kubeconfig(self, user="admin"):
        """The path of a self-contained kubeconfig for a user."""
        authority = base64.b64encode(self.ca_file.read_bytes()).decode()
        cluster = {"server": self.url, "certificate-authority-data": authority}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": f"{user}-token"}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
        }
        path = self.folder / f"{user}.kubeconfig"
        path.write_text(json.dumps(config))
        return path

    def kubectl(self, *arguments, stdin=None, check=True):
        command = [program("kubectl"), "--kubeconfig", self.kubeconfig()]
        command += ["--cache-dir", self.folder / "cache", *arguments]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stderr
        return done

    def audit_events(self, user):
        """The requests that a user other than admin has made."""
        events = map(json.loads, (self.folder / "audit.log").read_text().splitlines())
        return [event for event in events if event["user"].get("username") == user]

    def is_ready(self):
        try:
            pool = urllib3.PoolManager(ca_certs=str(self.ca_file), retries=False, timeout=5)
            headers = {"Authorization": "Bearer admin-token"}
            paths = ("/readyz", "/api/v1/namespaces/default")
            return all(
                pool.request("GET", self.url + p, headers=headers).status == 200 for p in paths
            )
        except (OSError, urllib3.exceptions.HTTPError):
            return False


@contextmanager
def _running(command, log):
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, cwd=log.parent)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def _write_credentials(folder):
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    (folder / "sa.key").write_bytes(key)
    groups = {"admin": ",system:masters"}
    rows = (f"{user}-token,{user},{user}{groups.get(user, '')}\n" for user in USERS)
    (folder / "tokens.csv").write_text("".join(rows))
    (folder / "audit.json").write_text(json.dumps(AUDIT_POLICY))


@contextmanager
def run_api_server(folder):
    store, peer, port = (
        f"http://127.0.0.1:{free_port()}",
        f"http://127.0.0.1:{free_port()}",
        free_port(),
    )
    etcd = [program("etcd"), "--data-dir=etcd", "--unsafe-no-fsync"]
    etcd += [f"--listen-client-urls={store}", f"--advertise-client-urls={store}"]
    etcd += [f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"]
    etcd += [f"--initial-cluster=default={peer}"]
    api = [program("kube-apiserver"), f"--etcd-servers={store}", f"--secure-port={port}"]
    api += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--cert-dir=certs"]
    api += ["--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/20"]
    api += ["--service-account-key-file=sa.key", "--service-account-signing-key-file=sa.key"]
    api += ["--service-account-issuer=https://localhost", "--token-auth-file=tokens.csv"]
    api += ["--authorization-mode=RBAC", "--disable-admission-plugins=ServiceAccount"]
    api += ["--audit-policy-file=audit.json", "--audit-log-path=audit.log"]
    api += ["--allow-privileged=true"]
    _write_credentials(folder)
    server = ApiServer(f"https://127.0.0.1:{port}", folder)
    with ExitStack() as stack:
        stack.enter_context(_running(etcd, folder / "etcd.log"))
        stack.enter_context(_running(api, folder / "apiserver.log"))
        wait_for(server.is_ready, "kube-apiserver", seconds=180)
        yield server


def run_controllers(server, *names):
    """Run these controllers of kube-controller-manager, which then listens on no port."""
    command = [program("kube-controller-manager"), f"--kubeconfig={server.kubeconfig()}"]
    command += ["--secure-port=0", "--leader-elect=false", f"--controllers={','.join(names)}"]
    command += ["--kube-api-qps=500", "--kube-api-burst=500"]
    command += ["--horizontal-pod-autoscaler-sync-period=500ms"]
    return _running(command, server.folder / "controllers.log")


@pytest.fixture(scope="module")
def api_server(tmp_path_factory):
    """One for each test file, since CRDs cannot be kept apart. Use your own namespaces."""
    with run_api_server(tmp_path_factory.mktemp("kube")) as server:
        yield server
