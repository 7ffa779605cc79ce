"""Expand the `$ARGOCD_APP_…` variables of a source."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from diffs.model.values import Object

_VARIABLE: Final = re.compile(r"\$(?:\{([^}]*)\}|([$\d]|\w+))", re.ASCII)
_REVISIONS: Final = {"REVISION": None, "REVISION_SHORT": 7, "REVISION_SHORT_8": 8}
_OF_SOURCE: Final = {
    "SOURCE_PATH": "path",
    "SOURCE_REPO_URL": "repoURL",
    "SOURCE_TARGET_REVISION": "targetRevision",
}


@dataclass(frozen=True)
class Variables:
    name: str
    namespace: str
    project: str
    source: Object
    # Gives the commit or chart version, cut to a length.
    revision: Callable[[int | None], str]

    def expand(self, text: str) -> str:
        return _VARIABLE.sub(lambda found: self._value(found[1] or found[2] or ""), text)

    def _value(self, variable: str) -> str:
        if not variable.startswith("ARGOCD_APP_"):
            return "$" if variable == "$" else ""
        key = variable.removeprefix("ARGOCD_APP_")
        if key in _REVISIONS:
            return self.revision(_REVISIONS[key])
        if key in _OF_SOURCE:
            return str(self.source.get(_OF_SOURCE[key]) or "")
        own = {"NAME": self.name, "NAMESPACE": self.namespace, "PROJECT_NAME": self.project}
        return own.get(key, "")
