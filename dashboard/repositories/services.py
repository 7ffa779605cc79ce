"""Connects, changes and disconnects repositories, for both the pages and the REST API."""

import posixpath
import re
import secrets
import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any, Final, TypeAlias, TypedDict, Unpack
from urllib.parse import urlsplit

from django.db import transaction
from django.db.models import Q, QuerySet

from dashboard.accounts.access import require_role
from dashboard.accounts.models import Role, User
from dashboard.audit.log import record
from dashboard.core.crypto import encrypt
from dashboard.core.errors import ConflictError, InvalidError, NotFoundError
from dashboard.core.validation import save_valid
from dashboard.plans.lifecycle import log
from dashboard.plans.models import Closed, Plan
from dashboard.repositories.errors import MissingError, RepositoryError
from dashboard.repositories.forges import forge_of
from dashboard.repositories.forges.base import Status
from dashboard.repositories.models import (
    Check,
    ForgeKind,
    PostedStatus,
    PullState,
    ReportJob,
    Repository,
    SyncJob,
)
from dashboard.repositories.scheduling import wake_both
from dashboard.reviews.closing import close_review
from dashboard.targets.models import Target

# A target's name, and a folder of the repository.
Roots: TypeAlias = Collection[tuple[str, str]]

_MOST_ROOTS: Final = 300
_WITHDRAWAL_SECONDS: Final = 20
_DISCONNECTED: Final = Status("withdrawn", "The repository was disconnected from topoplan.")
_PATH = re.compile(r"(/(?!\.+(/|\Z))[\w.~+-]+){2,}", re.ASCII)
_SHAPES: Final[dict[str, str]] = {
    ForgeKind.GITHUB: "https://github.com/OWNER/NAME",
    ForgeKind.GITLAB: "https://gitlab.com/GROUP/NAME",
    ForgeKind.GITEA: "https://HOST/OWNER/NAME",
}


class Changes(TypedDict, total=False):
    """What is left out stays as it is."""

    url: str
    token: str
    branch: str
    allow_forks: bool
    targets: Roots


def list_repositories(actor: User) -> QuerySet[Repository]:
    require_role(actor, Role.ADMIN)
    return Repository.objects.select_related("syncjob").prefetch_related("mappings__target")


def get_repository(actor: User, name: str) -> Repository:
    if repository := list_repositories(actor).filter(name=name).first():
        return repository
    raise NotFoundError(f"There is no repository named {name!r}.")


def settings_of(repository: Repository) -> dict[str, Any]:
    """Return everything but the token and the webhook's secret."""
    plain = {name: getattr(repository, name) for name in ("forge", "url", "branch", "allow_forks")}
    rows = repository.mappings.all()
    return plain | {"targets": [{"target": row.target.name, "root": row.root} for row in rows]}


def connect(actor: User, name: str, forge: str, **given: Unpack[Changes]) -> tuple[Repository, str]:
    """Test the token and store the repository. Return it with its webhook's secret."""
    require_role(actor, Role.ADMIN)
    secret = secrets.token_hex(32)
    repository = Repository(name=name, forge=forge, sealed_webhook_secret=encrypt(secret.encode()))
    roots = _checked_roots(given.get("targets", ()))
    _set_fields(repository, {"url": "", "token": "", "branch": "", **given})
    repository.name = name or repository.url.rpartition("/")[2]
    with transaction.atomic():
        save_valid(repository)
        _store_roots(repository, roots)
        for model in (SyncJob, ReportJob):
            model.objects.create(repository=repository).send()
        _log(actor, "repository.connected", repository, settings_of(repository))
    return repository, secret


