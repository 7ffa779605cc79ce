"""Build Kustomize trees in memory, as `kustomize build` 5.8.1 builds them."""

import re
from typing import Final

from diffs.model.lazy_regex import lazy

KUSTOMIZATION_FILES: Final = ("kustomization.yaml", "kustomization.yml", "Kustomization")
REMOTE: Final = lazy(
    r"(git::)?([a-z][a-z0-9+]*://|[\w.-]+@[\w.-]+[:/]|github\.com[/:])", re.IGNORECASE
)
HELM_GENERATOR: Final = "HelmChartInflationGenerator"
