import base64
import json
import os
import random
import ssl
import sys
from contextlib import suppress

import pytest
import yaml

from diffs.kube import connect
from diffs.kube.kubeconfig import check_kubeconfig
from diffs.model.errors import ClusterError, InputError
from diffs.model.paths import get_at, leaves
from tests.support.loopback import kubeconfig_text, self_signed, serving, tls_context

SERVER = {"server": "https://127.0.0.1:1"}


def encoded(data):
    return base64.b64encode(data).decode()


@pytest.fixture
def echo():
    """A server that answers with the headers that it got."""
    with serving(lambda request: (200, dict(request.headers), {})) as url:
        yield {"server": url}


def sent_by(connection):
    return connection.request("GET", "/").body


@pytest.mark.parametrize(
    ("cluster", "user", "named"),
    [
        ({}, {"exec": {"command": "true"}}, "exec"),
        ({}, {"exec": {}, "token": "t"}, "exec"),
        ({}, {"auth-provider": {"name": "gcp"}}, "auth-provider"),
        ({}, {"tokenFile": "token"}, "tokenFile"),
        ({}, {"client-certificate": "c.pem"}, "client-certificate"),
        ({}, {"client-key": "k.pem"}, "client-key"),
        ({"certificate-authority": "ca.pem"}, {}, "certificate-authority"),
        ({"proxy-url": "http://127.0.0.1:1"}, {}, "proxy-url"),
        ({}, {"as": "root"}, "as"),
    ],
)
def test_an_upload_may_not_run_commands_or_name_files(cluster, user, named):
    with pytest.raises(InputError, match=f"^kubeconfig: {named} is not allowed"):
        check_kubeconfig(kubeconfig_text(SERVER | cluster, user))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no current-context"),
        ("just words", "not a kubeconfig"),
        ("kind: Pod", "not a kubeconfig"),
        ("token: 'hunter22\n", "invalid YAML"),
        ("current-context: gone", "no context named gone"),
        (kubeconfig_text({}, {}), "must be a URL"),
        (kubeconfig_text({"server": "file:///etc"}, {}), "must be a URL"),
        (kubeconfig_text({"server": "https://me:hunter22@127.0.0.1"}, {}), "must be a URL"),
        (kubeconfig_text(SERVER | {"certificate-authority-data": "?"}, {}), "not base64"),
        (kubeconfig_text(SERVER | {"certificate-authority-data": "AAAA"}, {}), "PEM"),
        (kubeconfig_text(SERVER, {"client-key-data": encoded(b"hunter22")}), "PEM pair"),
        (kubeconfig_text(SERVER, {"token": "hunter22\r\nX: y"}), "token holds"),
    ],
)
def test_a_faulty_upload_is_explained_without_its_secrets(text, cause):
    with pytest.raises(InputError, match=cause) as info:
        check_kubeconfig(text)
    assert "hunter22" not in str(info.value)


def test_any_type_anywhere_is_accepted_or_explained():
    chance = random.Random(1)
    user = {"token": "t", "client-key-data": ""}
    for _ in range(150):
        config = json.loads(kubeconfig_text(SERVER | {"certificate-authority-data": ""}, user))
        path = chance.choice([path for path, _ in leaves(config)])
        path = path[: chance.randint(1, len(path))]
        get_at(config, path[:-1])[path[-1]] = chance.choice([None, 1, True, "é", [], [1], {"a": 1}])
        with suppress(InputError):
            assert check_kubeconfig(json.dumps(config)).startswith("https://")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_however_saved(tmp_path, echo, encoding):
    text = yaml.safe_dump(json.loads(kubeconfig_text(echo, {"token": "t"}, namespace="shop")))
    (tmp_path / "config").write_text(text, encoding, newline="\r\n")
    connection = connect.from_files(str(tmp_path / "config"))
    assert (sent_by(connection)["Authorization"], connection.namespace) == ("Bearer t", "shop")


