"""A small university in which everything has happened once, and every name is hostile.

All of it belongs to Science. Text that only Science may see is marked `PRIVATE`.
"""

from datetime import timedelta
from types import SimpleNamespace

from django.db.models import F
from django.utils import timezone

from core.campus.models import Course, Enrolment, Institution, Student, TeachingClass, User
from core.campus.terms import get_term_code
from core.outbox.models import Exclusion, Notification, OptOut
from core.training.models import TrainedModel
from core.training.services import runs
from evaluation.calculation import tree
from evaluation.calculation.comments.screening import CommentFlag
from evaluation.models import ExpertMatrix, Observation, Round, VisitQuota
from evaluation.parsers.schemes import Indicator
from evaluation.services import experts, observations, scheme_assignments, schemes
from grading.models import Appeal, Decision, ImprovementPlan, Result
from grading.queries.comments import get_reviewable_comments
from grading.services import appeals, certificates, comments, decisions, years
from numerics.learning import Recipe
from predictor.models import AlertRecord, Case, CreditWarning, TermForecast
from predictor.services import cases
from roster.services.institution import save_institution
from surveys.models import Survey
from surveys.services import scheduling
from tests.predictor.helpers import build_class_rows, build_past_rows
from tests.support.helpers import preview_upload, run_queued_jobs, upload_file
from tests.support.ratings import publish_round
from tests.support.users import create_client, create_users

MARKUP = "=1+1<img src=x>"
PRIVATE = f"{MARKUP}private"
CURRENT_TERM, PREVIOUS_TERM = (get_term_code(timezone.localdate(), ago) for ago in (0, 1))
LEAVES = [f"{MARKUP}{letter}" for letter in "甲乙丙"]


def create_sample_data():
    users = create_users()
    sample = SimpleNamespace(users=users)
    User.objects.filter(pk=users.teacher.pk).update(name=PRIVATE)
    users.science.name = f"{MARKUP}Science"
    users.science.save()
    save_institution(users.office, "Made-up University", b"not a picture")
    _create_evaluation_data(sample, create_client(users.office), create_client(users.college))
    _create_forecast_data(sample, create_client(users.teacher))
    _create_survey_data(sample)
    _create_credit_data(sample)
    run_queued_jobs()
    return sample


def _create_credit_data(sample):
    sample.credit_warning = CreditWarning.objects.create(
        student=sample.student, term=PREVIOUS_TERM, level=MARKUP, severity=1, status="confirmed",
        confirmed=timezone.now(), earned_credits=20, failed_credits=6,
        conditions=[["failed_credits_over", 5, 6]],
        courses=[[PREVIOUS_TERM, "F0", PRIVATE, 6, 50, False]],
    )  # fmt: skip
    TermForecast.objects.create(
        student=sample.student, term=sample.teaching_class.term, has_history=True,
        expected_failed_credits=2, warning_probability=0.5, worsening_probability=0.5,
        level_probabilities=[[MARKUP, 0.5]],
        courses=[[sample.teaching_class.pk, 4, 60, 50, 70, 0.5]],
    )  # fmt: skip


def _create_survey_data(sample):
    Enrolment.objects.get_or_create(student=sample.student, teaching_class=sample.teaching_class)
    today = timezone.localdate()
    sample.survey, sample.feedback = (
        Survey(opens=today, closes=today + timedelta(days=7), open_questions=[MARKUP])
        for _ in range(2)
    )
    scheduling.create_draft(sample.survey, sample.teaching_class.term.code, "", None)
    scheduling.open_survey(sample.survey, None)
    scheduling.open_feedback(sample.feedback, sample.teaching_class, sample.users.teacher)
    sample.feedback_allegation = sample.feedback.classes.get().allegations.create(text=PRIVATE)


def _build_rating_rows(teachers):
    rows = [
        [
            teacher,
            "M1",
            f"{MARKUP}{turn}",
            5,
            3 + (seat + at) % 3,
            2 + (seat * at + turn) % 4,
            PRIVATE,
        ]
        for at, teacher in enumerate(teachers)
        for turn in range(2)
        for seat in range(5)
    ]
    return [["工号", "课程名称", "教学班", *LEAVES, "评语"], *rows]


