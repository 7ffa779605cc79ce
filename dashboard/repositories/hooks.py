"""Receives a forge's webhook. It only starts a sync, so nothing in its body is trusted or read."""

from http import HTTPStatus
from typing import Final

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from dashboard.core.crypto import decrypt
from dashboard.repositories.forges import FORGES
from dashboard.repositories.models import Repository, SyncJob
from dashboard.repositories.scheduling import wake
from diffs.model.limits import MEGABYTE

_LARGEST_BODY: Final = 25 * MEGABYTE  # GitHub's own limit.


@login_not_required
@csrf_exempt
@require_POST
def receive(request: HttpRequest, name: str) -> HttpResponse:
    repository = Repository.objects.filter(name=name).first()
    if repository and _is_authentic(repository, request):
        repository.store(webhook_at=timezone.now())
        wake(SyncJob, repository.pk)
        return HttpResponse(status=HTTPStatus.ACCEPTED)
    # The same answer for both, so that a stranger cannot list the repositories.
    refusal = "The secret is wrong, or there is no such repository."
    return HttpResponse(refusal, "text/plain; charset=utf-8", HTTPStatus.FORBIDDEN)


def _is_authentic(repository: Repository, request: HttpRequest) -> bool:
    secret, body = decrypt(repository.sealed_webhook_secret), request.read(_LARGEST_BODY)
    return FORGES[repository.forge].is_authentic(secret, request.headers, body)
