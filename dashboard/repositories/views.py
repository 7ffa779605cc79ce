"""Serves the admin's pages for repositories, and a planner's pages for planning from one."""

from datetime import timedelta
from typing import Any, Final

from django.contrib import messages
from django.db import transaction
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from dashboard.accounts.access import require_role, signed_in
from dashboard.accounts.models import Role
from dashboard.core.errors import ConflictError
from dashboard.core.forms import posted, shown_on
from dashboard.core.htmx import is_fragment
from dashboard.core.jobs.models import UNFINISHED, Status
from dashboard.core.web import public_url
from dashboard.plans.services import get_plan, may_upload
from dashboard.repositories import branch_requests, services, statuses
from dashboard.repositories.forms import BranchForm, ConnectForm, RootsForm, SettingsForm
from dashboard.repositories.models import PullState, Repository
from dashboard.repositories.origins import pull_url
from dashboard.targets.models import Target
from dashboard.targets.services import create_target
from diffs.model.wording import some_of

_MOST_OPEN: Final = 200
_MOST_ENDED: Final = 10


@sensitive_post_parameters()
def repository_list(request: HttpRequest) -> HttpResponse:
    actor = signed_in(request)
    repositories, form = services.list_repositories(actor), ConnectForm(posted(request))
    if form.is_valid():
        with shown_on(form):
            repository, _ = services.connect(actor, **form.cleaned_data)
            messages.success(request, f"The token works. Connected {repository}.")
            return redirect(repository)
    open_pulls = Count("pulls", filter=Q(pulls__state=PullState.OPEN))
    context = {
        "repositories": repositories.annotate(open=open_pulls).order_by("name"),
        "form": form,
    }
    return render(request, "repositories/list.html", context)


@sensitive_post_parameters()
def detail(request: HttpRequest, name: str) -> HttpResponse:
    actor = signed_in(request)
    repository = services.get_repository(actor, name)
    form = SettingsForm(posted(request), services.settings_of(repository))
    if form.is_valid():
        with shown_on(form):
            services.update(actor, name, **form.changes())
            messages.success(request, f"Saved {repository}.")
            return redirect(repository)
    return _detail(request, repository, form=form)


@require_POST
def map_roots(request: HttpRequest, name: str) -> HttpResponse:
    actor = signed_in(request)
    repository = services.get_repository(actor, name)
    form = RootsForm(request.POST, repository)
    if form.is_valid():
        with shown_on(form), transaction.atomic():
            roots = form.roots()
            known = Target.objects.values_list("name", flat=True)
            new = [create_target(actor, one) for one in sorted({t for t, _ in roots} - {*known})]
            services.update(actor, name, targets=roots)
            added = "".join(f" Added the target {target}." for target in new)
            messages.success(request, f"Saved the roots.{added}")
            return redirect(repository)
    return _detail(request, repository, roots_form=form)


@require_POST
def sync(request: HttpRequest, name: str) -> HttpResponse:
    return redirect(services.sync_now(signed_in(request), name))


@require_POST
def new_secret(request: HttpRequest, name: str) -> HttpResponse:
    """Show the secret in this response only, since a redirect would have to store it."""
    secret = services.replace_webhook_secret(signed_in(request), name)
    return _detail(request, services.get_repository(signed_in(request), name), secret=secret)


@require_POST
def disconnect(request: HttpRequest, name: str) -> HttpResponse:
    if left := services.disconnect(signed_in(request), name):
        commits = some_of([commit[:10] for commit in left])
        problem = f"The forge did not take the new statuses, so it may still let {commits} merge."
        messages.error(request, f"{problem} Close those pull requests, or push to them.")
    messages.success(request, f"Disconnected {name}. Revoke its token on the forge.")
    return redirect("repositories:list")


def _detail(request: HttpRequest, repository: Repository, **given: Any) -> HttpResponse:
    targets = statuses.mapped_targets(repository)
    found = statuses.verdicts(statuses.open_pulls(repository).reverse()[:_MOST_OPEN], targets)
    ended = repository.pulls.exclude(state=PullState.OPEN).order_by("-ended_at")[:_MOST_ENDED]
    is_syncing, rewritten = repository.syncjob.status in UNFINISHED, repository.rewritten_at
    is_planning = any(v.plan and not v.plan.is_finished for own in found.values() for v in own)
    context = {
        "repository": repository,
        "form": SettingsForm(None, services.settings_of(repository)),
        "roots_form": RootsForm(None, repository),
        "target_names": Target.objects.values_list("name", flat=True),
        "is_mapped": bool(targets),
        "pulls": [(pull, pull_url(pull), found.get(pull)) for pull in (*found, *ended)],
        "was_rewritten": rewritten and timezone.now() - rewritten < timedelta(days=7),
        "is_syncing": is_syncing,
        "is_busy": is_syncing or is_planning,
        "webhook_url": public_url(reverse("repositories:webhook", args=[repository]), request),
    }
    return render(request, "repositories/detail.html", context | given)


def plan_branch(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    require_role(user, Role.PLANNER)
    form = BranchForm(posted(request), user, request.GET.dict())
    if form.is_valid():
        with shown_on(form):
            given = form.cleaned_data
            repository, _, target = given["place"].partition("/")
            job = branch_requests.request_plan(
                user, repository, target, given["ref"], given["title"]
            )
            return redirect("from-git:fetching", job.pk)
    return render(request, "repositories/branch.html", {"form": form})


@require_safe
def fetching(request: HttpRequest, job_id: int) -> HttpResponse:
    job = branch_requests.get_request(signed_in(request), job_id)
    if is_fragment(request):
        is_waiting = job.status in UNFINISHED
        return HttpResponse(status=204) if is_waiting else HttpResponseClientRefresh()
    if job.status == Status.DONE:
        return redirect("plans:detail", job.plan_number)
    return render(request, "repositories/fetching.html", {"job": job})


@require_POST
def plan_pull_again(request: HttpRequest, plan_id: int) -> HttpResponse:
    user = signed_in(request)
    plan = get_plan(user, plan_id)
    may_upload(user)
    try:
        services.plan_pull_again(user, plan)
        messages.success(request, "The pull request is being planned again.")
    except ConflictError as error:
        messages.error(request, error.message)
    return redirect(f"{reverse('plans:list')}?q={plan.repository}%23{plan.pull or ''}")