def _create_evaluation_data(sample, office, dean):
    users = sample.users
    root = tree.build_tree([Indicator(leaf, (leaf,), 1) for leaf in LEAVES])
    sample.scheme = schemes.create_scheme(
        tree.IndicatorNode(root.key, MARKUP, children=root.children)
    )
    others = [
        User.objects.create(username=f"T{n}", name=PRIVATE, college=users.science) for n in range(6)
    ]
    ratings = _build_rating_rows([user.username for user in (users.teacher, *others)])
    for term in (PREVIOUS_TERM, CURRENT_TERM):
        upload_file(office, "ratings", ratings, f"{MARKUP}.csv", term=term, scheme=sample.scheme.pk)
    sample.draft, sample.round = Round.objects.all()
    sample.refused = preview_upload(
        dean, "ratings", [ratings[0], ["T0", "M1", "1", MARKUP, 5, 5, ""]], term=CURRENT_TERM
    )
    decisions.create_decision(sample.round, users.teacher, "good", PRIVATE, users.office)
    run_queued_jobs()
    comments.release_comments(sample.round, users.office)
    publish_round(sample.round, users.office)
    appeals.submit_appeal(
        Result.objects.filter_owned_by(users.teacher).get(), PRIVATE, users.teacher
    )
    Institution.objects.update_or_create(pk=1, defaults={"name": MARKUP})
    (sample.certificate,) = certificates.issue_certificates(
        [users.teacher], [sample.round.academic_year], "en", users.office
    )
    sample.appeal, sample.decision = Appeal.objects.get(), Decision.objects.get()
    sample.year = years.open_year(sample.round.academic_year, users.office)
    sample.comment = get_reviewable_comments(sample.round, users.office).first()
    sample.allegation = sample.comment.ratings.comments.create(
        text=f"{PRIVATE} {MARKUP}", digest=0, flags=CommentFlag.ALLEGATION, outcome="reported"
    )
    sample.grading_run = runs.start_run(
        "weighted-scores", str(sample.round.assignments.get().pk), None, Recipe(hidden=2)
    )

    version = sample.scheme.latest
    experts.request_matrices(sample.scheme, [users.expert], [root.key], users.office)
    sample.use = scheme_assignments.assign_scheme(sample.draft, "supervisor", version, users.office)
    observations.request_observations(sample.use, [users.supervisor], [users.teacher], users.office)
    sample.matrix, sample.observation = ExpertMatrix.objects.get(), Observation.objects.get()
    sample.grade = sample.draft.supervisor_grades.create(teacher=users.teacher, grade="good")
    sample.self_assignment = sample.draft.assignments.create(source="self", version=version)
    sample.plan = ImprovementPlan.objects.create(
        round=sample.round, teacher=users.teacher, status="active", cause="lowest-grade",
        stored_criteria={}, confirmed=timezone.now(), measures=PRIVATE,
    )  # fmt: skip
    sample.quota = VisitQuota.objects.create(name=MARKUP, role="supervisor", visit_count=2)
    course = Course.objects.create(code="V1", name=PRIVATE, college=users.science)
    visited_class = users.teacher.classes.create(term=sample.draft.term, course=course)
    sample.visit = Observation.objects.create(
        term=sample.draft.term, teacher=users.teacher, rater=users.supervisor,
        teaching_class=visited_class,
        answered=timezone.now(), date=timezone.localdate(), room=MARKUP, advice=PRIVATE,
    )  # fmt: skip


def _create_forecast_data(sample, teacher):
    users, headers = sample.users, [f"{MARKUP}{name}" for name in ("Quiz", "Midterm", "Essay")]
    sample.course = Course.objects.create(code="F1", name=PRIVATE, college=users.science)
    sample.student = Student.objects.create(
        number="low", name=PRIVATE, college=users.science, counsellor=users.counsellor,
        email="low@example.edu", parent_email="parent@example.edu",
    )  # fmt: skip
    upload_file(
        teacher, "gradebook", build_past_rows(headers=headers), term=PREVIOUS_TERM, course="F1"
    )
    for due in (2, 3):
        AlertRecord.objects.update(created=F("created") - timedelta(days=8))
        rows = build_class_rows({"low": 40}, due, headers)
        rows[1][1] = PRIVATE
        sample.upload = upload_file(
            teacher, "gradebook", rows, f"{PRIVATE}.csv", term=CURRENT_TERM, course="F1"
        )
    sample.teaching_class = TeachingClass.objects.get(course=sample.course, term__code=CURRENT_TERM)
    pairs = [["学号", "前测", "后测"], *([f"s{n}", 50 + 5 * n, 60 + 4 * n] for n in range(9))]
    upload_file(teacher, "mark-pairs", pairs, teaching_class=sample.teaching_class.pk)
    sample.case = Case.objects.get()
    sample.talk = sample.case.talks.create(author=sample.student.counsellor, summary="Homework")
    sample.mail = Notification.objects.filter(student=sample.student).latest("pk")
    sample.model = TrainedModel.objects.filter(source="marks").latest("pk")
    sample.run = runs.start_run(
        "marks", sample.model.subject, users.teacher, Recipe("least-squares")
    )
    cases.record_consent(sample.student, timezone.localdate(), users.counsellor)
    quiet = Student.objects.create(
        number="quiet", name=PRIVATE, college=users.science, counsellor=users.counsellor
    )
    sample.exclusion = Exclusion.objects.create(
        student=quiet, teaching_class=sample.teaching_class, by=users.teacher
    )
    sample.opt_out = OptOut.objects.create(student=quiet, topic="warning", by=users.teacher)