def update(actor: User, name: str, **changes: Unpack[Changes]) -> Repository:
    repository = get_repository(actor, name)
    before, roots = settings_of(repository), _checked_roots(changes.get("targets", ()))
    fields = _set_fields(repository, changes)
    with transaction.atomic():
        repository.store(**{field: getattr(repository, field) for field in fields})
        if repository.branch != before["branch"]:
            repository.store(commit="", rewritten_at=None)
        if repository.url != before["url"]:
            # The new address may lack the statuses, and have another's comment under the same id.
            repository.statuses.update(is_confirmed=False)
            repository.pulls.update(comment_id=None, comment_key="")
        if "targets" in changes:
            _store_roots(repository, roots)
        if "token" in changes:
            repository.store(limited_until=None)
        after = settings_of(repository := get_repository(actor, name))
        details: dict[str, Any] = {k: [v, after[k]] for k, v in before.items() if v != after[k]}
        if details := details | ({"token": "replaced"} if "token" in changes else {}):
            _log(actor, "repository.updated", repository, details)
        wake_both(repository)
    return repository


@transaction.atomic
def replace_webhook_secret(actor: User, name: str) -> str:
    repository, secret = get_repository(actor, name), secrets.token_hex(32)
    repository.store(sealed_webhook_secret=encrypt(secret.encode()), webhook_at=None)
    _log(actor, "repository.updated", repository, {"webhook_secret": "replaced"})
    return secret


def disconnect(actor: User, name: str) -> list[str]:
    """Forget the repository. Return the commits on which the forge may still show an approval."""
    from dashboard.repositories.mirror import remove_unused_mirrors  # Slow to import.

    repository = get_repository(actor, name)
    with transaction.atomic():
        for model in (SyncJob, ReportJob):  # They can then submit no plan and send no status.
            model.objects.filter(repository=repository).delete()
        plans = Plan.objects.filter(checks__pull__repository=repository, closed="")
        for plan in list(plans.select_for_update(no_key=True, of=["self"])):
            close_review(plan, Closed.DISCONNECTED)
        approvals = _posted_approvals(repository)
        _log(actor, "repository.disconnected", repository, {"url": repository.url})
        repository.delete()
        transaction.on_commit(remove_unused_mirrors, robust=True)
    return _withdraw(actor, repository, approvals)


def _posted_approvals(repository: Repository) -> list[PostedStatus]:
    """Return the statuses of plans that may be green. "Not reached" has no link, and stays true."""
    merged = repository.pulls.filter(state=PullState.MERGED).values("head")
    rows = repository.statuses.filter(Q(state="success") & ~Q(url="") | Q(is_confirmed=False))
    return list(rows.exclude(commit__in=merged))


def _withdraw(actor: User, repository: Repository, rows: list[PostedStatus]) -> list[str]:
    """Call the forge at once, since a job would have to keep the token of what was disconnected."""
    deadline, left = time.monotonic() + _WITHDRAWAL_SECONDS, set()
    for row in rows:
        if time.monotonic() < deadline:
            with suppress(RepositoryError):
                forge_of(repository).set_status(row.commit, row.context, _DISCONNECTED, row.ref)
                continue
        left.add(row.commit)
    if left:
        with transaction.atomic():
            _log(actor, "repository.statuses-left", repository, {"commits": sorted(left)})
    return sorted(left)


def sync_now(actor: User, name: str) -> Repository:
    repository = get_repository(actor, name)
    wake_both(repository)
    return repository


@transaction.atomic
def plan_pull_again(user: User, plan: Plan) -> None:
    """Have a new revision made from the pull request's head, although nothing was pushed."""
    require_role(user, Role.PLANNER)
    checks = plan.checks.filter(is_reached=True, pull__state=PullState.OPEN)
    if (check := checks.select_related("pull__repository").first()) is None:
        raise ConflictError("Only the latest plan of an open pull request can be made again.")
    if check.fingerprint:
        Check.objects.filter(pk=check.pk).update(fingerprint="")
        log(user.username, "plan.requested-again", plan)
    wake_both(check.pull.repository)


