"""Training models on other courses, and redoing the forecasts when those courses change."""

from collections.abc import Sequence
from dataclasses import replace

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from core.i18n import N_, TranslatableText
from core.spreadsheets.normalization import BRACKETS
from predictor.calculation.history import NoForecastError
from predictor.calculation.other_courses import fit_from_other_courses
from predictor.models import GradebookSnapshot, PooledModel
from predictor.models.gradebooks import GradebookSnapshotQuerySet
from predictor.queries import training_data
from predictor.queries.pooling import PoolMember, compute_pool_digest, list_pool

REASON_POOL_CHANGED = TranslatableText(N_("Other courses' finished gradebooks have changed."))


def get_or_train_model(sources: Sequence[PoolMember]) -> PooledModel:
    """Return the model of `sources`. Its `parameters` are None if they give no forecast."""
    digest = compute_pool_digest(sources)
    if model := PooledModel.objects.filter(digest=digest).first():
        return model
    snapshots = GradebookSnapshot.objects.filter(pk__in=[source.snapshot_id for source in sources])
    loaded = list(snapshots.select_related("teaching_class"))
    course_ids = [snapshot.teaching_class.course_id for snapshot in loaded]
    try:
        forecaster = fit_from_other_courses(training_data.load_due_marks(loaded), course_ids)
        # No page charts the held-out points, which would be most of the stored model.
        accuracy = replace(forecaster.accuracy, actual=[], predicted=[])
        parameters = replace(forecaster, accuracy=accuracy).to_json()
    except NoForecastError:
        parameters = None
    header = sources[-1].target
    defaults = {
        "target": BRACKETS.sub("", header.replace("（", "(").replace("）", ")")).strip() or header,
        "course_count": len({source.course_id for source in sources}),
        "parameters": parameters,
    }
    with transaction.atomic():
        model, is_new = PooledModel.objects.get_or_create(digest=digest, defaults=defaults)
        if is_new:
            model.sources.set(snapshots.all())
    return model


def find_stale_snapshots() -> GradebookSnapshotQuerySet:
    """Return the running classes without history whose forecasts predate the current pool."""
    snapshots = GradebookSnapshot.objects.in_progress().filter(
        Q(input_set=None) | Q(pooling_reason__isnull=False),
        pending=False,
        teaching_class__term__ends__gte=timezone.localdate(),
    )
    if not snapshots.exists():
        return snapshots.none()
    return snapshots.exclude(pool_digest=compute_pool_digest(list_pool()))
