"""Talks to GitHub, GitLab and Gitea through one interface, `base.Forge`."""

from dashboard.core.crypto import decrypt
from dashboard.repositories.forges.base import Forge
from dashboard.repositories.forges.github import Gitea, GitHub
from dashboard.repositories.forges.gitlab import GitLab
from dashboard.repositories.models import ForgeKind, Repository

FORGES: dict[str, type[Forge]] = {
    ForgeKind.GITHUB: GitHub,
    ForgeKind.GITLAB: GitLab,
    ForgeKind.GITEA: Gitea,
}


def forge_of(repository: Repository) -> Forge:
    return FORGES[repository.forge](repository.url, decrypt(repository.sealed_token).decode())
