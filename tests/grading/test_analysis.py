"""Comparing groups, withholding them from college staff, and the table by class."""

import re

import pytest
from django.urls import reverse
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from core.campus.models import College, Course, TeachingClass, Term, User
from evaluation.models import Observation
from evaluation.models.labels import get_node_name
from evaluation.services import scheme_assignments, schemes
from grading.calculation.group_figures import GroupFigures, find_withheld_groups
from grading.models import ReportSettings
from grading.queries.analysis import Dimension, RoundAnalysis
from grading.queries.version_figures import load_shared_figures
from grading.tasks import cache_recent_figures
from tests.grading.helpers import build_url, decide_grade, get_table_rows
from tests.support.helpers import get_text, read_workbook_rows
from tests.support.ratings import TERM, apply_rule, make_responses, publish_round, upload_ratings


def create_teachers(college_name, answers):
    """Create a teacher for each of `answers`, and return five such responses for each."""
    college = College.objects.get_or_create(name=college_name)[0]
    numbers = [f"{college_name}{index}" for index in range(len(answers))]
    User.objects.bulk_create(User(username=number, college=college) for number in numbers)
    return [make_responses(*pair) for pair in zip(numbers, ([n] * 5 for n in answers), strict=True)]


def get_means(round_, user, dimension=Dimension.COLLEGE):
    rows = RoundAnalysis(round_.result_versions.first(), user).compare_groups(dimension)
    return {row.name: row.figures and row.figures.mean_score for row in rows}


@pytest.fixture
def round_(office, users):
    """Science has a teacher with classes at 100 and 60 and a clerk at 40. Arts has one at 80."""
    User.objects.filter(username="teacher").update(title="教授")
    course = Course.objects.create(code="K-teacher", kind="实验课")
    term = Term.objects.get_or_create_by_code(TERM)
    for name, enrolment in (("1", 10), ("2", 50), ("3", 20)):
        course.teachingclass_set.create(term=term, name=name, enrolment=enrolment)
    users.teacher.classes.set(TeachingClass.objects.all())
    return upload_ratings(
        office,
        make_responses("teacher", [5] * 5),
        make_responses("teacher", [3] * 5, "2"),
        make_responses("college", [2] * 5),
        make_responses("other_teacher", [4] * 5),
    )


def test_each_dimension_groups_its_own_rows(round_):
    assert {dimension.value: get_means(round_, None, dimension) for dimension in Dimension} == {
        "college": {"Arts": 80, "Science": 60},
        "title": {"教授": 80, "Not recorded": 60},
        "course": {"K-teacher": 80, "K-college": 40, "K-other_teacher": 80},
        "course-type": {"实验课": 80, "Not recorded": 60},
        "class-size": {"1 to 30 students": 100, "31 to 60 students": 60, "Not recorded": 60},
    }


def test_the_page_shows_rates_shares_the_weakest_indicator_and_the_change(office, users):
    earlier = upload_ratings(office, make_responses("teacher", [5] * 5), term="2025-2026-2")
    publish_round(earlier, users.office)
    round_ = upload_ratings(
        office,
        make_responses("teacher", [5, 4, 4, 4, 4]),
        make_responses("college", [[4] + [5] * 9] * 5),
    )
    table = office.get(build_url("analysis", round_)).context["table"]
    [(name, mean, change, *others)] = get_table_rows(
        table, "name", "mean_score", "change", "share_0", "share_1", "weakest_indicator"
    )
    scores = round_.result_versions.get().results.values_list("score", flat=True)
    assert (name, mean, change) == (
        "Science",
        pytest.approx(sum(scores) / 2, abs=0.006),
        round(mean - 100, 2),
    )
    assert others == [0.5, 0.5, get_node_name(round_.assignments.get().version.tree.leaves[0])]


def test_a_draft_shows_college_staff_only_their_colleagues(round_, users, create_client):
    assert get_means(round_, users.college) == {"Science": 80}
    assert get_means(round_, users.college, Dimension.COURSE) == {"K-teacher": 80}
    download = create_client(users.college).get(build_url("analysis-classes", round_))
    assert [row[0] for row in read_workbook_rows(download)[1:]] == ["teacher", "teacher"]


def test_one_outside_teacher_withholds_their_college_and_the_university(round_, users):
    publish_round(round_, users.office)
    assert get_means(round_, users.college) == {"Science": 60, "Arts": None, "University": None}


def test_subtraction_isolates_no_small_college_grade_or_correction(office, users):
    round_ = upload_ratings(
        office,
        make_responses("teacher", [5] * 5),
        *create_teachers("Tiny", [2]),
        *create_teachers("Small", [5, 4, 4, 4, 3]),
        *create_teachers("Uniform", [4] * 6),
        *create_teachers("Large", [5, 5, 5, 5, 3, 3, 3, 3]),
    )
    publish_round(round_, users.office)
    expected = {"Science": 100, "Tiny": None, "Small": None, "Uniform": 80, "Large": 80}
    assert get_means(round_, users.college) == expected | {"University": 79.05}
    rows = RoundAnalysis(round_.result_versions.get(), users.college).compare_groups("college")
    with_grades = {row.name for row in rows if row.figures and row.figures.grade_shares}
    assert with_grades == {"Science", "Large", "University"}

    decide_grade(office, round_, "Large0", "exempt")
    publish_round(round_, users.office, "Exempt")
    corrected = get_means(round_, users.college)
    assert (corrected["Large"], corrected["University"]) == (None, None)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=6))
