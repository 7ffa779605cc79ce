from collections.abc import Collection
from typing import Any, ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.core.validators import RegexValidator
from django.db import models, transaction
from django.db.models.functions import Lower
from django.utils import timezone

from dashboard.audit.log import COMMAND_LINE, record
from dashboard.core.fields import JsonTextField
from dashboard.core.validation import save_valid


class Role(models.TextChoices):
    """Each role includes the ones before it."""

    VIEWER = "viewer"
    PLANNER = "planner"
    APPROVER = "approver"
    ADMIN = "admin"


def rank(role: str) -> int:
    return Role.values.index(role)


class Group(models.Model):
    name = models.CharField(max_length=150, unique=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username__iexact=username)

    @transaction.atomic
    def create_superuser(self, username: str, password: str | None = None) -> "User":
        """`manage.py createsuperuser` makes an admin."""
        user = add_user(COMMAND_LINE, User(username=username, role=Role.ADMIN))
        user.set_password(password)
        user.save(update_fields=["password"])
        return user


class User(AbstractBaseUser):
    """Users are deactivated, never deleted, so that a name in the audit log means one person."""

    username = models.CharField(
        max_length=150,
        unique=True,
        validators=[
            RegexValidator(
                r"\A\w[\w.@+:-]*\Z", "Use letters and digits, with . _ - + @ : between them."
            )
        ],
    )
    role = models.CharField(max_length=10, choices=Role, default=Role.VIEWER)
    groups = models.ManyToManyField(Group, related_name="members", blank=True)
    is_active = models.BooleanField(default=True)
    is_demo = models.BooleanField(default=False)
    # The identity provider's issuer and subject, for a user who signs in through it.
    sso_identity = models.TextField(blank=True)
    # The user's other names on forges and in commits, in lower case. Only an admin sets them, or
    # an author could drop one to approve their own pull request.
    forge_names = JsonTextField(default=list, db_default=[], blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    # Set for the length of a request that was made with an API token.
    token: "ApiToken | None" = None

    objects: ClassVar[UserManager] = UserManager()
    USERNAME_FIELD = "username"

    class Meta:
        ordering = ["username"]
        constraints = [
            models.UniqueConstraint(
                Lower("username"),
                name="user_name_ignores_case",
                violation_error_message="A user with this name already exists.",
            ),
            models.UniqueConstraint(
                fields=["sso_identity"],
                condition=~models.Q(sso_identity=""),
                name="one_user_per_sso_identity",
            ),
        ]

    @property
    def acting_role(self) -> str:
        """The user's role, or that of the token in use if it is lower."""
        return min(self.role, self.token.role, key=rank) if self.token else self.role

    def has_role(self, role: str) -> bool:
        return self.is_active and rank(self.acting_role) >= rank(role)

    @property
    def needs_password(self) -> bool:
        """Whether the user would have to ask for another link to sign in again."""
        return not (self.has_usable_password() or self.sso_identity or self.is_demo)

    @property
    def can_plan(self) -> bool:
        return self.has_role(Role.PLANNER)

    @property
    def can_approve(self) -> bool:
        return self.has_role(Role.APPROVER)

    @property
    def is_admin(self) -> bool:
        return self.has_role(Role.ADMIN)


@transaction.atomic
def add_user(actor: str, user: User, groups: Collection[Group] = ()) -> User:
    user.set_unusable_password()
    save_valid(user)
    user.groups.set(groups)
    record(actor, "user.created", subject=user.username, details=facts_of(user))
    return user


def facts_of(user: User) -> dict[str, Any]:
    groups = [group.name for group in user.groups.all()]
    facts = {"role": str(user.role), "groups": groups, "is_active": user.is_active}
    return facts | {"forge_names": user.forge_names}


class ApiToken(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    role = models.CharField(max_length=10, choices=Role)
    hashed = models.CharField(max_length=64, unique=True)
    # The first characters of the secret, by which its owner can tell tokens apart.
    hint = models.CharField(max_length=12)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.name} ({self.hint}…)"

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timezone.now() else "active"


class LoginLink(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="login_links")
    hashed = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"link for {self.user}"


class SignInAttempts(models.Model):
    """Recent failures under one user name or from one address."""

    key = models.CharField(max_length=64, primary_key=True)
    count = models.PositiveIntegerField(default=0)
    since = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"{self.count} since {self.since}"
