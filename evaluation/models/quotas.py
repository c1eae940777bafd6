"""The number of classroom visits that each type of observer must make."""

from typing import Any, Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.campus.models import Role, RoleGrant, Term, User

OBSERVER_ROLES = (Role.SUPERVISOR, Role.PEER, Role.LEADER)
"""The roles that may always log a visit. A teacher may do so under a quota or an assignment."""

VISITOR_ROLES = (*OBSERVER_ROLES, Role.TEACHER)


class VisitQuotaQuerySet(models.QuerySet["VisitQuota"]):
    def filter_applicable(self, user_id: int) -> Self:
        """Keep the quotas whose `get_holder_ids` include `user_id`."""
        roles = RoleGrant.objects.filter(user=user_id).values("role")
        listing = VisitQuota.objects.filter(members=user_id, is_for_whole_role=False)
        for_whole_role = Q(is_for_whole_role=True) & ~Q(role__in=listing.values("role"))
        return self.filter(for_whole_role | Q(pk__in=listing.values("pk")), role__in=roles)


class VisitQuota(models.Model):
    name = models.CharField(_("Name"), max_length=50, unique=True)
    role = models.CharField(
        _("Role"), max_length=20, choices=[(role.value, role.label) for role in VISITOR_ROLES]
    )
    is_for_whole_role = models.BooleanField(_("Applies to everyone in this role"), default=True)
    members = models.ManyToManyField(User, related_name="+")
    """Used only if `is_for_whole_role` is False."""
    visit_count = models.PositiveIntegerField(
        _("Number of visits"), validators=[MaxValueValidator(200)]
    )
    week_count = models.PositiveIntegerField(
        _("Teaching weeks"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(30)],
    )
    """None if `visit_count` is per term. Otherwise it is per week, for this many weeks."""
    is_university_wide = models.BooleanField(_("May visit every college"), default=False)
    source = models.CharField(_("Scores count for"), max_length=20, blank=True)
    """The `SchemeAssignment.source` that these observers score. Blank for their role's own."""
    created = models.DateField(default=timezone.localdate)
    """The quota does not apply to a term that ended before this date."""

    objects = VisitQuotaQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def required_count(self) -> int:
        """The visits required in a term."""
        return self.visit_count * (self.week_count or 1)

    def get_holder_ids(self) -> models.QuerySet[Any, Any]:
        """Return a subquery of the people to whom the quota applies, including inactive ones.

        For the people that it lists, a quota replaces those for their whole role.
        """
        holder_ids = RoleGrant.objects.filter(role=self.role).values_list("user", flat=True)
        memberships = VisitQuota.members.through.objects.values("user")
        if not self.is_for_whole_role:
            return holder_ids.filter(user__in=memberships.filter(visitquota=self.pk))
        listed = memberships.filter(visitquota__role=self.role, visitquota__is_for_whole_role=False)
        return holder_ids.exclude(user__in=listed)


class ArchivedVisitQuota(models.Model):
    """A quota and its active holders as they were at the end of a term."""

    term = models.ForeignKey(Term, models.CASCADE, related_name="+")
    name = models.CharField(max_length=50)
    required_count = models.PositiveIntegerField()
    members = models.ManyToManyField(User, related_name="+")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.term}: {self.name}"

    def get_holder_ids(self) -> models.QuerySet[Any, Any]:
        memberships = ArchivedVisitQuota.members.through.objects.filter(archivedvisitquota=self.pk)
        return memberships.values_list("user", flat=True)
