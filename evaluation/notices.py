"""Home-page items: open requests, visits, and experts' weights that the office can adopt."""

from collections.abc import Iterator

from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from core.campus.models import MANAGER_ROLES, Role, User
from core.ui.notices import Notice
from evaluation.models import ExpertMatrix, Observation, Scheme
from evaluation.models.quotas import VISITOR_ROLES
from evaluation.queries import experts, observations, visits


def get_notices(user: User) -> Iterator[Notice]:
    if user.has_role(Role.EXPERT):
        yield from _get_expert_notices(user)
    if user.has_role(*VISITOR_ROLES):
        yield from _get_observer_notices(user)
    if user.has_role(Role.TEACHER):
        yield from _get_teacher_notices(user)
    if user.has_role(*MANAGER_ROLES):
        yield from _get_overdue_visit_notices(user)
    if user.is_office:
        yield from _get_adoption_notices()


def _get_expert_notices(user: User) -> Iterator[Notice]:
    if count := sum(not response.is_usable for response in experts.get_requested_matrices(user)):
        text = _("Judgment matrices waiting for you: %(count)s.") % {"count": count}
        yield Notice(text, _("Fill in"), reverse("evaluation:requests"))


def _get_observer_notices(user: User) -> Iterator[Notice]:
    if not Observation.objects.filter(rater=user, answered=None).exists():
        return  # most teachers have none, and finding their sources takes a larger query
    if count := observations.get_requested_observations(user).filter(answered=None).count():
        text = _("Observations waiting for you: %(count)s.") % {"count": count}
        yield Notice(text, _("Fill in"), reverse("evaluation:requests"))


def _get_teacher_notices(user: User) -> Iterator[Notice]:
    for assessment in observations.get_self_assessments(user):
        if assessment.assignment and not assessment.answered:
            round_ = assessment.assignment.round
            text = _("Your self-assessment for %(round)s is open.") % {"round": round_}
            yield Notice(text, _("Fill in"), assessment.get_absolute_url())
    if count := visits.get_advised_visits(user).filter(is_advice_read=False).count():
        text = _("New advice from classroom visits: %(count)s.") % {"count": count}
        yield Notice(text, _("Open"), reverse("evaluation:advice"))


def _get_overdue_visit_notices(user: User) -> Iterator[Notice]:
    today = timezone.localdate()
    pending = visits.get_managed_visits(user).filter(answered=None, term__ends__gte=today)
    if count := pending.filter(date__lt=today).count():
        text = _("Arranged visits that are past their date and not logged: %(count)s.")
        url = reverse("evaluation:visits", query={"status": "overdue"})
        yield Notice(text % {"count": count}, _("Open"), url)


def _get_adoption_notices() -> Iterator[Notice]:
    """Yield a notice per scheme that has a fully answered group with no experts' weights yet."""
    for scheme in Scheme.objects.filter(pk__in=ExpertMatrix.objects.values("scheme")):
        if any(
            not (consultation.group.basis or {}).get("experts")
            and all(response.is_usable for response in consultation.responses)
            for consultation in experts.get_consultations(scheme).values()
        ):
            text = _("Weights from experts are ready to adopt in “%(scheme)s”.")
            url = reverse("evaluation:scheme-experts", args=[scheme.pk])
            yield Notice(text % {"scheme": scheme}, _("See their weights"), url)
