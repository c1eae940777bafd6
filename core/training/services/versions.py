"""Storing models as numbered versions, of which one per subject is active."""

from dataclasses import asdict
from typing import Any

from django.db import transaction

from core.campus.models import AuditEvent, User
from core.i18n import N_, TranslatableText
from core.training.models import TrainedModel
from core.training.permissions import check_subject_permission, get_subject_label
from core.training.sources import TRAINING_SOURCES, FitResult

MAX_ERROR_RATIO = 2
"""A run does not replace the active model if its held-out error is over this many times higher."""
_ERROR_TOLERANCE = 0.01  # the ratio of two errors near zero means nothing


def get_active_model(source: str, subject: str) -> TrainedModel | None:
    return TrainedModel.objects.filter(source=source, subject=subject, active=True).first()


@transaction.atomic
def save_model_version(source: str, subject: str, fit: FitResult, **fields: Any) -> TrainedModel:
    latest = TrainedModel.objects.filter(source=source, subject=subject).only("version").first()
    return TrainedModel.objects.create(
        source=source,
        subject=subject,
        version=latest.version + 1 if latest else 1,
        method=fit.method,
        recipe=fit.recipe and asdict(fit.recipe),
        serialized_model=fit.serialized_model,
        assessment=asdict(fit.assessment),
        **fields,
    )


@transaction.atomic
def activate_model(model: TrainedModel, user: User | None = None) -> None:
    """Make `model` its subject's active version. `user` is None for automatic training."""
    if user:
        label = check_subject_permission(user, model.source, model.subject)
        action = N_("Made version %(version)s the active model for %(subject)s.")
        AuditEvent.record(user, action, version=model.version, subject=label)
    versions = TrainedModel.objects.filter(source=model.source, subject=model.subject)
    versions.update(active=False)
    versions.filter(pk=model.pk).update(active=True)
    model.active = True
    TRAINING_SOURCES[model.source].apply_model(model)


def find_activation_obstacle(model: TrainedModel, user: User | None) -> TranslatableText | None:
    """Return why a model that `user` has just trained must not become active by itself."""
    if user and get_subject_label(user, model.source, model.subject) is None:
        text = N_("Version %(version)s is not in use: whoever trained it no longer has access.")
        return TranslatableText(text, {"version": model.version})
    active_model = get_active_model(model.source, model.subject)
    # A model with other inputs cannot read the current data, whatever its error was.
    if not active_model or active_model.input_names != model.input_names:
        return None
    if model.error <= MAX_ERROR_RATIO * active_model.error + _ERROR_TOLERANCE:
        return None
    return TranslatableText(
        N_(
            "Version %(version)s was not put to use: its held-out error is %(error).3f, against "
            "%(active_error).3f for version %(active_version)s. You can still choose it under "
            "Versions."
        ),
        {
            "version": model.version,
            "error": model.error,
            "active_version": active_model.version,
            "active_error": active_model.error,
        },
    )
