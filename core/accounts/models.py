import hashlib

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.campus.models import Student, User


def hash_token(token: str) -> str:
    """Return the stored form of a random token, which is too long to need a salt."""
    return hashlib.sha256(token.encode()).hexdigest()


class SetupLinkUse(models.Model):
    """One use of the first-run link. The link's token depends on the number of these rows."""

    created = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.created.isoformat()


class StudentTokenKind(models.TextChoices):
    LINK = "link"
    CODE = "code"
    SESSION = "session"


class StudentToken(models.Model):
    """The hash of a secret that identifies a student. It records no use of that secret."""

    student = models.ForeignKey(Student, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=10, choices=StudentTokenKind)
    digest = models.CharField(max_length=64, unique=True)
    purpose = models.CharField(max_length=40, blank=True)
    """A label by which the issuer finds its tokens, to extend or revoke them."""
    expires = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"{self.kind} #{self.pk}"


class SignOnProtocol(models.TextChoices):
    CAS = "cas", "CAS"
    OIDC = "oidc", "OpenID Connect"


class SignOnProvider(models.Model):
    """The stored settings for one protocol. `sign_on.config` adds those of the environment."""

    protocol = models.CharField(max_length=10, choices=SignOnProtocol, primary_key=True)
    url = models.CharField(_("Address of the sign-in service"), max_length=500, blank=True)
    client_id = models.CharField(_("Client ID"), max_length=200, blank=True)
    encrypted_client_secret = models.BinaryField(default=b"")
    scopes = models.CharField(_("Scopes"), max_length=200, blank=True, default="openid profile")
    id_attribute = models.CharField(
        _("Attribute with the staff or student number"), max_length=200, blank=True
    )
    type_attribute = models.CharField(
        _("Attribute that tells staff from students"), max_length=200, blank=True
    )
    staff_types = models.CharField(_("Its values for staff"), max_length=200, blank=True)
    student_types = models.CharField(_("Its values for students"), max_length=200, blank=True)

    def __str__(self) -> str:
        return self.protocol

    @classmethod
    def load(cls, protocol: str) -> SignOnProvider:
        """Return the stored row for `protocol`, or an unsaved one with the defaults."""
        return cls.objects.filter(pk=protocol).first() or cls(protocol=str(protocol))


class ApiToken(models.Model):
    """The hash of a secret with which a program acts as `owner`. Revoking it deletes the row."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    name = models.CharField(max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    is_read_only = models.BooleanField(default=False)
    expires = models.DateTimeField()
    last_used = models.DateTimeField(null=True)
    """The start of the minute in which it was last used."""
    request_count = models.PositiveIntegerField(default=0)
    """The number of requests in the minute of `last_used`."""

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"#{self.pk} {self.name}".strip()

    @property
    def is_expired(self) -> bool:
        return self.expires <= timezone.now()
