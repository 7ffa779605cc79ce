"""Plans a branch, a tag or a commit of a connected repository, outside any pull request."""

from typing import Final

from django.db.models import QuerySet

from dashboard.accounts.models import User
from dashboard.core.errors import InvalidError, NotFoundError
from dashboard.core.fields import storable
from dashboard.plans.services import may_upload, submit
from dashboard.repositories.errors import RepositoryError
from dashboard.repositories.inputs import Edit, PlanInput
from dashboard.repositories.mirror import Mirror
from dashboard.repositories.models import BranchJob, Mapping, Repository
from dashboard.repositories.origins import git_origin
from dashboard.targets.models import Target
from dashboard.targets.visibility import visible_targets

_LONGEST_TITLE: Final = 200


def repository_of(target: Target) -> Repository | None:
    """Return the repository that is mapped to the target. Of several, return the oldest."""
    return Repository.objects.filter(mappings__target=target).order_by("pk").first()


def main_branch_input(target: Target) -> PlanInput | None:
    """Return the files and options that plan the main branch of the target's repository.

    This fetches and builds, so call it in a job. It raises RepositoryError or InputError.
    """
    repository = repository_of(target)
    if repository is None:
        return None
    with Mirror(repository) as mirror:
        mirror.fetch()
        head = mirror.snapshot(main_commit(repository, mirror))
        return Edit(repository.url, repository.roots_by_target(), head, None).build(target).pack()


def main_commit(repository: Repository, mirror: Mirror) -> str:
    if commit := mirror.branch(repository.branch):
        return commit
    raise no_main_branch(repository)


def no_main_branch(repository: Repository) -> RepositoryError:
    return RepositoryError(
        f"The main branch {repository.branch} does not exist; restore it, or name another."
    )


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
    if len(title) > _LONGEST_TITLE:
        raise InvalidError(f"The title must be at most {_LONGEST_TITLE} characters.", field="title")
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


def run_branch_job(job: BranchJob) -> None:
    """Plan what the commit adds to the main branch or, if that holds it, to its first parent."""
    repository = job.repository
    if job.target not in (roots := repository.roots_by_target()):
        raise RepositoryError(f"{repository} is no longer mapped to {job.target}.")
    with Mirror(repository) as mirror:
        mirror.fetch()
        if (commit := mirror.find(job.ref)) is None:
            raise RepositoryError(f"{repository} has no branch, tag or commit {job.ref!r}.")
        if (base := mirror.merge_base(main_commit(repository, mirror), commit)) is None:
            raise RepositoryError(f"{job.ref} shares no history with {repository.branch}.")
        base = mirror.parent(commit) if base == commit else base
        old = mirror.snapshot(base) if base else None
        edit = Edit(repository.url, roots, mirror.snapshot(commit), old)
        build, authors = edit.build(job.target), mirror.authors(base, commit)
        origin = git_origin(repository, commit, base, branch=job.ref, authors=authors)
        request = build.request(job.title or f"{job.ref} of {repository}"[:_LONGEST_TITLE], origin)
    with job.holding():
        job.finish(plan_number=submit(job.user, request).pk)
