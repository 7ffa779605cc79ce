"""Creates the Terraformer for a job, once its users and target are checked."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from dashboard.accounts.models import User
from dashboard.core.errors import ConflictError
from dashboard.core.jobs.models import Job
from dashboard.core.jobs.queues import TERRAFORM_QUEUE
from dashboard.targets.baseline import connect
from dashboard.targets.models import Target
from dashboard.workspaces.access import require_allowed
from diffs.applying.terraformers import TerraformerFactory
from diffs.terraform.terraformer.run import Runtime
from diffs.terraform.terraformer.terraformer import Terraformer


@contextmanager
def terraformer_for(
    job: Job, target: Target | None, workspace: dict[str, str], *users: User
) -> Iterator[Terraformer]:
    """Repeat the checks of the submission, since users and targets can change while a job waits."""
    for user in users:
        require_allowed(User.objects.get(pk=user.pk))
    if job.queue != TERRAFORM_QUEUE:
        raise ConflictError(f"Terraform runs only on the {TERRAFORM_QUEUE} queue. Plan again.")
    connection = connect(target) if target and target.workspace == workspace else None
    if connection is None:
        raise ConflictError(f"{target} no longer names the workspace of this plan.")
    # A run stops at SIGTERM, saves its state and repeats the signal. The job must outlive that
    # to record what happened.
    previous = signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        yield TerraformerFactory(_runtime()).new(connection, **workspace)
    finally:
        signal.signal(signal.SIGTERM, previous)


def _runtime() -> Runtime:
    plugins = settings.TERRAFORM_PLUGIN_DIR
    return Runtime(
        program=settings.TERRAFORM_PROGRAM or None,
        time_limit=settings.TERRAFORM_SECONDS,
        grace=settings.TERRAFORM_GRACE_SECONDS,
        environment={n: os.environ[n] for n in settings.TERRAFORM_ENVIRONMENT if n in os.environ},
        plugin_dir=Path(plugins) if plugins else None,
        recovery_dir=settings.DATA_DIR / "terraform-recovery",
    )
