"""The public Python API. Programs written against these names keep working in later releases."""

from diffs.applying.terraformers import TerraformerFactory
from diffs.assess.ignore import parse_rules
from diffs.inputs.builder import build, build_sides
from diffs.inputs.options import BuildOptions
from diffs.kube.connect import from_files as connect
from diffs.kube.live import LiveCluster
from diffs.load.sources import open_path, open_upload
from diffs.merge.dry_run import should_skip_immutability_checks
from diffs.merge.emulated import EmulatedApply
from diffs.merge.helper import PatchHelper, PatchHelperFactory, PatchOptions
from diffs.merge.schemas import Schemas
from diffs.merge.two_way import TwoWayMerge
from diffs.model.errors import InputError, TopoplanError
from diffs.model.limits import Limits
from diffs.model.plan import Plan
from diffs.planning.planner import make_plan
from diffs.planning.request import PlanInputs, PlanOptions
from diffs.report.document import plan_from_json, plan_to_json
from diffs.report.html import render_html
from diffs.report.markdown import render_markdown
from diffs.report.text import render_text
from diffs.terraform.terraformer.errors import (
    LockedError,
    RunError,
    StalePlanError,
    StateNotFoundError,
    StateNotSavedError,
    VariablesNotFoundError,
)
from diffs.terraform.terraformer.run import Runtime

__all__ = [
    "BuildOptions",
    "EmulatedApply",
    "InputError",
    "Limits",
    "LiveCluster",
    "LockedError",
    "PatchHelper",
    "PatchHelperFactory",
    "PatchOptions",
    "Plan",
    "PlanInputs",
    "PlanOptions",
    "RunError",
    "Runtime",
    "Schemas",
    "StalePlanError",
    "StateNotFoundError",
    "StateNotSavedError",
    "TerraformerFactory",
    "TopoplanError",
    "TwoWayMerge",
    "VariablesNotFoundError",
    "build",
    "build_sides",
    "connect",
    "make_plan",
    "open_path",
    "open_upload",
    "parse_rules",
    "plan_from_json",
    "plan_to_json",
    "render_html",
    "render_markdown",
    "render_text",
    "should_skip_immutability_checks",
]
