"""Describe a chart, repository, artifact or file from outside the input that a plan used."""

from dataclasses import dataclass
from typing import Final, Literal

SourceOrigin = Literal["download", "stand-in", "checkout"]

_NOUNS: Final = {"git": "Git repository", "artifact": "OCI artifact", "file": "File"}
_ORIGINS: Final = {"stand-in": "from --source", "checkout": "from this repository's history"}
_SIDES: Final = {"old": "only before the change", "new": "only after the change"}


@dataclass(frozen=True, slots=True)
class RemoteSource:
    kind: Literal["git", "chart", "artifact", "file"]
    # Without credentials.
    url: str
    # The chart's name.
    name: str
    # The version, range, tag or branch as it was asked for, and what that came to.
    requested: str
    version: str
    digest: str
    origin: SourceOrigin = "download"
    # Whether the same request may come to other content later.
    floating: bool = False
    # None if the plan has no base.
    side: Literal["old", "new", "both"] | None = None

    def __str__(self) -> str:
        if self.kind == "chart":
            text = f"Chart {self.name} {self.requested} from {self.url}"
        else:
            at = f" at {self.requested}" if self.requested else ""
            text = f"{_NOUNS.get(self.kind, self.kind)} {self.url}{at}"
        resolved = [self.version] * (self.version not in ("", self.requested, self.digest))
        remarks = (
            "floating" * self.floating,
            _ORIGINS.get(self.origin),
            _SIDES.get(self.side or ""),
        )
        remark = ", ".join(filter(None, remarks))
        return f"{text} is {', '.join([*resolved, self.digest])}" + f" ({remark})" * bool(remark)
