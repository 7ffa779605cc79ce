"""Describes, for a plan's page, which commits the plan was made from and where they are."""

from collections.abc import Collection

from dashboard.plans.requests import GitOrigin
from dashboard.repositories.forges import FORGES
from dashboard.repositories.models import PullRequest, Repository


def pull_url(pull: PullRequest) -> str:
    repository = pull.repository
    return repository.url + FORGES[repository.forge].pull_link.format(pull.number)


def git_origin(
    repository: Repository,
    commit: str,
    base: str | None,
    *,
    branch: str,
    authors: Collection[str],
    pull: PullRequest | None = None,
) -> GitOrigin:
    forge, url = FORGES[repository.forge], repository.url
    return GitOrigin(
        repository=repository.name,
        pull=pull.number if pull else None,
        pull_url=pull_url(pull) if pull else "",
        pull_author=pull.author if pull else "",
        branch=branch,
        commit=commit,
        commit_url=url + forge.commit_link.format(commit),
        files_url=url + forge.files_link.format(commit),
        base_files_url=url + forge.files_link.format(base) if base else "",
        authors=sorted({name.lower() for name in authors} - {""}),
    )
