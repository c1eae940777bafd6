"""Populating the demo through the importers and services that the pages use."""

import secrets
from datetime import timedelta

import numpy as np
from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models import F
from django.utils import timezone, translation

from core.campus import terms
from core.campus.models import AccountState, Course, Role, TeachingClass, User
from core.i18n import N_, TranslatableText
from core.jobs.registry import run_jobs_in_foreground
from core.training.services import runs
from evaluation.calculation.ahp_weights import get_matrix_groups
from evaluation.models import ExpertMatrix, RatingSource, Round
from evaluation.services import experts, observations, scheme_assignments, schemes
from grading.queries import scoring_input
from grading.tasks import analyze_sensitivity
from numerics import ahp
from predictor.models import AlertRecord, GradebookSnapshot
from predictor.tasks import back_test_course
from xuejian.demo import sample_tables, university
from xuejian.demo.analysis import assign_titles_and_course_types
from xuejian.demo.api_tokens import create_sample_token
from xuejian.demo.improvement_plans import advance_sample_plan
from xuejian.demo.messengers import create_sample_messengers
from xuejian.demo.regulation import adopt_sample_regulation
from xuejian.demo.review import create_sample_exemptions, publish_past_rounds
from xuejian.demo.sample_files import UNLOADED_DIRECTORY, import_sample_file, write_sample_file
from xuejian.demo.student_support import create_sample_student_support
from xuejian.demo.surveys import create_sample_feedback, open_sample_survey
from xuejian.demo.transcripts import create_credit_warnings
from xuejian.demo.university import ACCOUNTS, SampleClass
from xuejian.demo.visits import create_sample_visits
from xuejian.demo.years import create_sample_year


def prepare_demo() -> list[TranslatableText]:
    """Populate the demo if it is empty, reset its password, and return how to sign in."""
    if not User.objects.exists():
        # Atomic, so that an interrupted start leaves it empty. Stored names are Chinese.
        with transaction.atomic(), translation.override(settings.LANGUAGE_CODE):
            _populate_demo()
    password = secrets.token_urlsafe(9)
    User.objects.filter(username__in=Role.values).update(
        password=make_password(password), account_state=AccountState.ACTIVATED
    )
    text = N_("This is a made-up university. Sign in as %(accounts)s. Password: %(password)s")
    return [TranslatableText(text, {"accounts": ", ".join(Role.values), "password": password})]


def _populate_demo() -> None:
    term_codes = [terms.get_term_code(timezone.localdate(), offset) for offset in (2, 1, 0)]
    *past_terms, current_term = term_codes
    import_sample_file("staff", "staff.csv", sample_tables.build_staff_table())
    for term in term_codes:
        table = sample_tables.build_classes_table()
        import_sample_file("classes", f"classes-{term}.csv", table, term=term)
    assign_titles_and_course_types()
    for term in term_codes:
        table = sample_tables.build_ratings_table(university.generate_classes(), term)
        import_sample_file("ratings", f"ratings-{term}.csv", table, term=term)
        table = sample_tables.build_supervisor_grades_table(term)
        import_sample_file("supervisor-grades", f"supervisors-{term}.csv", table, term=term)
    table = sample_tables.build_ratings_table(
        sample_tables.generate_unrated_classes(), current_term
    )
    write_sample_file(UNLOADED_DIRECTORY, f"ratings-{current_term}-late.xlsx", table)
    create_sample_token()
    publish_past_rounds(past_terms)
    create_sample_year(past_terms[0], _get_account(Role.OFFICE), _get_account(Role.TEACHER))
    _import_gradebooks(past_terms, current_term)
    create_sample_student_support(current_term)
    current_round = Round.objects.get(term__code=current_term)
    with run_jobs_in_foreground():
        _request_expert_matrices()
        open_sample_survey(current_term)  # first, so that its round inherits no other source
        create_sample_feedback(current_term)
        _request_observations(current_round)
        create_sample_visits(current_term)
        advance_sample_plan()
        adopt_sample_regulation(current_round)
        create_sample_exemptions(current_round)
    create_credit_warnings(past_terms, current_term)
    create_sample_messengers()
    _queue_analyses(current_round)


