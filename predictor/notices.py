"""The home page's items about forecasts, mail and cases."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from core.campus.models import MANAGER_ROLES, Role, TeachingClass, User
from core.ui.notices import Notice
from predictor.models import (
    AlertRecord,
    Case,
    CreditSettings,
    CreditWarning,
    CreditWarningStatus,
    GradebookSnapshot,
    HistoryChange,
    UnverifiedClass,
)
from predictor.permissions import (
    TEACHING_ROLES,
    get_guest_classes,
    get_manageable_courses,
    get_reviewable_warnings,
)
from predictor.queries.confirmation import get_classes_awaiting_confirmation
from predictor.queries.corrections import list_correction_offers
from predictor.queries.missing_gradebooks import list_classes_without_marks
from predictor.queries.term_forecasts import count_high_risk_students
from predictor.queries.transcripts import get_latest_term
from predictor.tasks import update_credit_warnings

_GUEST_NOTICE_DURATION = timedelta(days=14)  # declining a guest needs no action, so it expires
_MAX_NOTICES_PER_KIND = 3  # the office manages thousands of courses


def get_notices(user: User) -> Iterator[Notice]:
    yield from _get_credit_notices(user)
    if user.has_role(Role.TEACHER):
        yield from _get_teacher_notices(user)
    if user.has_role(*TEACHING_ROLES) and UnverifiedClass.objects.exists():
        yield from _get_guest_notices(user)
    if user.has_role(*MANAGER_ROLES):
        yield from _get_confirmation_notices(user)
    cases, url = Case.objects.filter_open().visible_to(user), reverse("predictor:cases")
    if user.has_role(Role.COUNSELLOR) and (count := cases.filter(student__counsellor=user).count()):
        text = _("Open cases among your students: %(count)s") % {"count": count}
        yield Notice(text, _("See them"), url, urgent=True)
    if user.has_role(*MANAGER_ROLES) and (count := cases.filter(student__counsellor=None).count()):
        text = _("Open cases of students who have no counsellor: %(count)s") % {"count": count}
        yield Notice(text, _("See them"), url, urgent=True)


def _get_confirmation_notices(user: User) -> Iterator[Notice]:
    classes = get_classes_awaiting_confirmation(user).select_related("course").order_by("-pk")
    for teaching_class in classes[:_MAX_NOTICES_PER_KIND]:
        text = _("Mail about %(class)s waits for you to confirm the class or its addresses.")
        url = reverse("predictor:confirm-class", args=[teaching_class.pk])
        yield Notice(text % {"class": teaching_class}, _("Review and confirm"), url)


def _get_guest_notices(user: User) -> Iterator[Notice]:
    guest_history = GradebookSnapshot.objects.latest_per_class().filter(
        finished=True,
        created__gt=timezone.now() - _GUEST_NOTICE_DURATION,
        teaching_class__in=get_guest_classes(),
    )
    course_ids = guest_history.values("teaching_class__course")
    for course in get_manageable_courses(user).filter(pk__in=course_ids)[:_MAX_NOTICES_PER_KIND]:
        text = _("Another teacher has past marks of %(course)s that could be pooled.")
        url = reverse("predictor:course-rules", args=[course.pk])
        yield Notice(text % {"course": course}, _("See them"), url)


def _get_teacher_notices(user: User) -> Iterator[Notice]:
    current_classes = user.classes.filter(term__ends__gte=timezone.localdate())
    if not (class_ids := list(current_classes.order_by().values_list("pk", flat=True))):
        return
    reminded = list_classes_without_marks().filter(~Q(reminded=None), pk__in=class_ids)
    for teaching_class in reminded.select_related("course"):
        text = _("You are asked to upload the marks of %(class)s.") % {"class": teaching_class}
        url = reverse("predictor:class", args=[teaching_class.pk])
        yield Notice(text, _("Upload a gradebook"), url)
    running = GradebookSnapshot.objects.in_progress().filter(
        teaching_class__in=class_ids, pending=False
    )
    for snapshot in running.select_related("teaching_class__course"):
        at_risk_count = snapshot.warned_count + snapshot.watched_count
        values = {"class": snapshot.teaching_class, "count": at_risk_count}
        url = reverse("predictor:class", args=[snapshot.teaching_class_id])
        if snapshot.no_forecast_reason:
            yield Notice(_("%(class)s has no forecast.") % values, _("See why"), url)
        elif at_risk_count:
            yield Notice(_("Students at risk in %(class)s: %(count)s") % values, _("See them"), url)
    undone = AlertRecord.objects.filter(
        Q(snapshot=None) | Q(history_change=HistoryChange.UNDONE), teaching_class__in=class_ids
    )
    for teaching_class in TeachingClass.objects.filter(pk__in=undone.values("teaching_class")):
        if any(offer.is_known_wrong for offer in list_correction_offers(teaching_class)):
            text = _("Mail about %(class)s went out on marks that were undone.")
            url = reverse("predictor:class", args=[teaching_class.pk])
            yield Notice(text % {"class": teaching_class}, _("See them"), url, urgent=True)


def _get_warning_list_notices() -> Iterator[Notice]:
    settings, url = CreditSettings.load(), reverse("predictor:credit-warnings")
    if (term := get_latest_term()) > settings.listed_term:
        text = _("The credit warnings of %(term)s have not been computed.") % {"term": term}
        yield Notice(text, _("See them"), url)
    if settings.is_outdated and not update_credit_warnings.get_jobs().filter_pending().exists():
        text = _("The credit warnings could not be updated from changed data. Some may be wrong.")
        yield Notice(text, _("See why"), url, urgent=True)


def _get_credit_notices(user: User) -> Iterator[Notice]:
    if user.is_office:
        yield from _get_warning_list_notices()
    if user.has_role(Role.COLLEGE, Role.COUNSELLOR) and (
        count := CreditWarning.objects.visible_to(user).filter_recently_changed().count()
    ):
        text = _("Issued credit warnings that were recently lifted or revised: %(count)s")
        url = reverse("predictor:credit-warnings", query={"status": "", "changed": "recently"})
        yield Notice(text % {"count": count}, _("See them"), url)
    proposals = get_reviewable_warnings(user).filter(status=CreditWarningStatus.PROPOSED)
    if count := proposals.count():
        text = _("Credit warnings that wait for your confirmation: %(count)s") % {"count": count}
        yield Notice(
            text, _("Review and confirm"), reverse("predictor:credit-warnings"), urgent=True
        )
    if not user.has_role(Role.COUNSELLOR):
        return
    unreceived = CreditWarning.objects.filter_in_force().filter(received=None)
    if count := unreceived.filter(student__counsellor=user).count():
        text = _("Credit warnings that your students have not acknowledged: %(count)s")
        url = reverse("predictor:credit-warnings", query={"status": "confirmed", "receipt": "no"})
        yield Notice(text % {"count": count}, _("See them"), url)
    if count := count_high_risk_students(user):
        text = _("Students who may reach a new level of credit warning this term: %(count)s")
        yield Notice(text % {"count": count}, _("See them"), reverse("predictor:term-forecasts"))
