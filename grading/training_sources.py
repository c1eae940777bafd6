"""The training data of grading networks: the indicator means of classes that are not withheld."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from core.campus.models import Role, User
from core.training.models import TrainedModel
from core.training.sources import TrainingSource, register_source
from evaluation.models import RatingSource, Scheme, SchemeAssignment, SupervisorGrade
from evaluation.models.labels import get_node_name
from evaluation.parsers.grades import GRADES
from grading import tasks
from grading.models import Result, ResultVersion, labels
from grading.queries import scoring_input
from numerics.learning import Dataset


def _get_rated_assignments() -> QuerySet[SchemeAssignment]:
    assignments = SchemeAssignment.objects.filter(
        source=RatingSource.STUDENT, round__result_versions__isnull=False
    )
    return (
        assignments.distinct()
        .select_related("round__term", "version")
        .order_by("-round__term__code", "-pk")
    )


def _get_breakdowns(assignment: SchemeAssignment) -> Iterator[tuple[int, dict[str, Any]]]:
    latest = ResultVersion.objects.filter_latest().filter(round=assignment.round_id)
    yield from Result.objects.filter(version__in=latest).values_list("teacher", "breakdown")


def _to_input_matrix(rows: list[list[float | None]], assignment: SchemeAssignment) -> np.ndarray:
    return np.array(rows, dtype=float).reshape(len(rows), len(assignment.version.tree.leaves))


class IndicatorTrainingSource(TrainingSource):
    roles = (Role.OFFICE,)

    def get_assignments(self, subject: str) -> list[SchemeAssignment]:
        return [
            assignment
            for assignment in _get_rated_assignments()
            if scoring_input.get_training_subjects(assignment)[self.name] == subject
        ]

    def get_input_names(self, model: TrainedModel) -> list[str]:
        """Return the input names, translated if a scheme with the same inputs is in use."""
        stored_names = super().get_input_names(model)
        for assignment in self.get_assignments(model.subject):
            if scoring_input.get_input_names(assignment, self.name) == tuple(stored_names):
                return [get_node_name(leaf) for leaf in assignment.version.tree.leaves]
        return stored_names

    def apply_model(self, model: TrainedModel) -> None:
        for assignment in self.get_assignments(model.subject):
            tasks.consult_networks.enqueue(round_id=assignment.round_id)

    def get_output_url(self, subject: str) -> str:
        round_id = self.get_assignments(subject)[0].round_id
        return reverse("grading:results", args=[round_id], query={"models": "show"})


@register_source
class WeightedScoreSource(IndicatorTrainingSource):
    name = scoring_input.WEIGHTED_SCORES
    title = _("Weighted scores")
    description = _(
        "The network learns each class's weighted score from its indicator means. It can only add "
        "error to that score, so it stands beside the grade of record as a check."
    )

    def get_subjects(self, user: User) -> dict[str, str]:
        return {
            str(assignment.pk): f"{assignment.round} · {assignment.version.name}"
            for assignment in _get_rated_assignments()
        }

    def get_dataset(self, subject: str) -> Dataset:
        assignment = SchemeAssignment.objects.get(pk=subject)
        samples = [
            (teacher, class_)
            for teacher, breakdown in _get_breakdowns(assignment)
            for class_ in breakdown["classes"]
            if class_["assignment"] == assignment.pk and class_["score"] is not None
        ]
        return Dataset(
            inputs=_to_input_matrix([class_["means"] for _teacher, class_ in samples], assignment),
            targets=[class_["score"] for _teacher, class_ in samples],
            input_names=scoring_input.get_input_names(assignment, self.name),
            groups=[teacher for teacher, _class in samples],
        )


@register_source
class SupervisorGradeSource(IndicatorTrainingSource):
    name = scoring_input.SUPERVISOR_GRADES
    title = _("Supervisors' grades")
    description = _(
        "The network learns the grade that supervisors gave each teacher from the teacher's "
        "indicator means, over every round of this scheme, and grades those they did not visit."
    )

    def get_subjects(self, user: User) -> dict[str, str]:
        graded = _get_rated_assignments().filter(round__in=SupervisorGrade.objects.values("round"))
        schemes = Scheme.objects.filter(
            pk__in=[assignment.version.scheme_id for assignment in graded]
        )
        return {str(scheme.pk): str(scheme) for scheme in schemes}

    def get_dataset(self, subject: str) -> Dataset:
        assignments = self.get_assignments(subject)
        names = scoring_input.get_input_names(assignments[0], self.name)
        compatible = [
            assignment
            for assignment in assignments
            if scoring_input.get_input_names(assignment, self.name) == names
        ]
        rows = [row for assignment in compatible for row in _get_graded_samples(assignment)]
        present_grades = [grade for grade in GRADES if any(grade == row[2] for row in rows)]
        return Dataset(
            inputs=_to_input_matrix([means for _teacher, means, _grade in rows], assignments[0]),
            targets=[present_grades.index(grade) for _teacher, _means, grade in rows],
            input_names=names,
            groups=[teacher for teacher, _means, _grade in rows],
            grades=present_grades,
        )

    def get_grade_label(self, grade: str) -> str:
        return labels.get_grade_label(grade)


def _get_graded_samples(
    assignment: SchemeAssignment,
) -> Iterator[tuple[int, list[float | None], str]]:
    grades = dict(assignment.round.supervisor_grades.values_list("teacher", "grade"))
    for teacher, breakdown in _get_breakdowns(assignment):
        for rating_set in breakdown["rating_sets"]:
            if rating_set["assignment"] == assignment.pk and teacher in grades:
                yield teacher, rating_set["means"], grades[teacher]
