"""Find the user's login for a registry, where `helm registry login` and `docker login` keep it."""

import base64
import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Final

import orjson

from diffs.model.values import Object, as_map

_DOCKER_HUB: Final = "https://index.docker.io/v1/"
_HELPER_SECONDS: Final = 30


def stored_login(host: str, helm_config: Path | None) -> tuple[str, str] | None:
    docker = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker", "config.json")
    names = [host, f"https://{host}", *[_DOCKER_HUB] * f".{host}".endswith(".docker.io")]
    for file in filter(None, (helm_config, docker)):
        # A registry may well be public, so a broken file or helper is no reason to stop.
        with suppress(OSError, ValueError, KeyError, subprocess.SubprocessError):
            config = as_map(orjson.loads(file.read_bytes()))
            if login := next((found for n in names for found in _logins(config, n)), None):
                return login
    return None


def _logins(config: Object, name: str) -> Iterator[tuple[str, str]]:
    if helper := as_map(config.get("credHelpers")).get(name) or config.get("credsStore"):
        command = [f"docker-credential-{helper}", "get"]
        done = subprocess.run(
            command, input=name.encode(), capture_output=True, timeout=_HELPER_SECONDS
        )
        if not done.returncode:
            found = orjson.loads(done.stdout)
            yield found["Username"], found["Secret"]
    if encoded := as_map(as_map(config.get("auths")).get(name)).get("auth"):
        user, _, password = base64.b64decode(encoded).decode().partition(":")
        yield user, password
