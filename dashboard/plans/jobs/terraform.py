"""Runs `terraform plan` on uploaded configuration, then hands the job to the default queue."""

from django.conf import settings

from dashboard.core.errors import InvalidError
from dashboard.core.jobs.queues import DEFAULT_QUEUE
from dashboard.plans.inputs import saved_plans
from dashboard.plans.inputs.uploads import stored_upload
from dashboard.plans.models import Plan, PlanJob
from dashboard.plans.requests import TERRAFORM
from dashboard.workspaces.configuration import root_module
from dashboard.workspaces.masking import shown_cause
from dashboard.workspaces.terraformer import terraformer_for
from diffs.load.sources import open_upload
from diffs.terraform.terraformer.errors import RunError


def plan_configuration(job: PlanJob, plan: Plan) -> None:
    """Run and save the plan. A destroy without an upload uses the workspace's stored files."""
    with terraformer_for(job, plan.target, plan.workspace, plan.author) as terraformer:
        upload = open_upload(stored_upload(plan, TERRAFORM), settings.LIMITS)
        files = root_module(upload) if upload else None
        try:
            saved = terraformer.plan(files, destroy=plan.options["destroy"])
        except RunError as error:
            raise InvalidError(shown_cause(error)) from None
    with job.holding():
        saved_plans.keep(plan, saved.data, saved.json)
        job.defer(queue=DEFAULT_QUEUE)
