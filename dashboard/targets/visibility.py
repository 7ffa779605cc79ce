"""Who may know that a target exists. To everyone else, neither it nor its plans do."""

from django.db.models import Q, QuerySet

from dashboard.accounts.models import User
from dashboard.core.errors import NotFoundError
from dashboard.targets.models import Audience, Target


def visible_targets(user: User) -> QuerySet[Target]:
    if user.is_admin:
        return Target.objects.all()
    limited = Audience.objects.values("target")
    return Target.objects.filter(~Q(pk__in=limited) | Q(pk__in=limited.filter(group__members=user)))


def target_filter(user: User, field: str = "target") -> Q:
    """Selects the rows whose `field` is empty or a target that the user can see."""
    if user.is_admin:
        return Q()
    return Q(**{f"{field}__isnull": True}) | Q(**{f"{field}__in": visible_targets(user)})


def get_target(user: User, name: str) -> Target:
    target = visible_targets(user).filter(name=name).first()
    if target is None:
        raise NotFoundError(f"There is no target named {name!r}.")
    return target
