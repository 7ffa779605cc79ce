"""Download a chart with the real helm, which brings the user's logins and certificates."""

import os
import re
import threading
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

import orjson

from diffs.load.documents import parse_documents
from diffs.load.programs.confinement import find_program
from diffs.load.references import Reference
from diffs.load.text import decode
from diffs.model.limits import Limits
from diffs.model.values import Object, as_list, as_map
from diffs.remote.addresses import parse_address
from diffs.remote.content import SourceError
from diffs.remote.packages import Package
from diffs.remote.programs import ProgramError, run_download
from diffs.remote.registry import repository_address

_NAME: Final = re.compile(r"\w[\w.-]*", re.ASCII)
_REPOSITORY: Final = "source"


class HelmPull:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        # For each repository URL, a folder with helm's copy of the index. It goes at exit.
        self._indexes: dict[str, TemporaryDirectory[str]] = {}
        # An index that failed is not asked for again, or each chart would wait out the limit.
        self._failures: dict[str, str] = {}
        self._locks: dict[str, threading.Lock] = {}

    def download(self, reference: Reference) -> Package:
        if not reference.version.isprintable():
            raise SourceError("its version is not valid")
        with TemporaryDirectory() as name:
            folder, version = Path(name), f"--version={reference.version}"
            if reference.url.lower().startswith("oci://"):
                self._pull_from_registry(reference, version, folder)
            else:
                self._pull_from_repository(reference, version, folder)
            # Helm names the file after its URL, which need not end in .tgz.
            if (file := next(filter(Path.is_file, folder.iterdir()), None)) is None:
                raise SourceError("helm downloaded nothing")
            return Package(file.read_bytes())

    def setting(self, name: str) -> Path | None:
        """Ask helm where one of its files is."""
        return Path(self._settings[name]) if name in self._settings else None

    def _pull_from_registry(self, reference: Reference, version: str, folder: Path) -> None:
        address = repository_address(reference)
        try:
            self._helm(folder, "pull", version, "--", address.url)
        except ProgramError as error:
            if not (reference.is_insecure or address.is_loopback) or "HTTPS client" not in str(
                error
            ):
                raise
            # A file can ask for plain HTTP, which must not expose the user's stored password.
            nowhere = str(folder / "no-logins")
            hidden = {"HELM_REGISTRY_CONFIG": nowhere, "DOCKER_CONFIG": nowhere}
            settings = {} if address.is_loopback else hidden
            self._helm(folder, "pull", version, "--plain-http", "--", address.url, **settings)

    def _pull_from_repository(self, reference: Reference, version: str, folder: Path) -> None:
        """Give helm a list of one repository, to keep the URL and password off its arguments."""
        address = parse_address(reference.url, "https", "http")
        if not _NAME.fullmatch(reference.name):
            raise SourceError("its name is not that of a chart")
        entry = {**self._added_repository(address.url), "name": _REPOSITORY, "url": address.url}
        if address.credentials:
            entry["username"], entry["password"] = address.credentials
        with TemporaryDirectory() as private:
            listing = Path(private, "repositories.yaml")
            listing.write_bytes(orjson.dumps({"repositories": [entry]}))
            settings = {"HELM_REPOSITORY_CONFIG": str(listing)}
            with self._locks.setdefault(reference.url, threading.Lock()):
                if reference.url in self._failures:
                    raise SourceError(self._failures[reference.url])
                index = self._indexes.get(reference.url) or TemporaryDirectory()
                settings["HELM_REPOSITORY_CACHE"] = index.name
                if reference.url not in self._indexes:
                    try:
                        self._helm(Path(index.name), "repo", "update", _REPOSITORY, **settings)
                    except SourceError as error:
                        index.cleanup()
                        self._failures[reference.url] = str(error)
                        raise
                    self._indexes[reference.url] = index
            self._helm(folder, "pull", version, "--", f"{_REPOSITORY}/{reference.name}", **settings)

    def _added_repository(self, url: str) -> Object:
        """Find what `helm repo add` stored for a URL."""
        file = self.setting("HELM_REPOSITORY_CONFIG")
        text = decode(file.read_bytes(), str(file)) if file and file.is_file() else ""
        for document in parse_documents(text, str(file)):
            for entry in map(as_map, as_list(as_map(document.value).get("repositories"))):
                if str(entry.get("url")).rstrip("/") == url:
                    return entry
        return {}

    @cached_property
    def _settings(self) -> dict[str, str]:
        if not find_program("helm"):
            return {}
        with TemporaryDirectory() as folder:
            return dict(
                re.findall(r'(?m)^(\w+)="(.+)"$', os.fsdecode(self._helm(Path(folder), "env")))
            )

    def _helm(self, folder: Path, *arguments: str, **settings: str) -> bytes:
        if (program := find_program("helm")) is None:
            raise SourceError("helm is not installed; see https://helm.sh/docs/intro/install")
        # Without plugins, an index cannot send helm to another protocol.
        own = {"HELM_PLUGINS": "no-plugins", "HELM_CONTENT_CACHE": "content", "HELM_DEBUG": "false"}
        return run_download(
            [program, *arguments], folder, os.environ | own | settings, self._limits
        )
