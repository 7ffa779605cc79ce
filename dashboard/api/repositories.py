"""Connected repositories. No route returns a token."""

from datetime import datetime
from typing import Any

from ninja import Field, Query, Router, Schema, Status

from dashboard.api.auth import ApiRequest
from dashboard.api.listing import Body, Listing, Paging
from dashboard.core.jobs import models as jobs
from dashboard.core.web import public_url
from dashboard.plans.services import get_plan, may_upload
from dashboard.repositories import branch_requests, services
from dashboard.repositories.models import BranchJob, ForgeKind, PullRequest, PullState, Repository
from dashboard.repositories.origins import pull_url

router = Router(tags=["repositories"])


class Root(Body):
    target: str
    root: str = Field(".", description="A folder of the repository. `.` is all of it.")


class RepositoryChanges(Body):
    url: str = Field("", description="The web address. A new one needs the token again.")
    token: str = ""
    branch: str = Field("", description="The main branch. Default: the forge's.")
    allow_forks: bool = False
    targets: list[Root] = []

    def given(self) -> dict[str, Any]:
        roots = [(root.target, root.root) for root in self.targets]
        values = self.model_dump(mode="json", exclude_unset=True)
        return values | ({"targets": roots} if "targets" in values else {})


class NewRepository(RepositoryChanges):
    name: str
    forge: ForgeKind
    url: str = Field(description="The web address.")
    token: str


class RepositoryOut(Schema):
    name: str
    forge: ForgeKind
    url: str
    branch: str
    allow_forks: bool
    targets: list[Root]
    roots: list[str] = Field(description="Those found in the main branch at the last sync.")
    webhook_url: str
    is_syncing: bool
    synced_at: datetime | None
    fetches: int
    problems: list[str] = Field(description="Why it cannot be read or written to, in sentences.")


class SecretOut(Schema):
    webhook_secret: str = Field(description="It is not shown again.")


class ConnectedRepository(RepositoryOut, SecretOut):
    pass


class PullOut(Schema):
    number: int
    url: str
    title: str
    author: str
    head: str
    state: PullState
    is_fork: bool
    ended_at: datetime | None
    merged_by: str
    note: str

    @staticmethod
    def resolve_url(pull: PullRequest) -> str:
        return pull_url(pull)


class NewBranchPlan(Body):
    target: str
    ref: str = Field(description="A branch, a tag or a commit.")
    title: str = ""


class BranchPlanOut(Schema):
    id: int
    status: jobs.Status
    error: str
    plan: int | None = Field(alias="plan_number", description="Set once the status is `done`.")


def _show(request: ApiRequest, repository: Repository) -> dict[str, Any]:
    facts = ("name", "synced_at", "fetches", "problems")
    return services.settings_of(repository) | {
        **{name: getattr(repository, name) for name in facts},
        "roots": repository.found_roots,
        "webhook_url": public_url(f"{repository.get_absolute_url()}/webhook", request),
        "is_syncing": repository.syncjob.status in jobs.UNFINISHED,
    }


@router.get("/repositories", response=Listing[RepositoryOut])
def list_repositories(request: ApiRequest, paging: Query[Paging]) -> dict[str, Any]:
    found = services.list_repositories(request.auth)
    return paging.of(request, found, show=lambda repository: _show(request, repository))


@router.post("/repositories", response={201: ConnectedRepository})
def connect_repository(request: ApiRequest, body: NewRepository) -> dict[str, Any]:
    """For admins. 422 if the forge cannot be reached or refuses the token."""
    repository, secret = services.connect(request.auth, **body.given())
    return _show(request, repository) | {"webhook_secret": secret}


@router.get("/repositories/{name}", response=RepositoryOut)
def get_repository(request: ApiRequest, name: str) -> dict[str, Any]:
    return _show(request, services.get_repository(request.auth, name))


@router.patch("/repositories/{name}", response=RepositoryOut)
def update_repository(request: ApiRequest, name: str, body: RepositoryChanges) -> dict[str, Any]:
    """What is left out stays as it is."""
    return _show(request, services.update(request.auth, name, **body.given()))


@router.delete("/repositories/{name}", response={204: None})
def disconnect_repository(request: ApiRequest, name: str) -> None:
    services.disconnect(request.auth, name)


@router.post("/repositories/{name}/sync", response={202: dict[str, str]})
def sync_repository(request: ApiRequest, name: str) -> Status[dict[str, str]]:
    """For admins. Looks for new pull requests and commits now."""
    services.sync_now(request.auth, name)
    return Status(202, {"status": jobs.Status.QUEUED})


@router.post("/repositories/{name}/webhook-secret", response=SecretOut)
def replace_webhook_secret(request: ApiRequest, name: str) -> dict[str, str]:
    return {"webhook_secret": services.replace_webhook_secret(request.auth, name)}


@router.get("/repositories/{name}/pulls", response=Listing[PullOut])
def list_pulls(request: ApiRequest, name: str, paging: Query[Paging]) -> dict[str, Any]:
    return paging.of(request, services.get_repository(request.auth, name).pulls.all(), "-pk")


@router.post("/repositories/{name}/plans", response={202: BranchPlanOut})
def plan_branch(request: ApiRequest, name: str, body: NewBranchPlan) -> Status[BranchJob]:
    """For planners. Fetches a branch, a tag or a commit, and submits its plan."""
    return Status(
        202, branch_requests.request_plan(request.auth, name, body.target, body.ref, body.title)
    )


@router.get("/repositories/{name}/plans/{int:job_id}", response=BranchPlanOut)
def get_branch_plan(request: ApiRequest, name: str, job_id: int) -> BranchJob:
    """For the planner who asked, for a day."""
    return branch_requests.get_request(request.auth, job_id)


@router.post("/plans/{int:plan_id}/replan", response={202: dict[str, str]}, tags=["plans"])
def plan_pull_again(request: ApiRequest, plan_id: int) -> Status[dict[str, str]]:
    """For planners. Makes a new revision of the latest plan of an open pull request."""
    plan = get_plan(request.auth, plan_id)
    may_upload(request.auth)
    services.plan_pull_again(request.auth, plan)
    return Status(202, {"status": jobs.Status.QUEUED})
