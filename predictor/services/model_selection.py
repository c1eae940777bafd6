"""Selecting a class's model. Classes with the same history, target and inputs share one."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from django.db import transaction

from core.campus.models import TeachingClass
from core.training.models import TrainedModel
from core.training.services import versions
from numerics.forecasting import Forecaster
from predictor.calculation.history import compute_history_digest, get_headers, is_more_accurate
from predictor.calculation.marks import ClassMarks
from predictor.models import ColumnMatch, GradebookSnapshot, InputSet, PooledModel, lock_course
from predictor.parsers.gradebook import MarkColumn
from predictor.permissions import get_guest_ids
from predictor.queries import training_data
from predictor.queries.pooling import PoolMember, list_pool, select_sources
from predictor.services import pooling, training


@dataclass
class ModelNotTrainedError(Exception):
    """`input_set` has not been trained on the course's current history."""

    input_set: InputSet


class SelectedModel(NamedTuple):
    """If `model` and `forecaster` are None, `input_set.training_error` gives the reason."""

    input_set: InputSet
    target: MarkColumn
    model: TrainedModel | None
    forecaster: Forecaster | None


class ModelSelector:
    """Caches what it reads, so each pass over a course needs a new instance."""

    def __init__(self, course_id: int) -> None:
        self._course_id, self._matches = course_id, ColumnMatch.get_matches(course_id)
        self._load_history = cache(
            lambda guest_id: training_data.load_historical_gradebooks(
                course_id, self._matches, guest_id
            )
        )
        self._selections: dict[object, SelectedModel | ModelNotTrainedError] = {}
        self._pooled_models: dict[str, PooledModel | None] = {}

    def select_model(
        self, snapshot: GradebookSnapshot, due: ClassMarks
    ) -> tuple[ClassMarks, SelectedModel]:
        """Return the model's inputs among the `due` marks, and the model.

        Raises `NoForecastError` or `ModelNotTrainedError`.
        """
        guest_id = self._guest_ids.get(snapshot.teaching_class_id)
        past = self._load_history(guest_id).filter_by_target(snapshot.target)
        matched = due.apply_matches(self._matches)
        inputs = matched.select_columns(past.select_input_keys(matched))
        return inputs, self._get_model(guest_id, past.target, inputs)

    def try_transcript_input(
        self, snapshot: GradebookSnapshot, inputs: ClassMarks, selected: SelectedModel
    ) -> tuple[ClassMarks, SelectedModel]:
        """Add the start-of-term forecast to `inputs` if that lowers the held-out error.

        Returns the inputs and their model, or raises `ModelNotTrainedError`.
        """
        guest_id, extended = selected.input_set.guest_id, inputs.with_transcript_column()
        past = self._load_history(guest_id).filter_by_target(snapshot.target)
        covers_class = 2 * np.isnan(extended.values[:, -1]).sum() <= len(inputs)
        # Without work among the inputs, a student with no marks at all would get a forecast.
        if covers_class and inputs.is_work.any() and past.has_transcript_forecasts():
            candidate = self._get_model(guest_id, selected.target, extended)
            if (
                candidate.forecaster
                and selected.forecaster
                and is_more_accurate(candidate.forecaster, selected.forecaster)
            ):
                return extended, candidate
        return inputs, selected

    def _get_model(
        self, guest_id: int | None, target: MarkColumn, inputs: ClassMarks
    ) -> SelectedModel:
        key = guest_id, target.header, *inputs.keys
        if key not in self._selections:
            self._selections[key] = self._load_model(guest_id, target, inputs)
        if isinstance(selection := self._selections[key], ModelNotTrainedError):
            raise selection
        return selection

    def select_pooled_model(self, snapshot: GradebookSnapshot) -> PooledModel | None:
        """Return the model of other courses with the target of `snapshot`, if they give one."""
        if snapshot.target not in self._pooled_models:
            sources = select_sources(self.pool, self._course_id, snapshot.target)
            model = pooling.get_or_train_model(sources) if sources else None
            self._pooled_models[snapshot.target] = model if model and model.parameters else None
        return self._pooled_models[snapshot.target]

    @cached_property
    def pool(self) -> list[PoolMember]:
        return list_pool()

    def _load_model(
        self, guest_id: int | None, target: MarkColumn, inputs: ClassMarks
    ) -> SelectedModel | ModelNotTrainedError:
        input_set = self._get_or_create_input_set(guest_id, target.header, inputs)
        past = self._load_history(guest_id).filter_by_target(input_set.target)
        if input_set.history_digest != compute_history_digest(past.build_history(inputs.keys)):
            return ModelNotTrainedError(input_set)
        if input_set.training_error:
            return SelectedModel(input_set, target, None, None)
        model = versions.get_active_model(training.SOURCE_NAME, input_set.slug)
        forecaster = training_data.load_forecaster(model) if model else None
        return SelectedModel(input_set, target, model, forecaster)

    def _get_or_create_input_set(
        self, guest_id: int | None, target: str, inputs: ClassMarks
    ) -> InputSet:
        lookup = {
            "course_id": self._course_id,
            "guest_id": guest_id,
            "target": target,
            "keys": inputs.keys,
        }
        if input_set := InputSet.objects.filter(**lookup).first():
            return input_set
        with transaction.atomic():
            lock_course(self._course_id)
            defaults = {"names": get_headers(inputs)}
            return InputSet.objects.get_or_create(**lookup, defaults=defaults)[0]

    @cached_property
    def _guest_ids(self) -> dict[int, int]:
        """By class, the guests who have finished gradebooks. The rest use the course's models."""
        classes = TeachingClass.objects.filter(course=self._course_id)
        if not (guest_ids := get_guest_ids(classes.values_list("pk", flat=True))):
            return {}
        latest = GradebookSnapshot.objects.for_course(self._course_id).latest_per_class()
        teacher_ids = latest.filter(finished=True).values_list(
            "teaching_class__teachers", flat=True
        )
        return {class_id: pk for class_id, pk in guest_ids.items() if pk in teacher_ids}
