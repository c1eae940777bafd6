"""Colleges, their staff and their students."""

from collections.abc import Iterable
from functools import cached_property
from typing import ClassVar, Self

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db import models, transaction
from django.db.models import Q
from django.db.models.functions import Lower
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.campus.models.audit import AuditEvent
from core.campus.pinyin import PinyinField
from core.i18n import N_, join_list
from core.identifiers import match_identifier


class College(models.Model):
    name = models.TextField(unique=True)
    pinyin = PinyinField()

    class Meta:
        ordering = ["pinyin", "name"]

    def __str__(self) -> str:
        return self.name


class Role(models.TextChoices):
    OFFICE = "office", _("Academic affairs office")
    COLLEGE = "college", _("College staff")
    EXPERT = "expert", _("Expert")
    SUPERVISOR = "supervisor", _("Supervisor")
    PEER = "peer", _("Peer")
    TEACHER = "teacher", _("Teacher")
    COUNSELLOR = "counsellor", _("Counsellor")
    LEADER = "leader", _("Leader")


MANAGER_ROLES = (Role.OFFICE, Role.COLLEGE)
"""The roles that see other people's records: see `User.get_scope_filter`."""


class AccountState(models.TextChoices):
    """Whether a member of staff has taken up their account, by whatever means they sign in."""

    PENDING = "pending", _("No password yet")
    ACTIVATED = "activated", _("Can sign in")


class UserManager(BaseUserManager["User"]):
    def with_role(self, role: Role) -> models.QuerySet[User]:
        return self.filter(grants__role=role)

    def unmerged(self) -> models.QuerySet[User]:
        """Return everyone except the duplicates that were merged into another person."""
        return self.filter(merged_into=None)

    def get_by_natural_key(self, username: str | None) -> User:
        """Return the person whom a typed staff number means. Django's sign-in calls this.

        Activated accounts come first, so that a pending duplicate cannot shadow one.
        """
        for users in (self.filter(account_state=AccountState.ACTIVATED), self.unmerged()):
            if match := match_identifier(username or "", users.values_list("username", flat=True)):
                return self.get(username=match)
        raise User.DoesNotExist(f"No user has the staff number {username!r}.")

    def find_by_staff_number(self, staff_number: str) -> User | None:
        try:
            return self.get_by_natural_key(staff_number)
        except User.DoesNotExist:
            return None

    @transaction.atomic
    def create_superuser(self, username: str, password: str | None = None) -> User:
        """Create an administrator. Django's `createsuperuser` command calls this."""
        user = self.model(username=username)
        user.set_password(password)
        user.save()
        user.set_roles([Role.OFFICE])
        AuditEvent.record(None, N_("Created the administrator %(person)s."), person=username)
        return user


class User(AbstractBaseUser):
    """A member of staff. One who came from a file is pending until they accept an invitation."""

    password = models.CharField(_("password"), max_length=128, default=UNUSABLE_PASSWORD_PREFIX)
    username = models.CharField(_("Staff number"), max_length=150, unique=True)
    name = models.CharField(_("Name"), max_length=150, blank=True)
    pinyin = PinyinField(is_person=True)
    email = models.EmailField(_("Email"), blank=True)
    title = models.CharField(_("Job title"), max_length=150, blank=True)
    college = models.ForeignKey(
        College, models.PROTECT, null=True, blank=True, verbose_name=_("College")
    )
    is_active = models.BooleanField(_("May sign in"), default=True)
    """False once the office deactivates them, which also makes their account pending again."""
    account_state = models.CharField(
        max_length=20, choices=AccountState, default=AccountState.PENDING.value
    )
    merged_into = models.ForeignKey(
        "self", models.PROTECT, null=True, editable=False, related_name="+"
    )
    """Set on a merged duplicate, which is kept because published results may refer to it."""

    objects: ClassVar[UserManager] = UserManager()

    USERNAME_FIELD = "username"

    class Meta:
        ordering = ["username"]

    def __str__(self) -> str:
        return self.name or self.username

    @cached_property
    def roles(self) -> frozenset[str]:
        return frozenset(grant.role for grant in self.grants.all())

    @property
    def role_labels(self) -> str:
        return join_list((str(role.label) for role in Role if role in self.roles), gettext)

    @property
    def is_office(self) -> bool:
        return self.has_role(Role.OFFICE)

    @property
    def is_activated(self) -> bool:
        return self.account_state == AccountState.ACTIVATED

    def has_role(self, *roles: Role) -> bool:
        """Return True if the user has any of `roles`."""
        return not self.roles.isdisjoint(roles)

    def get_scope_filter(self, college_field: str) -> Q:
        """Return a filter for all rows for the office, and one college's for college staff.

        `college_field` is the lookup from a row to its college. Other users match no row.
        """
        if self.is_office:
            return Q(pk__isnull=False)
        if self.has_role(Role.COLLEGE) and self.college_id:
            return Q(**{college_field: self.college_id})
        return Q(pk__in=[])

    def set_password(self, raw_password: str | None) -> None:
        """Set the password and activate the account. Django's `changepassword` calls this too."""
        super().set_password(raw_password)
        if raw_password is not None:
            self.account_state = AccountState.ACTIVATED

    def set_roles(self, roles: Iterable[str]) -> None:
        new_roles = frozenset(roles)
        self.grants.exclude(role__in=new_roles).delete()
        RoleGrant.objects.bulk_create(
            [RoleGrant(user=self, role=role) for role in new_roles], ignore_conflicts=True
        )
        self.roles = new_roles


class RoleGrant(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="grants")
    role = models.CharField(max_length=20, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "role"], name="one_grant_a_role")]

    def __str__(self) -> str:
        return f"{self.user}: {self.role}"


class StudentQuerySet(models.QuerySet["Student"]):
    def visible_to(self, user: User) -> Self:
        """Return the students whom `user` manages or counsels. Teachers reach theirs by class."""
        counselled = Q(counsellor=user) if user.has_role(Role.COUNSELLOR) else Q(pk__in=[])
        return self.filter(user.get_scope_filter("college") | counselled)


class Student(models.Model):
    number = models.TextField(_("Student number"), unique=True)
    name = models.TextField(_("Name"), blank=True)
    pinyin = PinyinField(is_person=True)
    email = models.TextField(_("Email"), blank=True)
    """Only the office and college staff set it. A gradebook's addresses stay in the gradebook."""
    cohort = models.TextField(_("Home class"), blank=True)
    college = models.ForeignKey(
        College, models.PROTECT, null=True, blank=True, verbose_name=_("College")
    )
    counsellor = models.ForeignKey(
        User,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="counselled",
        verbose_name=_("Counsellor"),
    )
    parent_email = models.TextField(_("Parent's email"), blank=True)
    parent_phone = models.TextField(_("Parent's phone"), blank=True)
    major = models.TextField(_("Major"), blank=True)
    entry_year = models.PositiveSmallIntegerField(_("Year of entry"), null=True, blank=True)
    status = models.TextField(_("Enrolment status"), blank=True)
    is_confirmed = models.BooleanField(_("Confirmed by the office or the college"), default=True)
    """False for a student whom only a teacher's gradebook has listed."""

    objects = StudentQuerySet.as_manager()

    class Meta:
        ordering = ["number"]
        indexes = [
            models.Index(Lower("email"), name="student_address"),
            models.Index(fields=["entry_year"], name="student_entry_year"),
        ]

    def __str__(self) -> str:
        return self.name or self.number
