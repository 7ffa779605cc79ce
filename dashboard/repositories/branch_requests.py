"""Takes a user's request to plan a branch. `branches` does the work, and loads the engine."""

from typing import Final

from django.db.models import QuerySet

from dashboard.accounts.models import User
from dashboard.core.errors import InvalidError, NotFoundError
from dashboard.core.fields import storable
from dashboard.plans.services import may_upload
from dashboard.repositories.models import BranchJob, Mapping, Repository
from dashboard.targets.models import Target
from dashboard.targets.visibility import visible_targets

LONGEST_TITLE: Final = 200


def repository_of(target: Target) -> Repository | None:
    """Return the repository that is mapped to the target. Of several, return the oldest."""
    return Repository.objects.filter(mappings__target=target).order_by("pk").first()


def choices_for(user: User) -> QuerySet[Mapping]:
    """Return the mappings whose target the user can see. The others do not exist for them."""
    mappings = Mapping.objects.filter(target__in=visible_targets(user))
    return mappings.select_related("repository", "target").order_by("repository__name", "target")


def request_plan(user: User, repository: str, target: str, ref: str, title: str = "") -> BranchJob:
    may_upload(user)
    mapping = choices_for(user).filter(repository__name=repository, target__name=target).first()
    if mapping is None:
        raise NotFoundError(f"No repository named {repository!r} is mapped to {target!r}.")
    if not ((ref := ref.strip()) and ref.isprintable() and len(ref) <= 255):
        raise InvalidError("Name a branch, a tag or a commit.", field="ref")
    if len(title) > LONGEST_TITLE:
        raise InvalidError(f"The title must be at most {LONGEST_TITLE} characters.", field="title")
    job = BranchJob.objects.create(
        repository=mapping.repository,
        target=mapping.target,
        user=user,
        ref=ref,
        title=storable(title),
    )
    job.send()
    return job


def get_request(user: User, job_id: int) -> BranchJob:
    own = BranchJob.objects.filter(user=user, target__in=visible_targets(user))
    if job := own.filter(pk=job_id).select_related("repository", "target").first():
        return job
    raise NotFoundError("There is no such request. Its plan, if it made one, is in the list.")
