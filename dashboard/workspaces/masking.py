"""What users may see of a run. Terraform itself hides only the values that are marked."""

import re
from collections.abc import Mapping, Set
from typing import Final

from dashboard.core.fields import storable
from diffs.assess.redaction.redact import Redactor
from diffs.assess.redaction.scrubber import Scrubber
from diffs.model.values import Object
from diffs.terraform.changes import terraform_units
from diffs.terraform.plan_file import PlanFile
from diffs.terraform.terraformer.errors import RunError
from diffs.terraform.terraformer.scrubbing import scrub
from diffs.terraform.terraformer.state import Output

_LONGEST_LOG: Final = 100_000
_LONGEST_CAUSE: Final = 3000
# An error quotes the source and the values in it, and a finished apply lists its outputs.
_QUOTED_SOURCE = re.compile(r"^ *(\d+:|├─|│).*\n?", re.MULTILINE)
_OUTPUTS = re.compile(r"^Outputs:$.*", re.MULTILINE | re.DOTALL)
_FROM_FIRST_ERROR = re.compile(r"^Error: .*", re.MULTILINE | re.DOTALL)


def secrets_of(plan: PlanFile) -> set[str]:
    return {secret for unit in terraform_units([plan]) for secret in unit().secrets}


def shown_log(log: str, secrets: Set[str]) -> str:
    text = _OUTPUTS.sub("", _QUOTED_SOURCE.sub("", log))
    # The one finds a value that was wrapped over lines, the other what only looks like a secret.
    text = Scrubber(secrets).message(scrub(text, secrets))
    text = re.sub(r"\n{3,}", "\n\n", storable(text)).strip()
    return text if len(text) <= _LONGEST_LOG else f"…{text[-_LONGEST_LOG:]}"


def shown_cause(error: RunError) -> str:
    """Why planning failed. What precedes the errors can be a partial plan, with its values."""
    errors = _FROM_FIRST_ERROR.search(error.log)
    text = f"{error}\n\n{errors[0] if errors else ''}"
    return shown_log(text, set())[:_LONGEST_CAUSE]


def shown_outputs(outputs: Mapping[str, Output], secrets: Set[str]) -> list[Object]:
    """Redacted as the outputs of a plan are, which also hides unmarked copies of `secrets`."""
    created = {
        name: {"actions": ["create"], "after": output.value, "after_sensitive": output.sensitive}
        for name, output in sorted(outputs.items())
    }
    variables = {str(n): {"sensitive": True, "default": s} for n, s in enumerate(secrets)}
    plan = {"output_changes": created, "configuration": {"root_module": {"variables": variables}}}
    findings = terraform_units([PlanFile("outputs", plan)])[0]()
    return [
        {"name": c.name, "value": (c.after or {}).get("value"), "sensitive": bool(c.sensitive)}
        for c in Redactor(findings).changes(findings.changes)
    ]
