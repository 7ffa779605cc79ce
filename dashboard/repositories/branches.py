"""Plans a branch, a tag or a commit of a connected repository, outside any pull request."""

from dashboard.repositories.errors import RepositoryError
from dashboard.repositories.inputs import Edit, PlanInput
from dashboard.repositories.mirror import Mirror
from dashboard.repositories.models import Repository
from dashboard.targets.models import Target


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
