"""Talks to GitLab, which calls a pull request a merge request and a comment a note."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Final
from urllib.parse import quote, urlsplit

from pydantic import BaseModel

from dashboard.repositories.errors import RefusedError
from dashboard.repositories.forges.base import (
    CommitId,
    Forge,
    Number,
    Pull,
    Status,
    Text,
    is_same,
)
from dashboard.repositories.forges.http import Api
from dashboard.repositories.models import PullState

_STATES: Final = {"failure": "failed", "withdrawn": "canceled"}
# A merge request is "locked" while it is being merged, which may still fail.
_PULL_STATES: Final = {"merged": PullState.MERGED, "closed": PullState.CLOSED}


class _User(BaseModel):
    username: Text


class _Project(BaseModel):
    default_branch: Text | None = None


class _MergeRequest(BaseModel):
    iid: Number
    title: Text
    state: str
    author: _User | None = None
    sha: CommitId | None = None
    source_branch: Text
    target_branch: Text
    source_project_id: int | None = None
    target_project_id: int
    closed_at: datetime | None = None
    merged_at: datetime | None = None
    merge_user: _User | None = None

    def read(self) -> Pull:
        return Pull(
            number=self.iid,
            title=self.title,
            author=self.author.username if self.author else "",
            state=_PULL_STATES.get(self.state, PullState.OPEN),
            head=self.sha or "",
            branch=self.source_branch,
            base_branch=self.target_branch,
            is_fork=self.source_project_id != self.target_project_id,
            ended_at=self.merged_at or self.closed_at,
            merged_by=self.merge_user.username if self.merge_user else "",
        )


class GitLab(Forge):
    pull_ref = "refs/merge-requests/{}/head"
    pull_link = "/-/merge_requests/{}"
    commit_link = "/-/commit/{}"
    files_link = "/-/blob/{}/"
    branch_path = "/repository/branches/{}"
    comments_path = "/merge_requests/{number}/notes"
    comment_path = "/merge_requests/{number}/notes/{id}"
    edit_method = "PUT"

    def _connect(self) -> Api:
        scheme, host, path, *_ = urlsplit(self.url)
        url = f"{scheme}://{host}/api/v4/projects/{quote(path[1:], safe='')}"
        return Api(url, self.token, {"Authorization": f"Bearer {self.token}"})

    def describe(self) -> tuple[str, bool]:
        # `permissions` leaves out a role that comes from a shared group, so it proves nothing.
        return self.api.get(_Project, "").default_branch or "", True

    def open_pulls(self) -> Iterator[Pull]:
        found = self.api.pages(_MergeRequest, "/merge_requests", state="opened", **self.page_size)
        return map(_MergeRequest.read, found)

    def pull(self, number: int) -> Pull:
        return self.api.get(_MergeRequest, f"/merge_requests/{number}").read()

    def commit_authors(self, number: int) -> set[str]:
        return set()  # GitLab lists only the names and addresses that Git has too.

    def set_status(self, commit: str, context: str, status: Status, ref: str) -> None:
        fields = {
            "state": _STATES.get(status.state, status.state),
            "name": context,
            "description": status.description,
            "ref": ref,
        }
        link = {"target_url": status.url} if status.url else {}
        try:
            self.api.send("POST", f"/statuses/{commit}", fields | link)
        except RefusedError as error:
            # GitLab's statuses are jobs, and a job that is pending cannot be made pending again.
            if not (status.state == "pending" and "Cannot transition status" in error.message):
                raise

    @classmethod
    def is_authentic(cls, secret: bytes, headers: Mapping[str, str], body: bytes) -> bool:
        return is_same(headers.get("X-Gitlab-Token", ""), secret)
