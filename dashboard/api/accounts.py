"""Users, groups and tokens."""

from datetime import datetime
from typing import Any, Literal

from ninja import Field, Query, Router, Schema

from dashboard.accounts import links, tokens, users
from dashboard.accounts.models import Group, Role, User
from dashboard.api.auth import ApiRequest
from dashboard.api.listing import Body, Listing, Paging
from dashboard.core.web import public_url

router = Router(tags=["accounts"])


class UserOut(Schema):
    username: str
    role: Role = Field(alias="acting_role")
    groups: list[str]
    forge_names: list[str]
    is_active: bool

    @staticmethod
    def resolve_groups(user: User) -> list[str]:
        return [group.name for group in user.groups.all()]


class NewUser(Body):
    username: str
    role: Role
    groups: list[str] = []
    forge_names: list[str] = Field([], description="Forge logins, and addresses in commits.")


class UserChanges(Body):
    role: Role | None = None
    groups: list[str] | None = None
    forge_names: list[str] | None = None
    is_active: bool | None = None


class LinkOut(Schema):
    url: str


class NewGroup(Body):
    name: str


class GroupOut(Schema):
    id: int
    name: str
    members: list[str]

    @staticmethod
    def resolve_members(group: Group) -> list[str]:
        return [user.username for user in group.members.all()]


class NewToken(Body):
    name: str
    role: Role
    days: int | None = Field(90, description="Null for a token that never expires.")
    user: str | None = Field(None, description="An admin may name another user.")


class TokenOut(Schema):
    id: int
    name: str
    username: str = Field(alias="user.username")
    role: Role
    hint: str
    state: Literal["active", "expired", "revoked"]
    created_at: datetime
    expires_at: datetime | None
    last_used_at: datetime | None


class IssuedToken(Schema):
    id: int
    token: str
    expires_at: datetime | None


@router.get("/me", response=UserOut)
def get_me(request: ApiRequest) -> User:
    """The token's owner, with the role that the token has."""
    return request.auth


@router.get("/users", response=Listing[UserOut])
def list_users(request: ApiRequest, paging: Query[Paging]) -> dict[str, Any]:
    return paging.of(request, users.list_users(request.auth))


@router.post("/users", response={201: UserOut})
def create_user(request: ApiRequest, body: NewUser) -> User:
    return users.create_user(request.auth, body.username, body.role, body.groups, body.forge_names)


@router.patch("/users/{username}", response=UserOut)
def update_user(request: ApiRequest, username: str, body: UserChanges) -> User:
    return users.update_user(request.auth, username, **body.model_dump())


@router.post("/users/{username}/login-link", response={201: LinkOut})
def create_login_link(request: ApiRequest, username: str) -> LinkOut:
    path = links.invite(request.auth, users.get_user(request.auth, username))
    return LinkOut(url=public_url(path, request))


@router.get("/groups", response=Listing[GroupOut])
def list_groups(request: ApiRequest, paging: Query[Paging]) -> dict[str, Any]:
    return paging.of(request, users.list_groups(request.auth))


@router.post("/groups", response={201: GroupOut})
def create_group(request: ApiRequest, body: NewGroup) -> Group:
    return users.create_group(request.auth, body.name)


@router.delete("/groups/{int:group_id}", response={204: None})
def delete_group(request: ApiRequest, group_id: int) -> None:
    users.delete_group(request.auth, group_id)


@router.get("/tokens", response=Listing[TokenOut])
def list_tokens(request: ApiRequest, paging: Query[Paging]) -> dict[str, Any]:
    """Your own tokens, or everyone's for an admin."""
    return paging.of(request, tokens.visible_tokens(request.auth))


@router.post("/tokens", response={201: IssuedToken})
def create_token(request: ApiRequest, body: NewToken) -> IssuedToken:
    actor = request.auth
    owner = actor if body.user in (None, actor.username) else users.get_user(actor, str(body.user))
    token, secret = tokens.create_token(
        actor, owner, name=body.name, role=body.role, days=body.days
    )
    return IssuedToken(id=token.pk, token=secret, expires_at=token.expires_at)


@router.delete("/tokens/{int:token_id}", response={204: None})
def revoke_token(request: ApiRequest, token_id: int) -> None:
    tokens.revoke_token(request.auth, token_id)
