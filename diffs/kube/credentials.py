"""Turn a kubeconfig's user into request headers and a TLS identity."""

import os
import subprocess
import threading
import time
from base64 import b64encode
from dataclasses import dataclass, field
from datetime import datetime
from typing import Final

import orjson
from kubernetes.client import Configuration
from kubernetes.config.kube_config import KubeConfigLoader
from urllib3 import HTTPHeaderDict
from urllib3.util import make_headers

from diffs.kube.kubeconfig import Profile
from diffs.model.errors import ClusterError
from diffs.model.values import Object, as_list, as_map, dig

# Long enough to sign in through a browser.
_PLUGIN_SECONDS: Final = 300
_REREAD_SECONDS: Final = 60
_PLUGIN_EXTENSION: Final = "client.authentication.k8s.io/exec"
_TOLD_TO_PLUGIN: Final = (
    "server",
    "tls-server-name",
    "insecure-skip-tls-verify",
    "proxy-url",
    "disable-compression",
)


@dataclass(frozen=True, slots=True)
class Grant:
    token: str | None = field(repr=False)
    expires: float
    identity: bytes | None = field(default=None, repr=False)


class Credentials:
    """Fetches a grant on first use, and again when it expires."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._grant: Grant | None = None
        self._lock = threading.Lock()

    def grant(self) -> Grant:
        with self._lock:
            if self._grant is None or self._grant.expires <= time.time():
                self._grant = self._fetch()
            return self._grant

    def renew(self, refused: Grant) -> Grant:
        """Fetch a grant after a 401, unless another thread has done so since."""
        with self._lock:
            if self._grant is None or self._grant is refused:
                self._grant = self._fetch()
            return self._grant

    def headers(self, grant: Grant) -> HTTPHeaderDict:
        user, headers = self._profile.user, HTTPHeaderDict()
        if grant.token:
            headers["Authorization"] = f"Bearer {grant.token}"
        elif user.get("username"):
            headers.update(make_headers(basic_auth=f"{user['username']}:{user.get('password')}"))
        impersonated = {
            "User": [user.get("as")],
            "Uid": [user.get("as-uid")],
            "Group": as_list(user.get("as-groups")),
            **{f"Extra-{k}": as_list(v) for k, v in as_map(user.get("as-user-extra")).items()},
        }
        for name, values in impersonated.items():
            for value in filter(None, values):
                headers.add(f"Impersonate-{name}", str(value))
        return headers

    def _fetch(self) -> Grant:
        profile = self._profile
        token = profile.token()
        if token is None and profile.user.get("exec"):
            return _run_plugin(profile)
        if token is None and profile.user.get("auth-provider"):
            token = _provider_token(profile)
        return Grant(token, time.time() + _REREAD_SECONDS)


def _run_plugin(profile: Profile) -> Grant:
    """Run an exec plugin. The library's runner has no time limit, and only logs a failure."""
    plugin = as_map(profile.user["exec"])
    command = [str(part) for part in (plugin.get("command"), *as_list(plugin.get("args")))]
    interactive = plugin.get("interactiveMode") != "Never" and os.isatty(0)
    environment = {str(dig(e, "name")): str(dig(e, "value")) for e in as_list(plugin.get("env"))}
    environment["KUBERNETES_EXEC_INFO"] = _plugin_request(profile, interactive)
    subject = f"The kubeconfig's credential command {command[0]}"
    if plugin.get("interactiveMode") == "Always" and not interactive:
        raise ClusterError(f"{subject} needs a terminal, as its interactiveMode is Always.")
    try:
        output = subprocess.check_output(
            command,
            env=os.environ | environment,
            stdin=None if interactive else subprocess.DEVNULL,
            timeout=_PLUGIN_SECONDS,
        )
        return _plugin_grant(profile, as_map(dig(orjson.loads(output), "status")))
    except OSError as error:
        raise ClusterError(f"{subject} could not be started: {error.strerror}.") from None
    except subprocess.TimeoutExpired:
        raise ClusterError(f"{subject} did not finish in {_PLUGIN_SECONDS} seconds.") from None
    except subprocess.CalledProcessError as error:
        raise ClusterError(f"{subject} failed with status {error.returncode}.") from None
    except ValueError:
        raise ClusterError(f"{subject} did not print an ExecCredential.") from None


def _plugin_request(profile: Profile, interactive: bool) -> str:
    plugin = as_map(profile.user["exec"])
    spec: Object = {"interactive": interactive}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = {
            key: value for key in _TOLD_TO_PLUGIN if (value := profile.cluster.get(key))
        }
        if authority := profile.authority():
            spec["cluster"]["certificate-authority-data"] = b64encode(authority).decode()
        for extension in as_list(profile.cluster.get("extensions")):
            if dig(extension, "name") == _PLUGIN_EXTENSION:
                spec["cluster"]["config"] = extension.get("extension")
    request = {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
    return orjson.dumps(request).decode()


def _plugin_grant(profile: Profile, status: Object) -> Grant:
    token = profile.checked_token(status.get("token"))
    parts = (str(status.get(key) or "") for key in ("clientCertificateData", "clientKeyData"))
    identity = "\n".join(parts).strip().encode() or None
    if token is None and identity is None:
        raise ValueError("no credential")
    expiry = status.get("expirationTimestamp")
    expires = datetime.fromisoformat(str(expiry)).timestamp() if expiry else float("inf")
    return Grant(token, expires, identity)


def _provider_token(profile: Profile) -> str | None:
    """Get a token from the older `auth-provider` section, which the library can refresh."""
    config = {
        "current-context": "only",
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": {}}],
        "users": [{"name": "only", "user": {"auth-provider": profile.user["auth-provider"]}}],
    }
    configuration = Configuration()
    try:
        KubeConfigLoader(config).load_and_set(configuration)  # type: ignore[no-untyped-call]
        return profile.checked_token(configuration.api_key["BearerToken"].removeprefix("Bearer "))
    except Exception:  # Each provider fails in its own way, and may quote its secrets.
        raise ClusterError("The kubeconfig's auth-provider gave no token; sign in again.") from None
