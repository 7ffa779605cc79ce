"""Defines what topoplan needs of a forge."""

import hmac
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, ClassVar, Literal, NamedTuple, TypeAlias
from urllib.parse import quote

from pydantic import AfterValidator, BaseModel, Field

from dashboard.core.fields import storable
from dashboard.repositories.errors import MissingError, MovedError
from dashboard.repositories.forges.http import Api
from dashboard.repositories.models import PullState

# What a forge says goes into the database and onto git's command line, so it is checked first.
CommitId: TypeAlias = Annotated[str, Field(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$")]
Number: TypeAlias = Annotated[int, Field(gt=0, lt=2**63)]
Text: TypeAlias = Annotated[str, AfterValidator(storable)]
# "withdrawn" replaces a success that no longer holds, on a commit that is no longer planned.
State: TypeAlias = Literal["pending", "success", "failure", "withdrawn"]


class Status(NamedTuple):
    state: State
    description: str
    url: str = ""


@dataclass(frozen=True, kw_only=True)
class Pull:
    number: int
    title: str
    author: str
    state: PullState
    # Empty if the forge names none, as when the branch was deleted.
    head: str
    branch: str
    base_branch: str
    is_fork: bool
    ended_at: datetime | None
    merged_by: str


class Comment(BaseModel):
    id: Number
    body: str | None = None


class Forge(ABC):
    """Every method that calls the forge raises RepositoryError."""

    # The user name that goes with the token in Git over HTTP.
    git_user: ClassVar[str] = "oauth2"
    # Each takes a pull request's number or a commit. The links start at the repository's URL.
    pull_ref: ClassVar[str] = "refs/pull/{}/head"
    pull_link: ClassVar[str]
    commit_link: ClassVar[str] = "/commit/{}"
    files_link: ClassVar[str]
    # These start at the repository's URL in the API.
    branch_path: ClassVar[str] = "/branches/{}"
    comments_path: ClassVar[str] = "/issues/{number}/comments"
    comment_path: ClassVar[str] = "/issues/comments/{id}"
    edit_method: ClassVar[str] = "PATCH"
    page_size: ClassVar[Mapping[str, object]] = {"per_page": 100}

    def __init__(self, url: str, token: str) -> None:
        self.url, self.token = url, token
        self.api = self._connect()

    @abstractmethod
    def _connect(self) -> Api: ...

    @abstractmethod
    def describe(self) -> tuple[str, bool]:
        """Return the default branch, and False if the token is known to be unable to write."""

    @abstractmethod
    def open_pulls(self) -> Iterator[Pull]: ...

    @abstractmethod
    def pull(self, number: int) -> Pull: ...

    @abstractmethod
    def commit_authors(self, number: int) -> set[str]:
        """Return the accounts that the forge credits with the commits of a pull request."""

    @abstractmethod
    def set_status(self, commit: str, context: str, status: Status, ref: str) -> None:
        """Set a commit status. `ref` names the pull request's branch, for forges that need it."""

    def branch_head(self, name: str) -> str | None:
        try:
            commit = self.api.get(_Branch, self.branch_path.format(quote(name, safe=""))).commit
        except (MissingError, MovedError):  # GitHub redirects from the old name of a branch.
            return None
        return commit.sha or commit.id

    def comments(self, number: int) -> Iterator[Comment]:
        return self.api.pages(Comment, self.comments_path.format(number=number), **self.page_size)

    def add_comment(self, number: int, body: str) -> int:
        answer = self.api.send("POST", self.comments_path.format(number=number), {"body": body})
        return self.api.parse(Comment, answer).id

    def edit_comment(self, number: int, comment_id: int, body: str) -> None:
        path = self.comment_path.format(number=number, id=comment_id)
        self.api.send(self.edit_method, path, {"body": body})

    def delete_comment(self, number: int, comment_id: int) -> None:
        self.api.send("DELETE", self.comment_path.format(number=number, id=comment_id))

    @classmethod
    def is_authentic(cls, secret: bytes, headers: Mapping[str, str], body: bytes) -> bool:
        """Tell whether a webhook's request comes from the forge. Gitea signs as GitHub does."""
        expected = f"sha256={hmac.digest(secret, body, 'sha256').hex()}"
        return is_same(headers.get("X-Hub-Signature-256", ""), expected.encode())


def is_same(given: str, expected: bytes) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected)


class _Commit(BaseModel):
    sha: CommitId | None = None
    id: CommitId | None = None


class _Branch(BaseModel):
    commit: _Commit
