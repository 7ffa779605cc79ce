"""Runs queued jobs in the test's own process."""

from dashboard.core.jobs.models import job_models
from dashboard.core.jobs.runner import execute


def run_jobs():
    """Run every job that is due, and those that they queue. Returns how many ran."""
    ran = 0
    while due := [(model, job.pk) for model in job_models() for job in model.due().order_by("pk")]:
        for model, pk in due:
            if job := model.claim(pk):
                execute(job)
                ran += 1
    return ran
