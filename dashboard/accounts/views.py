"""A user's own account, and the admin's pages for users and groups."""

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from dashboard.accounts import credentials, links, tokens, users
from dashboard.accounts.access import signed_in
from dashboard.accounts.forms import GroupForm, NewUserForm, TokenForm, UserForm
from dashboard.accounts.models import Role, User, facts_of, rank
from dashboard.accounts.sign_in import CAME_BY_LINK
from dashboard.core.errors import ConflictError
from dashboard.core.forms import posted, shown_on
from dashboard.core.web import public_url


def account(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    return _token_page(request, user, user.role, "accounts/account.html")


@sensitive_post_parameters()
def password(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    if user.sso_identity:
        raise ConflictError("You sign in through the identity provider, so you have no password.")
    needs_old = user.has_usable_password() and not request.session.get(CAME_BY_LINK)
    form_class = PasswordChangeForm if needs_old else SetPasswordForm
    form = form_class(user, posted(request))
    form.fields["new_password1"].help_text = "At least 12 characters."
    if not form.is_valid():
        return render(request, "accounts/password.html", {"form": form})
    credentials.set_password(user, form.cleaned_data["new_password1"])
    update_session_auth_hash(request, user)
    request.session[CAME_BY_LINK] = False
    ended = "Your other sessions and unused sign-in links have ended. API tokens still work."
    messages.success(request, f"Your password is set. {ended}")
    return redirect("accounts:account")


@require_POST
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    token = tokens.revoke_token(signed_in(request), token_id)
    messages.success(request, f"Revoked the token {token}.")
    if token.user == request.user:
        return redirect("accounts:account")
    return redirect("accounts:user-tokens", token.user.username)


def user_list(request: HttpRequest) -> HttpResponse:
    actor = signed_in(request)
    everyone, form = users.list_users(actor), NewUserForm(posted(request))
    if form.is_valid():
        with shown_on(form):
            user = users.create_user(
                actor, form.cleaned_data["username"], form.cleaned_data["role"]
            )
            messages.success(request, f"Added {user}. Create a sign-in link and send it to them.")
            return redirect("accounts:user", user.username)
    return render(request, "accounts/users.html", {"users": everyone, "form": form})


def user_detail(request: HttpRequest, name: str) -> HttpResponse:
    actor = signed_in(request)
    user = users.get_user(actor, name)
    form = UserForm(posted(request), initial=facts_of(user))
    if form.is_valid():
        with shown_on(form):
            values = {field: form.cleaned_data[field] for field in form.stored}
            users.update_user(actor, name, **form.edits(values))
            messages.success(request, f"Saved {user}.")
            return redirect("accounts:users")
    return render(request, "accounts/user.html", {"owner": user, "form": form})


def user_tokens(request: HttpRequest, name: str) -> HttpResponse:
    user = users.get_user(signed_in(request), name)
    highest = min(user.role, Role.PLANNER, key=rank)
    return _token_page(request, user, highest, "accounts/user_tokens.html")


@require_POST
def user_link(request: HttpRequest, name: str) -> HttpResponse:
    actor = signed_in(request)
    user = users.get_user(actor, name)
    context = {
        "owner": user,
        "link": public_url(links.invite(actor, user), request),
        "form": UserForm(None, initial=facts_of(user)),
    }
    return render(request, "accounts/user.html", context)


def group_list(request: HttpRequest) -> HttpResponse:
    actor = signed_in(request)
    groups, form = users.list_groups(actor), GroupForm(posted(request))
    if form.is_valid():
        with shown_on(form):
            group = users.create_group(actor, form.cleaned_data["name"])
            messages.success(request, f"Added the group {group}.")
            return redirect("accounts:groups")
    return render(request, "accounts/groups.html", {"groups": groups, "form": form})


@require_POST
def delete_group(request: HttpRequest, group_id: int) -> HttpResponse:
    try:
        users.delete_group(signed_in(request), group_id)
        messages.success(request, "Deleted the group.")
    except ConflictError as error:
        messages.error(request, str(error))
    return redirect("accounts:groups")


def _token_page(request: HttpRequest, owner: User, highest: str, template: str) -> HttpResponse:
    """Shows a new token's secret in this response only, since a redirect would have to store it."""
    form, secret = TokenForm(posted(request), highest), None
    if form.is_valid():
        with shown_on(form):
            _, secret = tokens.create_token(signed_in(request), owner, **form.cleaned_data)
            form = TokenForm(None, highest)
    context = {"owner": owner, "form": form, "tokens": owner.tokens.all(), "secret": secret}
    return render(request, template, context)
