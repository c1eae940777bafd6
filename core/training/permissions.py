"""Who may train on a subject, and see and activate its models."""

from django.core.exceptions import PermissionDenied

from core.campus.models import User
from core.training.sources import TRAINING_SOURCES, TrainingSource


def get_sources_for_user(user: User) -> dict[str, TrainingSource]:
    return {
        name: source for name, source in TRAINING_SOURCES.items() if user.has_role(*source.roles)
    }


def get_subject_label(user: User, source_name: str, subject: str) -> str | None:
    """Return the subject's label, or None if it does not exist or is outside `user`'s scope."""
    source = get_sources_for_user(user).get(source_name)
    return source.get_subjects(user).get(subject) if source else None


def check_subject_permission(user: User, source_name: str, subject: str) -> str:
    """Return the subject's label. Raise PermissionDenied if it is outside `user`'s scope."""
    if (label := get_subject_label(user, source_name, subject)) is None:
        raise PermissionDenied
    return label
