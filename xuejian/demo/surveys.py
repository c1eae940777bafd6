"""The demo's open survey, and the demo teacher's closed mid-term feedback."""

from datetime import timedelta

import numpy as np
from django.utils import timezone

from core.campus.models import Role, User
from surveys.calculation import SurveyResponse, list_scale_values
from surveys.models import Survey
from surveys.services import scheduling, submission
from xuejian.demo import sample_tables, university
from xuejian.demo.sample_files import import_sample_file

_ROUND_NAME = "网上评教（示例）"
_RESPONSES_PER_CLASS = 20
_FEEDBACK_QUESTION = "后半学期希望有哪些改进？"
_FEEDBACK_TEXTS = [
    "（虚构示例）希望多讲一些例题。",
    "（虚构示例）作业讲评能再及时一些就好了。",
    "（虚构示例）听说给老师送礼才能拿高分",
]


def open_sample_survey(term: str) -> None:
    """Enrol the students of the demo teacher's classes, and open a partly answered survey.

    The survey has a round of its own, because an open survey blocks its round's publication.
    """
    table = sample_tables.build_enrolments_table(university.generate_demo_teacher_classes(), term)
    import_sample_file("enrolments", f"enrolments-{term}.csv", table, term=term)
    today = timezone.localdate()
    survey = Survey(
        opens=today, closes=today + timedelta(days=60), course_questions=["教材对学习有帮助"]
    )
    scheduling.create_draft(survey, term, _ROUND_NAME, None)
    scheduling.open_survey(survey, None)
    survey.refresh_from_db()
    teacher, rng = User.objects.get(username=Role.TEACHER), np.random.default_rng(0)
    leaf_count = len(survey.questionnaires.get().tree.leaves)
    for survey_class in survey.classes.all():
        participations = survey_class.participations.select_related("student")
        # The last students, because a visitor signs in as the first.
        for participation in participations.order_by("-student__number")[:_RESPONSES_PER_CLASS]:
            course_answer, *ratings = rng.choice(list_scale_values()[2:], 1 + leaf_count).tolist()
            response = SurveyResponse({str(teacher.pk): ratings}, [], {"0": course_answer})
            submission.submit_response(survey, survey_class.pk, participation.student, response)


def create_sample_feedback(term: str) -> None:
    """Open, answer and close a feedback survey. One of its texts is an allegation."""
    teacher, today = User.objects.get(username=Role.TEACHER), timezone.localdate()
    survey = Survey(
        opens=today,
        closes=today,
        open_questions=[_FEEDBACK_QUESTION],
        course_questions=["我能跟上课程进度"],
    )
    scheduling.open_feedback(survey, teacher.classes.filter(term__code=term)[0], teacher)
    survey.refresh_from_db()
    survey_class, rng = survey.classes.get(), np.random.default_rng(0)
    participations = survey_class.participations.select_related("student")[:_RESPONSES_PER_CLASS]
    for index, participation in enumerate(participations):
        comments = [
            ("", f"[{_FEEDBACK_QUESTION}] {text}") for text in _FEEDBACK_TEXTS[index : index + 1]
        ]
        response = SurveyResponse({}, comments, {"0": str(rng.choice(list_scale_values()[1:]))})
        submission.submit_response(survey, survey_class.pk, participation.student, response)
    scheduling.close_survey(survey, teacher)
