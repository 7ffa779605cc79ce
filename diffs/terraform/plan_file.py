"""Tell a Terraform or OpenTofu plan in JSON from everything that it is mistaken for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Final

from diffs.model.errors import InputError
from diffs.model.values import Json, Object

_COMMANDS: Final = (
    "run `terraform plan -out=PLANFILE`, then `terraform show -json PLANFILE > plan.json` "
    "(or the same with `tofu`), and use plan.json"
)
HCL_SUFFIXES: Final = (".tf", ".tofu", ".tf.json", ".tofu.json", ".tfvars", ".tfvars.json")
HCL: Final = f"Terraform configuration is not planned here, since that runs code; {_COMMANDS}"
_PLAN_SECTIONS: Final = frozenset(
    {"planned_values", "resource_changes", "resource_drift", "output_changes", "errored"}
    | {"configuration", "prior_state", "action_invocations", "deferred_changes"}
)


@dataclass(frozen=True)
class PlanFile:
    """A Terraform plan in JSON, with the name of its file."""

    file: str
    content: Object = field(repr=False)


def recognise_plan(documents: Sequence[Json], file: str) -> PlanFile | None:
    """The plan in a file, or None if the file has nothing to do with Terraform."""
    first = documents[0] if documents else None
    if not isinstance(first, dict) or "kind" in first:
        return None
    if "@level" in first and "@message" in first:
        raise InputError(
            f"this is the streaming log of `plan -json`, not a plan; {_COMMANDS}", file
        )
    is_plan = "format_version" in first and not _PLAN_SECTIONS.isdisjoint(first)
    is_shown = "format_version" in first and ("terraform_version" in first or len(first) == 1)
    version = str(first.get("format_version"))
    if (is_plan or is_shown) and version.partition(".")[0] != "1":
        raise InputError(
            f"plan format version {version[:20]} is not supported, only 1.x; with Terraform 1.1 "
            f"or later, or with OpenTofu, {_COMMANDS}",
            file,
        )
    if is_plan and len(documents) > 1:
        raise InputError("a file may hold one Terraform plan and nothing else", file)
    if is_plan:
        return PlanFile(file, first)
    if is_shown or ("lineage" in first and "serial" in first):
        raise InputError(f"this is Terraform state, not a plan; {_COMMANDS}", file)
    return None