def test_withheld_groups_pool_enough_teachers_unless_all_are_withheld(sizes):
    groups = {key: GroupFigures(n, n, n, None, 80, [], []) for key, n in enumerate(sizes)}
    withheld = find_withheld_groups(groups, lambda pool: sum(g.teacher_count for g in pool) >= 5)
    assert withheld >= {key for key, size in enumerate(sizes) if size < 5}
    assert sum(sizes[key] for key in withheld) not in range(1, 5) or sum(sizes) < 5
    assert bool(withheld) == (min(sizes) < 5)


def test_the_table_by_source_counts_unrated_classes_and_follows_the_bands(round_, office):
    def get_row():
        analysis = RoundAnalysis(round_.result_versions.get(), None)
        [source] = analysis.compute_source_coverage()
        return source.class_count, source.rated_count, source.band_counts

    assert get_row() == (5, 4, [1, 1, 1, 1])
    url = build_url("score-bands", round_)
    for invalid in ("", "abc", "nan", "101", "1 2 3 4 5 6"):
        assert office.post(url, {"minimums": invalid}).status_code == 200
    assert not ReportSettings.objects.exists()
    page = get_text(office.post(url, {"minimums": "６０，８０"}, follow=True))
    assert get_row() == (5, 4, [2, 1, 1])
    assert "80 and over 60 to under 80 Under 60 Students 5 4 80.0% 50.0% 25.0% 25.0%" in page


def test_every_section_renders_sorts_and_downloads(round_, office):
    for dimension in Dimension:
        url = build_url("analysis-groups", round_, dimension)
        page = get_text(office.get(url, {"sort": "-change"}))
        assert all(f"{mean:.2f}" in page for mean in get_means(round_, None, dimension).values())
        assert len(read_workbook_rows(office.get(url, {"download": "xlsx"}))) > 2
    assert "66.67" in get_text(office.get(build_url("analysis-indicators", round_)))
    assert office.get(reverse("grading:latest-analysis")).url == build_url("analysis", round_)
    assert office.get(build_url("analysis", round_), {"college": "x"}).status_code == 404


def test_export_classes_prints_a_row_for_each_teacher_and_class(round_, command):
    output = command.run("export", "classes", "--term", TERM, "--college", "Science").stdout
    assert output.splitlines() == [
        "teacher_id,teacher_name,college,title,course,course_name,course_type,class,enrolment,"
        "responses,response_rate,counted,teacher_score,grade,student_score",
        "college,College,Science,,K-college,K-college,,1,,5,,1,40.00,fail,40.00",
        "teacher,Teacher,Science,教授,K-teacher,K-teacher,实验课,1,10,5,0.5000,1,80.00,good,100.00",
        "teacher,Teacher,Science,教授,K-teacher,K-teacher,实验课,2,50,5,0.1000,1,80.00,good,60.00",
    ]


def test_another_source_has_a_column_and_a_coverage_row(round_, users, command):
    version = schemes.get_builtin_scheme().latest
    Observation.objects.create(
        assignment=scheme_assignments.assign_scheme(round_, "supervisor", version, users.office),
        teacher=users.teacher,
        rater=users.supervisor,
        points={leaf.key: 90 for leaf in version.tree.leaves},
        answered=timezone.now(),
    )
    apply_rule(round_, source_weights={"student": 0.5, "supervisor": 0.5})
    rows = command.read_table("export", "classes", "--term", TERM)
    assert [
        (row["student_score"], row["supervisor_score"], row["teacher_score"]) for row in rows
    ] == [
        ("40.00", "", "40.00"),
        ("80.00", "", "80.00"),
        ("100.00", "90.00", "85.00"),
        ("60.00", "90.00", "85.00"),
    ]
    coverage = RoundAnalysis(round_.result_versions.get(), None).compute_source_coverage()
    assert coverage[1] == ("Supervisors", 5, 3, [3, 0, 0, 0])


def test_a_page_reads_the_figures_that_a_worker_cached(round_, office, django_assert_num_queries):
    cache_recent_figures()
    version = round_.result_versions.first()
    with django_assert_num_queries(0):
        assert len(load_shared_figures(version).teachers.score) == 3
    upload_ratings(office, make_responses("newcomer", [4] * 5))
    assert (
        len(
            load_shared_figures(
                round_.result_versions.select_related("round").first()
            ).teachers.score
        )
        == 4
    )


def test_the_change_names_a_rule_that_scores_differently(office, users):
    earlier = upload_ratings(office, make_responses("teacher", [5] * 5), term="2025-2026-2")
    publish_round(earlier, users.office)
    round_ = upload_ratings(office, make_responses("teacher", [4] * 5))
    apply_rule(round_, appeal_days=3)
    assert "scoring rule differs" not in get_text(office.get(build_url("analysis", round_)))
    apply_rule(round_, trim=0.2)
    assert "scoring rule differs" in get_text(office.get(build_url("analysis", round_)))


def test_the_menu_marks_analysis_on_its_subpages(office, round_):
    page = office.get(build_url("analysis-sources", round_)).text
    assert re.search(rf'<a [^>]*href="{reverse("grading:latest-analysis")}"[^>]*aria-current', page)
