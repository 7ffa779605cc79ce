"""Read the URL of a remote base or file, in the forms that Kustomize takes."""

import re
from contextlib import suppress
from typing import Final, NamedTuple
from urllib.parse import parse_qs

from diffs.load.references import Reference, without_credentials
from diffs.load.renderer import Builds
from diffs.load.trees import Source
from diffs.model.errors import UnavailableError
from diffs.model.lazy_regex import lazy
from diffs.model.values import Object

_HOST: Final = lazy(r"(?:git::)?([a-z0-9+]+://[^/]*/?|[^/:]*[/:]?)(.*)", re.I | re.DOTALL)
_GITHUB: Final = lazy(r"(https?://|ssh://)?([\w.-]+@)?github\.com[/:]", re.IGNORECASE)
# Where the repository's name ends and the folder starts. The first that fits counts.
_MARKED_ENDS: Final = (r"(.*?_git/[^/]*)(.*)", r"(.*?)//(.*)", r"(.*?\.git)(/.*|)")
_USUAL_END: Final = r"([^/]*/?[^/]*)(.*)"
_MANIFEST: Final = lazy(r"https?://[^?]*\.(ya?ml|json)(\?.*)?", re.IGNORECASE)


class RemoteFolder(NamedTuple):
    repository: str
    path: str
    ref: str
    # Whether the URL cannot be that of a file.
    is_certain: bool

    @property
    def reference(self) -> Reference:
        return Reference.git(self.repository, self.ref)

    @property
    def origin(self) -> Object:
        """Give the fields that `buildMetadata` adds for what comes from the repository."""
        url = self.repository
        # Kustomize would copy a password into the annotation.
        shown = without_credentials(url) if url.lower().startswith("http") else url
        return {"repo": shown, **({"ref": self.ref} if self.ref else {})}


def parse_folder(url: str) -> RemoteFolder:
    address, _, query = url.partition("?")
    host, rest = _HOST.findall(address)[0]
    if github := _GITHUB.fullmatch(host):
        scheme, user = (part or "" for part in github.groups())
        is_ssh = scheme.lower() == "ssh://" or (user and not scheme)
        host = f"{user}github.com:" if is_ssh else f"https://{user}github.com/"
    marked = next(filter(None, (re.fullmatch(end, rest, re.DOTALL) for end in _MARKED_ENDS)), None)
    name, path = marked.groups() if marked else re.findall(_USUAL_END, rest, re.DOTALL)[0]
    options = parse_qs(query)
    ref = (options.get("ref") or options.get("version") or [""])[0]
    is_certain = bool(marked) or not is_web_address(url)
    return RemoteFolder(host + name, path.strip("/"), ref, is_certain)


def is_web_address(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def is_folder(url: str, builds: Builds) -> bool:
    """Tell a base from a file. Only a URL that names no manifest needs a download to tell."""
    if _MANIFEST.fullmatch(url):
        return False
    folder = parse_folder(url)
    with suppress(UnavailableError):
        builds.open(folder.reference)
        return True
    with suppress(UnavailableError):
        return folder.is_certain or not _holds_objects(builds.open(Reference.file(url)).source)
    return True


def _holds_objects(file: Source) -> bool:
    """A forge answers a repository's URL with a web page."""
    data = file.tree.peek(file.path)
    return b"apiVersion" in data and not data.lstrip().startswith(b"<")
