"""Undoing the side effects of an upload to a round: the round, its scheme, and roster rows."""

from typing import Any

from django.db.models import Exists, F, Model, OuterRef, QuerySet

from core.campus.bulk import delete_unreferenced
from core.campus.models import (
    AccountState,
    College,
    Course,
    Role,
    RoleGrant,
    TeachingClass,
    Term,
    User,
)
from core.uploads.models import Upload, UploadStatus
from evaluation import permissions, signals
from evaluation.importers import class_teachers
from evaluation.models import ClassRatings, Observation, Round, Scheme, SupervisorGrade
from evaluation.services import rounds
from evaluation.services.rounds import has_pending_ratings


def can_revert_side_effects(upload: Upload, user: User) -> bool:
    """Return whether everything that `revert_side_effects` may change is in the scope of `user`."""
    if user.is_office:
        return True
    if upload.undo_data.keys() & {"opened_revision", "assignment", "colleges", "teacher_roles"}:
        return False
    college_ids = {
        *_filter_created(User, upload, "teachers").values_list("college", flat=True),
        *_filter_created(User, upload, "numbered").values_list("college", flat=True),
        *_filter_created(Course, upload, "courses").values_list("college", flat=True),
        *_filter_created(TeachingClass, upload, "classes").values_list(
            "course__college", flat=True
        ),
        *TeachingClass.objects.filter(
            pk__in=[pk for pk, *_ in upload.undo_data.get(class_teachers.UNDO_KEY, [])]
        ).values_list("course__college", flat=True),
    }
    # A row that the upload created with no college belongs to no other college either.
    return all(permissions.can_manage_college(user, pk) for pk in college_ids - {None})


def revert_side_effects(upload: Upload, round_: Round) -> None:
    """Delete or restore what the upload created, except rows that were edited or used since."""
    # A later upload may rely on the same roster rows without having recorded them as its own.
    is_latest = not Upload.objects.filter(pk__gt=upload.pk, status=UploadStatus.STORED).exists()
    class_teachers.restore_former_teachers(upload, round_.term)
    _delete_created_classes(upload, round_.term)
    _revoke_teacher_roles(upload)
    if upload.undo_data.get("opened_revision") == round_.revision and not round_.has_been_published:
        signals.round_discarded.send(Round, round_=round_)
        round_.delete()
    else:
        round_.increment_revision()
        _restore_scheme(upload.undo_data, round_)
        if is_latest:
            teacher_ids = upload.undo_data.get("teachers", [])
            signals.teachers_unrated.send(Round, round_=round_, teachers=teacher_ids)
    if is_latest:
        _revert_roster(upload)


def _filter_created[M: Model](model: type[M], upload: Upload, key: str) -> QuerySet[M]:
    return model._default_manager.filter(pk__in=upload.undo_data.get(key, [])).order_by()


def _get_pks_listed_later(upload: Upload, table_name: str) -> set[int]:
    """Return the rows of the roster's `table_name` that a later roster upload has listed."""
    later = Upload.objects.filter(pk__gt=upload.pk, status=UploadStatus.STORED)
    listed = later.values_list(f"undo_data__{table_name}__named", flat=True)
    return {pk for pks in listed for pk in pks or ()}


def _delete_created_classes(upload: Upload, term: Term) -> None:
    """Delete the classes that nothing else lists, so that their teachers lose access to them."""
    ratings = ClassRatings.objects.exclude_undone().filter(batch__assignment__round__term=term)
    rated_keys = set(ratings.values_list("course", "class_name"))
    created = _filter_created(TeachingClass, upload, "classes").filter(enrolment=None)
    unrated_ids = {
        pk
        for pk, code, name in created.values_list("pk", "course__code", "name")
        if (code, name) not in rated_keys
    }
    unused_ids = unrated_ids - _get_pks_listed_later(upload, "classes")
    delete_unreferenced(TeachingClass.objects.filter(pk__in=unused_ids))


def _revoke_teacher_roles(upload: Upload) -> None:
    """Take back the role that `upload` gave to stored staff, unless other data now needs it."""
    if granted_ids := upload.undo_data.get("teacher_roles"):
        user_ids = set(granted_ids) - _get_pks_listed_later(upload, "staff")
        grants = RoleGrant.objects.filter(role=Role.TEACHER, user__in=user_ids, user__classes=None)
        ratings = ClassRatings.objects.exclude_undone()
        for rows in (ratings, Observation.objects.all(), SupervisorGrade.objects.all()):
            grants = grants.exclude(Exists(rows.filter(teacher=OuterRef("user"))))
        grants.delete()


def _revert_roster(upload: Upload) -> None:
    for unedited in (
        _filter_created(Course, upload, "courses").filter(kind=""),
        _filter_created(User, upload, "teachers").filter(email=""),
        _filter_created(College, upload, "colleges"),
    ):
        delete_unreferenced(unedited)
    numbered = _filter_created(User, upload, "numbered").filter(
        email="", account_state=AccountState.PENDING
    )
    numbered.exclude(name__in=User.objects.values("username")).update(username=F("name"))


def _restore_scheme(undo_data: dict[str, Any], round_: Round) -> None:
    assignment = round_.assignments.filter(pk=undo_data.get("assignment", 0)).first()
    if assignment is None or assignment.observations.exists() or rounds.has_ratings(assignment):
        return
    if has_pending_ratings(assignment):
        return
    if undo_data["scheme"] is None:
        assignment.delete()
    elif previous_scheme := Scheme.objects.filter(pk=undo_data["scheme"]).first():
        assignment.version = previous_scheme.latest
        assignment.save()
