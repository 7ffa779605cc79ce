"""Plans a branch, a tag or a commit of a connected repository, outside any pull request."""

from dashboard.plans.services import submit
from dashboard.repositories.branch_requests import LONGEST_TITLE, repository_of
from dashboard.repositories.errors import RepositoryError
from dashboard.repositories.inputs import Edit, PlanInput
from dashboard.repositories.mirror import Mirror
from dashboard.repositories.models import BranchJob, Repository
from dashboard.repositories.origins import git_origin
from dashboard.targets.models import Target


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
        request = build.request(job.title or f"{job.ref} of {repository}"[:LONGEST_TITLE], origin)
    with job.holding():
        job.finish(plan_number=submit(job.user, request).pk)
