"""Find the secrets among a Cluster's variables."""

from diffs.model.paths import Path
from diffs.model.values import Object
from diffs.secrets.find_in_objects import named_secrets


def secret_variables(data: Object) -> list[Path]:
    """List the paths of the secrets in the data that a patch reads."""
    return [path for path, _ in named_secrets(data | {"builtin": None}, hide_below=True)]
