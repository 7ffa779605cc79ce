"""Reads the TOPOPLAN_OIDC_* variables. The settings import this, so it must import no model."""

from dataclasses import dataclass, field
from typing import Any

from dashboard.core import environment as env

APPS = [
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
]
PROVIDER_ID = "oidc"
_ROLES = ("viewer", "planner", "approver", "admin")


@dataclass(frozen=True)
class Oidc:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    name: str
    scopes: list[str]
    groups_claim: str
    # The provider's groups that grant each role, lowest role first. "*" stands for everyone.
    groups_by_role: dict[str, set[str]]

    def role_for(self, groups: set[str]) -> str | None:
        granted = [role for role, names in self.groups_by_role.items() if names & {"*", *groups}]
        return granted[-1] if granted else None

    def providers(self) -> dict[str, Any]:
        """Return django-allauth's SOCIALACCOUNT_PROVIDERS."""
        app = {
            "provider_id": PROVIDER_ID,
            "name": self.name,
            "client_id": self.client_id,
            "secret": self.client_secret,
            "settings": {
                "server_url": self.issuer.rstrip("/"),
                "scope": self.scopes,
                "oauth_pkce_enabled": True,
            },
        }
        return {"openid_connect": {"APPS": [app]}}


def from_environment() -> Oidc | None:
    issuer = env.url("OIDC_ISSUER", schemes=("https", "http"), needs=("allauth", "oidc"))
    if not issuer:
        return None
    if not env.text("OIDC_CLIENT_ID"):
        raise env.invalid("OIDC_CLIENT_ID", "must be set when TOPOPLAN_OIDC_ISSUER is")
    groups_by_role = {role: _names(f"OIDC_{role.upper()}_GROUPS") for role in _ROLES}
    if not any(groups_by_role.values()):
        raise env.invalid("OIDC_VIEWER_GROUPS", "or another role's must be set, or nobody gets in")
    return Oidc(
        issuer=issuer,
        client_id=env.text("OIDC_CLIENT_ID"),
        client_secret=env.text("OIDC_CLIENT_SECRET"),
        name=env.text("OIDC_NAME", "single sign-on"),
        scopes=env.words("OIDC_SCOPES") or ["openid", "profile", "email"],
        groups_claim=env.text("OIDC_GROUPS_CLAIM", "groups"),
        groups_by_role=groups_by_role,
    )


def _names(variable: str) -> set[str]:
    """Split at commas only: a group's name may hold spaces."""
    return {name.strip() for name in env.text(variable).split(",")} - {""}
