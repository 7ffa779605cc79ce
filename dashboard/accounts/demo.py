"""Two users between whom one newcomer can switch, to try both sides of a review."""

from django.conf import settings

from dashboard.accounts.models import Role, User, add_user
from dashboard.accounts.users import find_user
from dashboard.audit.log import SYSTEM

AUTHOR = "demo-author"
REVIEWER = "demo-reviewer"


def demo_users() -> tuple[User, User]:
    """The author of the example plans, and their reviewer. Each can approve the other's plans."""
    return _demo_user(AUTHOR, Role.APPROVER), _demo_user(REVIEWER, Role.ADMIN)


def _demo_user(name: str, role: Role) -> User:
    return find_user(name) or add_user(SYSTEM, User(username=name, role=role, is_demo=True))


def other_demo_user(user: User) -> User | None:
    if not (settings.DEMO and user.is_demo):
        return None
    return User.objects.filter(is_demo=True, is_active=True).exclude(pk=user.pk).first()
