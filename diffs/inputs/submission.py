"""Hold one side of a plan, once it is read and built."""

from dataclasses import dataclass, field

from diffs.model.diagnostic import Diagnostic
from diffs.model.resource import Resource
from diffs.terraform.plan_file import PlanFile


@dataclass
class Submission:
    """One side of a plan, read and built."""

    resources: list[Resource] = field(default_factory=list)
    terraform: list[PlanFile] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
