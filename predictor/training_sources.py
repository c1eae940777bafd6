"""The gradebooks as a source of data for the training pages."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from django.db.models import Q
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from core.campus.models import User
from core.i18n import N_, TranslatableText
from core.jobs.attempts import JobFailedError
from core.training.models import TrainedModel
from core.training.sources import FitResult, TrainingSource, register_source
from numerics.learning import Dataset, ProgressCallback, Recipe
from predictor.calculation.history import NoForecastError
from predictor.models import GradebookSnapshot, InputSet, lock_course
from predictor.permissions import TEACHING_ROLES, get_manageable_courses
from predictor.queries import training_data
from predictor.services import invalidation, training
from predictor.tasks import forecast_course


@register_source
class GradebookTrainingSource(TrainingSource):
    name = training.SOURCE_NAME
    title = _("Exam marks")
    description = _(
        "Learns a course's exam from the marks of its finished terms. It is trained by itself when "
        "new marks need it, as a blend of least squares, BP and PSO-BP."
    )
    roles = TEACHING_ROLES
    default_recipes = (None,)

    def get_subjects(self, user: User) -> dict[str, str]:
        input_sets = InputSet.objects.filter(course__in=get_manageable_courses(user))
        ordered = input_sets.select_related("course", "guest").order_by("course__code", "-pk")
        return {input_set.slug: str(input_set) for input_set in ordered}

    def get_dataset(self, subject: str) -> Dataset:
        with _convert_forecast_errors():
            history = training_data.load_history(InputSet.objects.get(pk=subject))
        known = history[~np.isnan(history.targets)]
        return Dataset(known.marks, known.targets, known.input_names)

    def fit(self, subject: str, recipe: Recipe | None, watch: ProgressCallback) -> FitResult:
        with _convert_forecast_errors():
            return training.fit_model(
                training_data.load_history(InputSet.objects.get(pk=subject)), recipe, watch
            )

    def get_input_names(self, model: TrainedModel) -> list[str]:
        return InputSet.objects.get(pk=model.subject).input_names

    def apply_model(self, model: TrainedModel) -> None:
        input_set = InputSet.objects.get(pk=model.subject)
        lock_course(input_set.course_id)
        InputSet.objects.filter(pk=input_set.pk).update(training_error=None)
        reason = TranslatableText(N_("Another model now makes the forecasts."))
        # A pending class may be with a worker that has loaded the previous model.
        affected = Q(pending=True) | (Q(input_set=input_set) & ~Q(model=model))
        invalidation.invalidate_forecasts(
            GradebookSnapshot.objects.for_course(input_set.course_id).filter(affected), reason
        )
        forecast_course.enqueue(course_id=input_set.course_id)

    def get_output_url(self, subject: str) -> str:
        code = InputSet.objects.get(pk=subject).course.code
        return f"{reverse('predictor:classes')}?{urlencode({'q': code})}"


@contextmanager
def _convert_forecast_errors() -> Iterator[None]:
    try:
        yield
    except NoForecastError as error:
        raise JobFailedError(error.message) from error
