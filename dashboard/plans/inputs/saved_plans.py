"""The plan that Terraform saved, encrypted. It is what an approval is for and an apply runs."""

import hashlib

import orjson

from dashboard.core.errors import InvalidError
from dashboard.plans.inputs.uploads import SAVED_PLAN, seal, stored_upload
from dashboard.plans.models import Plan
from diffs.inputs.submission import Submission
from diffs.model.diagnostic import Diagnostic
from diffs.terraform.plan_file import PlanFile


def keep(plan: Plan, data: bytes, json: bytes) -> None:
    plan.uploads.create(side=SAVED_PLAN, sealed=seal([("data", data), ("json", json)]))


def is_kept(plan: Plan) -> bool:
    return plan.uploads.filter(side=SAVED_PLAN).exists()


def load(plan: Plan) -> tuple[bytes, PlanFile]:
    """The bytes to apply, and their JSON. That holds their hash, so its digest covers them."""
    files = dict(stored_upload(plan, SAVED_PLAN))
    content = orjson.loads(files["json"]) | {"saved": hashlib.sha256(files["data"]).hexdigest()}
    return files["data"], PlanFile(plan.workspace_label, content)


def add_to(submission: Submission, plan: Plan) -> None:
    if submission.terraform:
        raise InvalidError("Upload Terraform's configuration or its plan in JSON, not both.")
    submission.terraform.append(load(plan)[1])
    if plan.options.get("destroy"):
        message = (
            f"This destroys everything in the workspace {plan.workspace_label}, then deletes its "
            "configuration, variables and state."
        )
        submission.diagnostics.append(Diagnostic("warning", "terraform-destroy", message))