def _queue_analyses(current_round: Round) -> None:
    """Queue training, the weights' sensitivity and a back-test, which the workers run later."""
    assignment = current_round.assignments.get(source=RatingSource.STUDENT)
    for source, subject in scoring_input.get_training_subjects(assignment).items():
        runs.start_run(source, subject, None)
    analyze_sensitivity.enqueue(round_id=current_round.pk, excluded_teacher_id=0)
    course = Course.objects.get(code=university.generate_demo_teacher_classes()[0].course)
    back_test_course.enqueue(course_id=course.pk)


def _get_account(role: Role) -> User:
    return User.objects.get(username=ACCOUNTS[role].number)


def _import_gradebooks(past_terms: list[str], current_term: str) -> None:
    """Import the demo teacher's past gradebooks, and two current ones three weeks apart."""
    classes = university.generate_demo_teacher_classes()
    table = sample_tables.build_students_table(classes, [*past_terms, current_term])
    import_sample_file("students", "students.csv", table, owner=_get_account(Role.COLLEGE))
    for term in past_terms:
        _import_term_gradebooks(classes, term)
    _import_term_gradebooks(classes, current_term, column_count=4)
    for model in (GradebookSnapshot, AlertRecord):
        model.objects.update(created=F("created") - timedelta(weeks=3))
    _import_term_gradebooks(classes, current_term, column_count=5)

    first_class, last_term = classes[0], past_terms[-1]
    table = sample_tables.build_gradebook_table(first_class, current_term, column_count=6)
    write_sample_file(
        UNLOADED_DIRECTORY, f"marks-{first_class.course}-{current_term}-6.xlsx", table
    )
    teaching_class = TeachingClass.objects.get(
        term__code=last_term, course__code=first_class.course, name=first_class.name
    )
    table = sample_tables.build_mark_pairs_table(first_class, last_term)
    import_sample_file("mark-pairs", "two-tests.csv", table, teaching_class=teaching_class.pk)


def _import_term_gradebooks(
    classes: list[SampleClass], term: str, column_count: int | None = None
) -> None:
    for sample_class in classes:
        import_sample_file(
            "gradebook",
            f"marks-{sample_class.course}-{term}-{column_count or 'final'}.csv",
            sample_tables.build_gradebook_table(sample_class, term, column_count),
            owner=_get_account(Role.TEACHER),
            term=term,
            course=sample_class.course,
            class_name=sample_class.name,
        )


def _request_expert_matrices() -> None:
    """Request every matrix from the demo's expert, and answer only the top-level one."""
    scheme = schemes.get_builtin_scheme()
    root = scheme.latest.tree
    experts.request_matrices(
        scheme,
        [_get_account(Role.EXPERT)],
        get_matrix_groups(root),
        _get_account(Role.OFFICE),
    )
    judgments = np.full((4, 4), np.nan)
    judgments[np.triu_indices(4, 1)] = 1 / 2, 1, 1 / 3, 2, 1 / 2, 1 / 2
    experts.save_judgments(
        ExpertMatrix.objects.get(group=root.key), root, ahp.complete_reciprocals(judgments)
    )


def _request_observations(round_: Round) -> None:
    office, version = _get_account(Role.OFFICE), schemes.get_builtin_scheme().latest
    observed = list(
        User.objects.filter(username__in=[teacher.number for teacher in university.TEACHERS[:4]])
    )
    for source, role in (
        (RatingSource.SUPERVISOR, Role.SUPERVISOR),
        (RatingSource.PEER, Role.PEER),
    ):
        assignment = scheme_assignments.assign_scheme(round_, source, version, office)
        observations.request_observations(assignment, [_get_account(role)], observed, office)
    scheme_assignments.assign_scheme(round_, RatingSource.SELF, version, office)
