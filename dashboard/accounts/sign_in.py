"""Signing in and out: by password, by one-time link, and between the demo's users."""

from http import HTTPStatus

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.middleware.csrf import get_token
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from dashboard.accounts import links, throttle
from dashboard.accounts.access import signed_in
from dashboard.accounts.demo import other_demo_user
from dashboard.accounts.models import User
from dashboard.accounts.users import find_user
from dashboard.audit.log import ANONYMOUS, record
from dashboard.core.errors import NotFoundError
from dashboard.core.web import client_ip

# Such a session may set a password without the old one, which is how a lost one is replaced.
CAME_BY_LINK = "came_by_link"


@transaction.atomic
def start_session(request: HttpRequest, user: User, method: str) -> None:
    auth.login(request, user, "django.contrib.auth.backends.ModelBackend")
    request.session[CAME_BY_LINK] = method == "link"
    details = {"method": method, "address": client_ip(request)}
    record(user.username, "session.started", subject=user.username, details=details)


def sign_in_page(
    request: HttpRequest,
    problem: str = "",
    status: int = HTTPStatus.OK,
    form: AuthenticationForm | None = None,
) -> HttpResponse:
    context = {
        "form": form or AuthenticationForm(request),
        "problem": problem,
        "next": next_url(request),
        "sso_name": settings.OIDC.name if settings.OIDC else None,
    }
    return render(request, "accounts/login.html", context, status=status)


@login_not_required
@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def login(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return sign_in_page(request)
    name = User.normalize_username(request.POST.get("username", "").strip()).replace("\0", "")
    # Counted under the stored name, whichever spellings the database takes for it.
    claimed = find_user(name)
    limits = throttle.limits(client_ip(request), claimed.username if claimed else name)
    if not throttle.take_attempt(limits):
        return _too_many(request)
    form = AuthenticationForm(request, request.POST)
    if claimed is None or not form.is_valid():
        details = {"method": "password", "address": client_ip(request)}
        subject = claimed.username if claimed else ""
        record(ANONYMOUS, "session.refused", subject=subject, details=details)
        return sign_in_page(request, form=form)
    throttle.give_back(limits)
    start_session(request, claimed, "password")
    return redirect(next_url(request))


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def link(request: HttpRequest, secret: str) -> HttpResponse:
    """Signs in on POST only, since chat previews and mail scanners GET every link they see."""
    # A valid link works even when the limit is reached: it is the way back in.
    found = links.find_link(secret)
    if found and request.method != "POST":
        return render(request, "accounts/link.html")
    with transaction.atomic():
        if found and links.redeem(found):
            user = found.user
            throttle.forget(user.username, client_ip(request))
            start_session(request, user, "link")
            if user.has_usable_password():
                messages.info(request, "Lost your password? Set a new one in your account.")
            return redirect(next_url(request))
    if not throttle.take_attempt(throttle.limits(client_ip(request))):
        return _too_many(request)
    problem = "That link has been used or has expired. Ask for a new one."
    return sign_in_page(request, problem, HTTPStatus.FORBIDDEN)


@login_not_required
@require_GET
def session(request: HttpRequest) -> HttpResponse:
    """Tells an open page who is signed in now, and which CSRF token its forms need."""
    return JsonResponse({"user": request.user.get_username(), "csrf_token": get_token(request)})


@login_not_required
@require_POST
def logout(request: HttpRequest) -> HttpResponse:
    if name := request.user.get_username():
        with transaction.atomic():
            auth.logout(request)
            record(name, "session.ended", subject=name)
    return redirect("accounts:login")


@require_POST
def switch_demo_user(request: HttpRequest) -> HttpResponse:
    other = other_demo_user(signed_in(request))
    if other is None:
        raise NotFoundError("Only the demo's users can switch.")
    start_session(request, other, "demo")
    messages.info(request, f"You are now {other}.")
    return redirect(next_url(request))


def _too_many(request: HttpRequest) -> HttpResponse:
    seconds = int(throttle.WINDOW.total_seconds())
    problem = f"Too many failed attempts. Try again in {seconds // 60} minutes."
    response = sign_in_page(request, problem, HTTPStatus.TOO_MANY_REQUESTS)
    response["Retry-After"] = seconds
    return response


def next_url(request: HttpRequest) -> str:
    url = request.POST.get("next") or request.GET.get("next", "")
    return url if url.startswith("/") and url_has_allowed_host_and_scheme(url, None) else "/"
