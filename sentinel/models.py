"""People, their roles, their API tokens and the forms that they have just sent."""

import hashlib
import secrets

from django.contrib.auth.models import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.utils import timezone as clock

from monitoring.models.prepared import prepared


class Role(models.TextChoices):
    VIEWER = "viewer"
    ANALYST = "analyst"
    ADMIN = "admin"
    FEED = "feed"


PERMISSIONS: dict[str, set[str]] = {
    Role.VIEWER: {"sentinel.read"},
    Role.ANALYST: {"sentinel.read", "sentinel.label", "sentinel.alert"},
    Role.FEED: {"sentinel.feed", "sentinel.alert"},
    Role.ADMIN: {"sentinel.read", "sentinel.label", "sentinel.feed", "sentinel.alert", "sentinel.administer"},
}


class User(AbstractBaseUser):
    """A leaver is deactivated, never deleted, so that their labels stay."""

    username = models.CharField(max_length=150, unique=True, validators=[UnicodeUsernameValidator()])
    role = models.CharField(max_length=10, choices=Role, default=Role.VIEWER)
    is_active = models.BooleanField(default=True)
    timezone = models.CharField(max_length=64, blank=True)

    objects = BaseUserManager()
    USERNAME_FIELD = "username"

    class Meta:
        ordering = ["username"]

    def has_perm(self, perm: str, obj: object = None) -> bool:
        return self.is_active and perm in PERMISSIONS[self.role]

    def has_perms(self, perms: list[str], obj: object = None) -> bool:
        return all(map(self.has_perm, perms))


class Token(models.Model):
    """Only a hash is stored. A token is long and random, so a fast hash is enough."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=4)  # its last characters, to tell tokens apart
    created_at = models.DateTimeField(default=clock.now)

    @staticmethod
    def hash(secret: str) -> str:
        return hashlib.sha256(secret.encode()).hexdigest()

    @classmethod
    def issue(cls, user: User) -> str:
        secret = f"snt_{secrets.token_urlsafe(32)}"
        cls.objects.create(user=user, digest=cls.hash(secret), hint=secret[-4:])
        return secret

    @classmethod
    def owner(cls, secret: str) -> User | None:
        return next(iter(token_owners(cls.hash(secret))), None)


@prepared
def token_owners(digest: str) -> models.QuerySet[User]:
    return User.objects.filter(tokens__digest=digest, is_active=True).order_by()


class Submission(models.Model):
    """A form that was sent, kept so that its twin gets the same answer. See `sentinel.pages.guard`."""

    fingerprint = models.CharField(max_length=64, unique=True)
    turn = models.CharField(max_length=100, unique=True, null=True, blank=True)  # while it runs: what it depends on
    location = models.TextField(blank=True)  # where its answer led; empty while it runs
    messages = models.JSONField(default=list)
    expires_at = models.DateTimeField(db_index=True)
