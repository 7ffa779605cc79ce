"""Name something outside the input that a build needs: a repository, chart, artifact or file."""

import hashlib
import re
from dataclasses import astuple, dataclass, field
from typing import Final, Literal, NamedTuple

from diffs.load.trees import Source
from diffs.model.lazy_regex import lazy

Kind = Literal["git", "chart", "artifact", "file"]

# As a media type: the layer that holds the objects of a Crossplane package.
XPKG: Final = "io.crossplane.xpkg"

_NOUNS: Final = {"git": "Git repository", "artifact": "OCI artifact", "file": "file"}
# Up to the last "@" that is not an OCI digest's, since a password may hold a slash.
_USER: Final = lazy(
    r"^((?:[\w+]+::)?[\w+]+://)?(?:[^/]*|[^/:]*:(?!//|\d+/).*)@(?!sha256:)", re.DOTALL
)


def without_credentials(url: str) -> str:
    """Drop the user, the password and the query, any of which can be a token."""
    return re.split(r"[?#]", _USER.sub(lambda found: found[1] or "", url.strip()))[0]


@dataclass(frozen=True)
class Reference:
    """Make one with `git`, `chart`, `artifact` or `file`. Its text holds no credentials."""

    kind: Kind
    url: str = field(repr=False)
    # The chart's name.
    name: str = ""
    # A branch, tag, commit or chart version.
    version: str = ""
    # A range over the tags or versions. It counts if none is named exactly `version`.
    semver: str = ""
    # The rest is for OCI, as in Flux's OCIRepository.
    digest: str = ""
    semver_filter: str = ""
    media_type: str = ""
    is_insecure: bool = False

    @classmethod
    def git(cls, url: str, revision: str = "", semver: str = "") -> "Reference":
        """`revision` is HEAD, a branch, a tag, a commit, or a full name such as `refs/tags/v1`.

        Argo CD's `targetRevision` can be a name or a range, so give it as both.
        """
        return cls("git", url, version=revision or ("" if semver else "HEAD"), semver=semver)

    @classmethod
    def chart(cls, url: str, name: str, version: str = "", insecure: bool = False) -> "Reference":
        """`version` is exact or a range. A URL without a scheme is a registry, as in Argo CD."""
        url = (url if "://" in url else f"oci://{url}").rstrip("/")
        return cls("chart", url, name, version or "*", version or "*", is_insecure=insecure)

    @classmethod
    def artifact(
        cls,
        url: str,
        *,
        tag: str = "",
        semver: str = "",
        digest: str = "",
        semver_filter: str = "",
        media_type: str = "",
        insecure: bool = False,
    ) -> "Reference":
        """The digest wins, then the range, then the tag. `media_type` picks the layer."""
        tag = "" if semver else tag or ("" if digest else "latest")
        url = url.rstrip("/")
        return cls("artifact", url, "", tag, semver, digest, semver_filter, media_type, insecure)

    @classmethod
    def file(cls, url: str) -> "Reference":
        return cls("file", url)

    @property
    def key(self) -> str:
        """Identify the reference in a cache or an upload. Never show this hash of a password."""
        return hashlib.sha256(ascii(astuple(self)).encode()).hexdigest()

    @property
    def public_url(self) -> str:
        return without_credentials(self.url)

    @property
    def requested(self) -> str:
        """Give the version as it was asked for."""
        name = re.sub(r"^refs/(heads|tags)/", "", self.version or self.semver)
        return "@".join(filter(None, (name, self.digest)))

    def __str__(self) -> str:
        if self.kind == "chart":
            return f"chart {self.name} {self.requested} from {self.public_url}"
        at = f" at {self.requested}" if self.requested else ""
        return f"{_NOUNS[self.kind]} {self.public_url}{at}"


class Opened(NamedTuple):
    # A repository's or artifact's top, a chart's folder (also of an artifact that holds a chart),
    # or the file. Its tree has nothing else, and both sides of a plan share it.
    source: Source
    # The chart version, tag or branch that the reference came to.
    version: str
    # A commit, or `sha256:…`: of a chart's package, or of an artifact's manifest.
    digest: str
    # Whether --source gave the files. The digest is then theirs, not the one that a cluster sees.
    is_stand_in: bool = False
