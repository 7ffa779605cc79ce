"""Talks to GitHub, and to Gitea and Forgejo, whose API is modelled on GitHub's."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal
from urllib.parse import urlsplit

from pydantic import BaseModel

from dashboard.repositories.forges.base import CommitId, Forge, Number, Pull, Status, Text
from dashboard.repositories.forges.http import Api
from dashboard.repositories.models import PullState


class _User(BaseModel):
    login: Text = ""


class _Permissions(BaseModel):
    push: bool = True


class _Repository(BaseModel):
    default_branch: Text
    permissions: _Permissions = _Permissions()


class _Identified(BaseModel):
    id: int


class _End(BaseModel):
    ref: Text
    sha: CommitId | Literal[""]
    repo: _Identified | None = None


class _Pull(BaseModel):
    number: Number
    title: Text
    state: str
    user: _User | None = None
    head: _End
    base: _End
    closed_at: datetime | None = None
    merged_at: datetime | None = None
    merged_by: _User | None = None

    def read(self) -> Pull:
        ended = PullState.MERGED if self.merged_at else PullState.CLOSED
        # Gitea gives this in place of a deleted branch, and for a pull request pushed with AGit,
        # which anybody who can read the repository may open.
        has_branch = not self.head.ref.startswith("refs/pull/")
        return Pull(
            number=self.number,
            title=self.title,
            author=self.user.login if self.user else "",
            state=PullState.OPEN if self.state == "open" else ended,
            head=self.head.sha,
            branch=self.head.ref if has_branch else "",
            base_branch=self.base.ref,
            is_fork=not (has_branch and self.head.repo and self.head.repo == self.base.repo),
            ended_at=self.merged_at or self.closed_at,
            merged_by=self.merged_by.login if self.merged_by else "",
        )


class _Commit(BaseModel):
    author: _User | None = None


class GitHub(Forge):
    git_user = "x-access-token"
    pull_link = "/pull/{}"
    files_link = "/blob/{}/"

    def _connect(self) -> Api:
        scheme, host, path, *_ = urlsplit(self.url)
        is_cloud = host == "github.com" or host.endswith(".ghe.com")
        root = f"https://api.{host}" if is_cloud else f"{scheme}://{host}/api/v3"
        headers = {"Authorization": f"Bearer {self.token}", "Accept": "application/vnd.github+json"}
        return Api(f"{root}/repos{path}", self.token, headers)

    def describe(self) -> tuple[str, bool]:
        found = self.api.get(_Repository, "")
        return found.default_branch, found.permissions.push

    def open_pulls(self) -> Iterator[Pull]:
        return map(_Pull.read, self.api.pages(_Pull, "/pulls", state="open", **self.page_size))

    def pull(self, number: int) -> Pull:
        return self.api.get(_Pull, f"/pulls/{number}").read()

    def commit_authors(self, number: int) -> set[str]:
        return {commit.author.login for commit in self._commits(number) if commit.author}

    def _commits(self, number: int, **query: object) -> Iterator[_Commit]:
        return self.api.pages(_Commit, f"/pulls/{number}/commits", **self.page_size, **query)

    def set_status(self, commit: str, context: str, status: Status, ref: str) -> None:
        fields = {
            "state": "pending" if status.state == "withdrawn" else status.state,
            "context": context,
            "description": status.description,
            "target_url": status.url or None,
        }
        self.api.send("POST", f"/statuses/{commit}", fields)


class Gitea(GitHub):
    pull_link = "/pulls/{}"
    files_link = "/src/commit/{}/"
    page_size = {"limit": 50}

    def _connect(self) -> Api:
        site, owner, name = self.url.rsplit("/", 2)
        headers = {"Authorization": f"token {self.token}"}
        return Api(f"{site}/api/v1/repos/{owner}/{name}", self.token, headers)

    def _commits(self, number: int, **query: object) -> Iterator[_Commit]:
        return super()._commits(number, verification="false", files="false")  # Both are slow.
