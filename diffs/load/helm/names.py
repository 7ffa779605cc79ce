"""Name what every plan must recognise of Helm. Its settings are slower to import."""

from typing import Final

HELM: Final = "helm"
CHART_FILE: Final = "Chart.yaml"
DEFAULT_RELEASE: Final = "release-name"


def is_test_fixture(path: str) -> bool:
    """Say whether a values file is for a chart's own tests, and so is never deployed."""
    return not {"ci", "test", "tests"}.isdisjoint(path.split("/"))


def has_blank_name(path: str) -> bool:
    """Say whether a template made a values file's name from an empty value, as `values-.yaml`."""
    return path.rpartition(".")[0].endswith(("-", "_", ".", "/"))
