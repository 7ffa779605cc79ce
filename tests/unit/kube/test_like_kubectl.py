"""Proxies and exec plugins, compared with the real kubectl on loopback."""

import json
import select
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from diffs.kube.connect import from_files
from diffs.model.errors import ClusterError
from tests.support.loopback import kubeconfig_text, self_signed, serving, status, tls_context
from tests.support.needs import REPOSITORY, program

PLUGIN = """
import json, os, pathlib
log = pathlib.Path(os.environ["LOG"])
with log.open("a") as file:
    print(os.environ["KUBERNETES_EXEC_INFO"].strip(), file=file)
status = {"token": f"token-{len(log.read_text().splitlines())}"}
kind = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential"}
print(json.dumps({**kind, "status": status}))
"""


@pytest.fixture
def cluster(tmp_path):
    """A TLS server that refuses the tokens in `revoked`, with its authority in a file."""
    certificate, key = self_signed()
    (tmp_path / "ca.pem").write_bytes(certificate)
    revoked = set()

    def answer(request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        assert "Proxy-Authorization" not in request.headers
        return status(401) if token in revoked else (200, {"token": token}, {})

    with serving(answer, tls_context(tmp_path, certificate, key)) as url:
        yield {"server": url, "certificate-authority": "ca.pem"}, revoked


@contextmanager
def tunnelling(accepts):
    """Yield the address of a CONNECT proxy, and the credentials that it has been sent."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            seen.append(self.headers.get("Proxy-Authorization"))
            self.send_response(200 if accepts else 407)
            self.end_headers()
            with socket.create_connection(("127.0.0.1", self.path.split(":")[1])) as upstream:
                ends = {self.connection: upstream, upstream: self.connection}
                while accepts and (ready := select.select(list(ends), [], [], 2)[0]):
                    if not (data := ready[0].recv(65536)):
                        break
                    ends[ready[0]].sendall(data)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", seen
        server.shutdown()


def kubeconfig(folder, cluster, user):
    (folder / "config").write_text(kubeconfig_text(cluster, user))
    return str(folder / "config")


def kubectl_get(config):
    command = [program("kubectl"), "--kubeconfig", config, "get", "--raw", "/echo"]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def plugin_user(folder, mode="IfAvailable"):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable}
    plugin |= {"args": ["-Sc", PLUGIN], "env": [{"name": "LOG", "value": str(folder / "log")}]}
    return {"exec": plugin | {"interactiveMode": mode, "provideClusterInfo": True}}


def plugin_requests(folder):
    return list(map(json.loads, (folder / "log").read_text().splitlines()))


@pytest.mark.parametrize("userinfo", ["me:p%40ss%3Aw%C3%B6rd@", "me@", ""])
def test_a_proxy_gets_the_password_in_its_url(tmp_path, cluster, userinfo):
    with tunnelling(accepts=True) as (address, seen):
        proxied = cluster[0] | {"proxy-url": f"http://{userinfo}{address}"}
        config = kubeconfig(tmp_path, proxied, {"token": "t"})
        assert kubectl_get(config).returncode == 0
        assert from_files(config).request("GET", "/echo").ok
    assert seen[-1] == seen[0]
    assert bool(seen[-1]) == bool(userinfo)


def test_a_refused_proxy_password_is_explained_and_not_shown(tmp_path, cluster):
    with tunnelling(accepts=False) as (address, _):
        proxied = cluster[0] | {"proxy-url": f"http://me:hunter22@{address}"}
        with pytest.raises(ClusterError, match="the proxy answered 407") as caught:
            from_files(kubeconfig(tmp_path, proxied, {"token": "t"})).request("GET", "/echo")
    assert "hunter22" not in str(caught.value)


def test_a_plugin_is_told_what_kubectl_tells_it(tmp_path, cluster):
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}
    settings = cluster[0] | {"extensions": [extension], "insecure-skip-tls-verify": False}
    config = kubeconfig(tmp_path, settings, plugin_user(tmp_path, "Never"))
    assert kubectl_get(config).returncode == 0
    from_files(config).request("GET", "/echo")
    theirs, ours = plugin_requests(tmp_path)
    assert ours == theirs
    assert "certificate-authority-data" in ours["spec"]["cluster"]


def test_a_plugin_runs_when_standard_input_is_closed(tmp_path, cluster):
    config = kubeconfig(tmp_path, cluster[0], plugin_user(tmp_path))
    script = "import sys; from diffs.kube.connect import from_files as connect;"
    script += "print(connect(sys.argv[1]).request('GET', '/echo').body['token'])"
    command = ["sh", "-c", 'exec "$@" <&-', "sh", sys.executable, "-c", script, config]
    assert subprocess.check_output(command, cwd=REPOSITORY, text=True) == "token-1\n"


def test_a_plugin_that_needs_a_terminal_is_not_run_without_one(tmp_path, cluster, monkeypatch):
    monkeypatch.setattr("os.isatty", lambda _: False)
    config = kubeconfig(tmp_path, cluster[0], plugin_user(tmp_path, "Always"))
    assert "not a terminal" in kubectl_get(config).stderr
    with pytest.raises(ClusterError, match="needs a terminal"):
        from_files(config).request("GET", "/echo")
    assert not (tmp_path / "log").exists()


def test_a_plugin_is_asked_again_after_a_401_but_only_once(tmp_path, cluster):
    settings, revoked = cluster
    connection = from_files(kubeconfig(tmp_path, settings, plugin_user(tmp_path, "Never")))
    revoked.add("token-1")
    assert [connection.request("GET", "/echo").body["token"] for _ in "ab"] == ["token-2"] * 2
    revoked.update(f"token-{number}" for number in range(9))
    with pytest.raises(ClusterError, match="did not accept the credentials"):
        connection.request("GET", "/echo")
    assert len(plugin_requests(tmp_path)) == 3