def test_in_a_list_the_first_file_wins_and_paths_are_relative_to_their_file(
    tmp_path, monkeypatch, echo
):
    first, second = tmp_path / "first", tmp_path / "inner" / "second"
    second.parent.mkdir()
    first.write_text(kubeconfig_text(echo, {"token": "one", "as": "jo"}, "a"))
    second.write_text(kubeconfig_text(echo, {"tokenFile": "token"}, "b"))
    (second.parent / "token").write_text("two\n")
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, [tmp_path / "gone", first, second])))
    headers = sent_by(connect.from_files())
    assert (headers["Authorization"], headers["Impersonate-User"]) == ("Bearer one", "jo")
    assert sent_by(connect.from_files(context="b"))["Authorization"] == "Bearer two"
    with pytest.raises(InputError, match=r"no context named c \(found: a, b\)"):
        connect.from_files(context="c")
    with pytest.raises(InputError, match="gone: cannot read the kubeconfig"):
        connect.from_files(str(tmp_path / "gone"))


def with_plugin(folder, cluster, script):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable}
    plugin |= {"args": ["-Sc", script], "env": [{"name": "WHO", "value": "me"}]}
    (folder / "config").write_text(kubeconfig_text(cluster, {"exec": plugin}))
    return connect.from_files(str(folder / "config"))


@pytest.mark.parametrize(("expiry", "runs"), [("2000-01-01T00:00:00Z", 2), (None, 1)])
def test_a_credential_command_runs_again_only_when_its_token_expires(tmp_path, echo, expiry, runs):
    script = (
        "import json, os; token = os.environ['WHO'] + str(os.getpid());"
        f"print(json.dumps({{'status': {{'token': token, 'expirationTimestamp': {expiry!r}}}}}))"
    )
    connection = with_plugin(tmp_path, echo, script)
    tokens = {sent_by(connection)["Authorization"] for _ in range(2)}
    assert len(tokens) == runs
    assert all(token.startswith("Bearer me") for token in tokens)


@pytest.mark.parametrize(
    ("script", "cause"),
    [("raise SystemExit(3)", "failed with status 3"), ("print(1)", "did not print")],
)
def test_a_failing_credential_command_is_not_passed_over(tmp_path, echo, script, cause):
    with pytest.raises(ClusterError, match=cause):
        sent_by(with_plugin(tmp_path, echo, script))


def test_an_auth_provider_gives_its_token(tmp_path, echo):
    token = f"e30.{encoded(b'{  }').rstrip('=')}.c2ln"
    user = {"auth-provider": {"name": "oidc", "config": {"id-token": token}}}
    (tmp_path / "config").write_text(kubeconfig_text(echo, user))
    assert sent_by(connect.from_files(str(tmp_path / "config")))["Authorization"].endswith(token)


def test_a_client_certificate_is_presented(tmp_path):
    certificate, key = self_signed()
    tls = tls_context(tmp_path, certificate, key)
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_verify_locations(cadata=certificate.decode())
    user = {"client-certificate-data": encoded(certificate), "client-key-data": encoded(key)}
    with serving(lambda request: (200, {"ok": True}, {}), tls) as url:
        cluster = {"server": url, "certificate-authority-data": encoded(certificate)}
        assert sent_by(connect.from_text(kubeconfig_text(cluster, user))) == {"ok": True}
        with pytest.raises(ClusterError):
            sent_by(connect.from_text(kubeconfig_text(cluster, {})))


def test_the_service_account_of_a_pod(tmp_path, monkeypatch):
    monkeypatch.setattr(connect, "SERVICE_ACCOUNT", tmp_path)
    with pytest.raises(ClusterError, match="not running in a Pod"):
        connect.in_cluster()
    certificate, key = self_signed()
    (tmp_path / "ca.crt").write_bytes(certificate)
    (tmp_path / "token").write_text("mounted")
    tls = tls_context(tmp_path, certificate, key)
    with serving(lambda request: (200, dict(request.headers), {}), tls) as url:
        monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
        monkeypatch.setenv("KUBERNETES_SERVICE_PORT", url.rpartition(":")[2])
        assert sent_by(connect.in_cluster())["Authorization"] == "Bearer mounted"
