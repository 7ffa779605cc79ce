"""The three ways to name a cluster. None of them touches the network."""

import os
from pathlib import Path
from typing import Final

from diffs.kube.connection import Connection
from diffs.kube.kubeconfig import Profile, own_profile, uploaded_profile
from diffs.model.errors import ClusterError

SERVICE_ACCOUNT: Final = Path("/var/run/secrets/kubernetes.io/serviceaccount")


def from_text(text: str) -> Connection:
    """From an uploaded kubeconfig, which may neither run commands nor name files."""
    return Connection(uploaded_profile(text))


def from_files(kubeconfig: str | None = None, context: str | None = None) -> Connection:
    """From the user's own kubeconfig. With none, in a Pod, from its service account."""
    profile = own_profile(kubeconfig, context) or (None if context else _pod_profile())
    if profile is None:
        raise ClusterError("No kubeconfig was found: pass --kubeconfig or set KUBECONFIG.")
    return Connection(profile)


def in_cluster() -> Connection:
    profile = _pod_profile()
    if profile is None:
        raise ClusterError("topoplan is not running in a Pod with a service account token.")
    return Connection(profile)


def _pod_profile() -> Profile | None:
    host = os.environ.get("KUBERNETES_SERVICE_HOST")
    port = os.environ.get("KUBERNETES_SERVICE_PORT")
    token = SERVICE_ACCOUNT / "token"
    if not (host and port and token.is_file()):
        return None
    cluster = {
        "server": f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
        "certificate-authority": str(SERVICE_ACCOUNT / "ca.crt"),
    }
    return Profile(str(SERVICE_ACCOUNT), cluster, {"tokenFile": str(token)})