def _set_fields(repository: Repository, changes: Changes) -> list[str]:
    """Set the fields, and return their names. This calls the forge, so hold no transaction."""
    values: dict[str, Any] = {k: v for k, v in changes.items() if k in ("allow_forks", "branch")}
    if "url" in changes:
        values["url"] = _checked_url(repository.forge, changes["url"])
        if values["url"] != repository.url and "token" not in changes:
            raise InvalidError("Give the token again for a new address.", field="token")
    if "token" in changes:
        if not re.fullmatch(r"[!-~]{1,2000}", token := changes["token"].strip()):
            raise InvalidError("Give the access token, which has no spaces.", field="token")
        values["sealed_token"] = encrypt(token.encode())
    for name, value in values.items():
        setattr(repository, name, value)
    if "token" in changes or "branch" in changes:
        try:
            _test_access(repository)
        except RepositoryError as error:
            raise InvalidError(error.message) from None
    return [*values, *(["branch"] if "branch" in changes else [])]


def _test_access(repository: Repository) -> None:
    forge = forge_of(repository)
    default_branch, may_write = forge.describe()
    if not may_write:
        message = "The token's account cannot write to the repository, so it cannot set statuses."
        raise InvalidError(message, field="token")
    name = repository.branch = repository.branch.strip() or default_branch
    is_valid = name and len(name) <= 255 and name.isprintable()
    if not (is_valid and (name == default_branch or forge.branch_head(name))):
        raise InvalidError(f"The repository has no branch named {name[:255]!r}.", field="branch")
    with suppress(MissingError):  # Gitea says so until it has taken in the first push.
        next(forge.open_pulls(), None)


def _checked_url(forge: str, url: str) -> str:
    """Return the web address in its plain form. An error never repeats it: it may hold a token."""
    if forge not in _SHAPES:
        raise InvalidError("The forge must be github, gitlab or gitea.", field="forge")
    try:
        parts = urlsplit(url.strip())
        path = parts.path.partition("/-/")[0].rstrip("/").removesuffix(".git")
        has_host = re.fullmatch(r"[\w.:\[\]-]+", parts.netloc, re.ASCII) and parts.port != 0
        is_valid = parts.scheme in ("http", "https") and has_host and _PATH.fullmatch(path)
    except ValueError:
        is_valid = False
    if not is_valid or len(url) > 500 or (forge == ForgeKind.GITHUB and path.count("/") > 2):
        message = f"Give the repository's web address, such as {_SHAPES[forge]}, with no user name."
        raise InvalidError(message, field="url")
    return f"{parts.scheme}://{parts.netloc.lower()}{path}"


def _checked_roots(given: Roots) -> set[tuple[Target, str]]:
    if len(given) > _MOST_ROOTS:
        raise InvalidError(f"Map at most {_MOST_ROOTS} roots.", field="targets")
    targets = Target.objects.in_bulk({name for name, _ in given}, field_name="name")
    found = set()
    for name, folder in given:
        root = posixpath.normpath(folder.strip().strip("/") or ".")
        if name not in targets:
            raise InvalidError(f"There is no target named {name!r}.", field="targets")
        if root.partition("/")[0] == ".." or len(root) > 500 or not root.isprintable():
            raise InvalidError("A root must be a path inside the repository.", field="targets")
        found.add((targets[name], root))
    return found


def _store_roots(repository: Repository, roots: set[tuple[Target, str]]) -> None:
    stored = {(row.target, row.root): row for row in repository.mappings.all()}
    for key in stored.keys() - roots:
        stored[key].delete()
    for target, root in roots - stored.keys():
        repository.mappings.get_or_create(target=target, root=root)
    # What was found for other roots must not pass meanwhile.
    changed = {target for target, _ in roots ^ stored.keys()}
    checks = Check.objects.filter(pull__repository=repository, pull__state=PullState.OPEN)
    checks.filter(target__in=changed).update(commit="")


def _log(actor: User, action: str, repository: Repository, details: dict[str, Any]) -> None:
    record(actor.username, action, subject=repository.name, details=details)
