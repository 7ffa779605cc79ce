"""Managing users and groups."""

from collections.abc import Collection

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models import ProtectedError, QuerySet

from dashboard.accounts.access import require_role
from dashboard.accounts.credentials import end_credentials
from dashboard.accounts.models import Group, Role, User, add_user, facts_of, rank
from dashboard.audit.log import COMMAND_LINE, SYSTEM, record
from dashboard.core.errors import ConflictError, InvalidError, NotFoundError
from dashboard.core.validation import save_valid


def system_user() -> User:
    """Return the author of the plans that topoplan submits by itself, for any target.

    The stored row is inactive and is in no list, so nobody can sign in as it or get a token.
    """
    defaults = {"is_active": False, "password": make_password(None)}
    user, _ = User.objects.get_or_create(username=SYSTEM, defaults=defaults)
    user.role, user.is_active = Role.ADMIN, True
    return user


def _people() -> QuerySet[User]:
    return User.objects.exclude(username=SYSTEM)


def find_user(name: str) -> User | None:
    # No name is this long, and SQLite refuses a very long pattern.
    return _people().filter(username__iexact=User.normalize_username(name)[:200]).first()


def list_users(actor: User) -> QuerySet[User]:
    require_role(actor, Role.ADMIN)
    return _people().prefetch_related("groups")


def get_user(actor: User, name: str) -> User:
    require_role(actor, Role.ADMIN)
    user = find_user(name)
    if user is None:
        raise NotFoundError("There is no such user.")
    return user


@transaction.atomic
def ensure_user(name: str, role: str) -> User:
    """For whoever runs the server: the user, created or promoted to have at least `role`."""
    user = find_user(name)
    if user is None:
        return add_user(COMMAND_LINE, User(username=name, role=role))
    if not user.is_active:
        raise ConflictError(f"{user} is deactivated.")
    if rank(role) > rank(user.role):
        change_user(COMMAND_LINE, user, role=role)
    return user


def create_user(
    actor: User,
    name: str,
    role: str,
    groups: Collection[str] = (),
    forge_names: Collection[str] = (),
) -> User:
    require_role(actor, Role.ADMIN)
    user = User(username=name, role=role, forge_names=_checked_forge_names(forge_names))
    return add_user(actor.username, user, named_groups(groups))


@transaction.atomic
def update_user(
    actor: User,
    name: str,
    *,
    role: str | None = None,
    groups: Collection[str] | None = None,
    is_active: bool | None = None,
    forge_names: Collection[str] | None = None,
) -> User:
    user = get_user(actor, name)
    if user.pk == actor.pk and (is_active is False or role not in (None, Role.ADMIN)):
        raise ConflictError("Ask another admin to demote or deactivate you.")
    members_of = None if groups is None else named_groups(groups)
    change_user(
        actor.username,
        user,
        role=role,
        groups=members_of,
        is_active=is_active,
        forge_names=forge_names,
    )
    return user


@transaction.atomic
def change_user(
    actor: str,
    user: User,
    *,
    role: str | None = None,
    groups: Collection[Group] | None = None,
    is_active: bool | None = None,
    forge_names: Collection[str] | None = None,
) -> None:
    user.refresh_from_db(from_queryset=User.objects.select_for_update())
    before = facts_of(user)
    user.role = role or user.role
    user.is_active = user.is_active if is_active is None else is_active
    if forge_names is not None:
        user.forge_names = _checked_forge_names(forge_names)
    save_valid(user)
    if groups is not None:
        user.groups.set(groups)
    changes = {key: [before[key], now] for key, now in facts_of(user).items() if now != before[key]}
    # On reactivation too: earlier versions left a deactivated user's credentials in place.
    if "is_active" in changes:
        end_credentials(actor, user, "The user was deactivated.")
    if changes:
        record(actor, "user.updated", subject=user.username, details=changes)


def _checked_forge_names(given: Collection[str]) -> list[str]:
    names = {name.strip().removeprefix("@").lower() for name in given} - {""}
    if len(names) > 50 or not all(name.isprintable() and len(name) <= 255 for name in names):
        message = "Give at most 50 forge names, each on one line of at most 255 characters."
        raise InvalidError(message, field="forge_names")
    return sorted(names)


def named_groups(names: Collection[str]) -> list[Group]:
    groups = list(Group.objects.filter(name__in=names))
    if unknown := set(names) - {group.name for group in groups}:
        raise InvalidError(f"There is no group named {min(unknown)!r}.")
    return groups


def list_groups(actor: User) -> QuerySet[Group]:
    require_role(actor, Role.ADMIN)
    return Group.objects.prefetch_related("members")


@transaction.atomic
def create_group(actor: User, name: str) -> Group:
    require_role(actor, Role.ADMIN)
    group = Group(name=name.strip())
    save_valid(group)
    record(actor.username, "group.created", subject=group.name)
    return group


@transaction.atomic
def delete_group(actor: User, group_id: int) -> None:
    group = list_groups(actor).filter(pk=group_id).first()
    if group is None:
        raise NotFoundError("There is no such group.")
    try:
        group.delete()
    except ProtectedError:
        # Deleting it would open those targets to everyone.
        raise ConflictError(f"A target still refers to the group {group}.") from None
    record(actor.username, "group.deleted", subject=group.name)
