from itertools import batched

from django.db import transaction
from django.utils.translation import gettext

from core.accounts.models import StudentToken
from core.campus import terms
from core.campus.locks import yield_write_lock
from core.campus.models import AuditEvent, Enrolment, Role, Student, TeachingClass, User
from core.campus.permissions import check_role
from core.exceptions import ActionNotAllowedError
from core.i18n import N_, TranslatableText
from core.jobs.attempts import JobFailedError
from core.outbox.models import Exclusion, MessengerAccount, OptOut
from core.uploads.models import Upload
from core.uploads.storage import truncate_wal_on_commit
from evaluation.services.visits import erase_expired_visits
from grading.services.improvement_plans import erase_expired_plans
from predictor.services import erasure, transcript_erasure
from roster.services.erasure import forget_student_enrolments, forget_term_enrolments
from surveys.models import Participation, SurveyClass
from xuejian.erasure.queries import get_expired_terms
from xuejian.models import RetentionPolicy

_CLASSES_PER_TRANSACTION = 200
_NOT_NEXT_TO_ERASE = N_("This is not the oldest term past the retention period, so it was kept.")


@transaction.atomic
def set_retention(years: int | None, user: User) -> None:
    """Set the retention period, or remove it if `years` is None. Neither erases anything."""
    check_role(user, Role.OFFICE)
    if years is None:
        RetentionPolicy.objects.all().delete()
        AuditEvent.record(user, N_("Removed the retention rule."))
    else:
        RetentionPolicy(pk=1, years=years).save()
        action = N_("Set the years for which students' marks are kept: %(years)s.")
        AuditEvent.record(user, action, years=years)


def confirm_term_erasure(term_code: str, user: User) -> None:
    """Check and record that `user` confirms erasing a term. The caller then queues the job."""
    check_role(user, Role.OFFICE)
    if not _is_next_to_erase(term_code):
        raise ActionNotAllowedError(gettext(_NOT_NEXT_TO_ERASE))
    AuditEvent.record(user, N_("Confirmed erasing students' data of %(term)s."), term=term_code)


def erase_term_alerts(term_code: str) -> None:
    """Delete a confirmed term's alerts in batches, so that no transaction holds the lock long."""
    _fail_unless_next_to_erase(term_code)
    classes = TeachingClass.objects.filter(term__code=term_code)
    class_ids = list(classes.values_list("pk", flat=True))
    for batch in batched(class_ids, _CLASSES_PER_TRANSACTION, strict=False):
        with transaction.atomic():
            erasure.erase_class_alerts(batch)
        yield_write_lock()


@transaction.atomic
def erase_term(term_code: str) -> None:
    """Erase a confirmed term, unless the policy or the stored terms have changed since."""
    _fail_unless_next_to_erase(term_code)
    first_day, _last_day = terms.get_default_dates(term_code)
    next_term_code = terms.get_term_code(first_day, -1)
    erasure.erase_terms(next_term_code)
    transcript_erasure.erase_expired_transcripts(next_term_code)
    expired_classes = SurveyClass.objects.filter(teaching_class__term__code__lt=next_term_code)
    Participation.objects.filter(survey_class__in=expired_classes).delete()
    Enrolment.objects.filter(teaching_class__term__code__lt=next_term_code).delete()
    forget_term_enrolments(next_term_code)
    erase_expired_visits(next_term_code)
    erase_expired_plans(next_term_code)
    AuditEvent.record(None, N_("Erased students' data from before %(term)s."), term=next_term_code)
    truncate_wal_on_commit()


@transaction.atomic
def erase_student(student: Student, user: User) -> None:
    """Erase `student`, keeping only their number if an opt-out or exclusion refers to it."""
    check_role(user, Role.OFFICE)
    erasure.erase_student(student)
    transcript_erasure.erase_student_transcript(student)
    for model in (Enrolment, MessengerAccount, Participation, StudentToken):
        model.objects.filter(student=student).delete()
    for upload in Upload.objects.filter(kind="students", undo_data__has_key="students"):
        changes = upload.undo_data["students"]  # holds the values that the upload overwrote
        changes["entries"] = [entry for entry in changes["entries"] if entry[0] != student.pk]
        upload.save(update_fields=["undo_data"])
    forget_student_enrolments(student)
    if any(model.objects.filter(student=student).exists() for model in (OptOut, Exclusion)):
        Student(pk=student.pk, number=student.number).save()
    else:
        student.delete()
    AuditEvent.record(user, N_("Erased one student's data on request."))
    truncate_wal_on_commit()


def _is_next_to_erase(term_code: str) -> bool:
    # Erasing a term also erases the earlier ones, each of which needs its own confirmation.
    return get_expired_terms()[:1] == [term_code]


def _fail_unless_next_to_erase(term_code: str) -> None:
    if not _is_next_to_erase(term_code):
        raise JobFailedError(TranslatableText(_NOT_NEXT_TO_ERASE))
