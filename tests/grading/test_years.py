"""The yearly result: regulations' clauses against exact arithmetic, and its publication."""

import math
from fractions import Fraction

import numpy as np
import pytest
from django.core.exceptions import PermissionDenied
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from core.campus.models import Institution, User
from evaluation.models import Round
from grading.calculation.grade_scale import GradeBand, GradeScale
from grading.calculation.term_overrides import count_override
from grading.calculation.year_grades import assign_year_grades
from grading.models import Appeal, Decision, Result, ResultVersion
from grading.queries.publication import find_blockers
from grading.queries.years import get_year_summary
from grading.services import certificates, decisions
from roster.services.merging import merge_staff
from tests.grading.helpers import (
    build_grade_fields,
    build_scale,
    build_url,
    decide_grade,
    get_audit_log,
    get_report_text,
    get_stages,
    travel_days,
)
from tests.support.helpers import (
    get_text,
    read_workbook_rows,
    run_queued_jobs,
    store_upload,
    submit_form,
)
from tests.support.ratings import (
    HEADER,
    apply_rule,
    make_responses,
    publish_round,
    upload_ratings,
)

YEAR, FIRST, SECOND = "2026-2027", "2026-2027-1", "2026-2027-2"
FOUR_GRADES = [("优秀", 90, 20), ("良好", 80, 80), ("合格", 60), ("不合格",)]


def rate_term(office, term, scores):
    """Upload ten responses for each teacher, whose mean is the even number in `scores`."""
    classes = [
        make_responses(number, [(score // 2 + index) // 10 for index in range(10)])
        for number, score in scores.items()
    ]
    return upload_ratings(office, *classes, term=term)


def publish_term(office, users, term, scores):
    round_ = rate_term(office, term, scores)
    publish_round(round_, users.office, "Late responses")
    run_queued_jobs()
    return round_


def open_year(office, academic_year=YEAR, **rule_fields):
    office.post(reverse("grading:new-year"), {"year": academic_year})
    year = Round.including_years.get(is_yearly=True, term__code=f"{academic_year}-1")
    if rule_fields:
        response = submit_form(office, build_url("year-rule", year), **rule_fields)
        assert response.redirect_chain, get_text(response)
    run_queued_jobs()
    return year


def add_provision(office, year, number, kind, **fields):
    url = build_url("provision", year, User.objects.get(username=number).pk, kind)
    submit_form(office, url, reason="By the committee", **fields)
    run_queued_jobs()


def get_year_results(year, *fields):
    rows = year.result_versions.first().results.values_list("teacher__username", *fields)
    return {number: values[0] if len(values) == 1 else tuple(values) for number, *values in rows}


def round_exactly(value):
    return math.floor(value * 100 + Fraction(1, 2)) / 100


def grade_in_rank_order(scores, outside_quota=(), ceilings=None):
    """Fill the four grades from the best score down, under limits of 20% and 80%."""
    top_count = len(scores) * 20 // 100
    free = {name for name in outside_quota if scores[name] >= 90 and not (ceilings or {}).get(name)}
    upper_count, grades = len(scores) * 80 // 100 - len(free), dict.fromkeys(free, 0)
    for name in sorted(scores.keys() - free, key=scores.get, reverse=True):
        score, ceiling = scores[name], (ceilings or {}).get(name, 0)
        if score >= 90 and top_count and ceiling == 0:
            grades[name], top_count, upper_count = 0, top_count - 1, upper_count - 1
        elif score >= 80 and upper_count > 0 and ceiling <= 1:
            grades[name], upper_count = 1, upper_count - 1
        else:
            grades[name] = 2 if score >= 60 and ceiling <= 2 else 3
    return grades


def test_share_limits_and_three_years_of_the_top_grade(office, users):
    for start in (2023, 2024, 2025):  # T0 has the top grade every year, and T1 misses one
        scores = {"T0": 100, "T1": 80 if start == 2024 else 96}
        publish_term(office, users, f"{start}-{start + 1}-1", scores)
        publish_round(open_year(office, f"{start}-{start + 1}"), users.office)
    numbers = [f"T{index}" for index in range(11)]
    first = dict(zip(numbers, [100, 98, 94, 92, 90, 90, 86, 84, 82, 80, 58], strict=True))
    second = dict(zip(numbers, [98, 96, 96, 96, 92, 88, 88, 86, 84, 82, 56], strict=True))
    publish_term(office, users, FIRST, first)
    publish_term(office, users, SECOND, second)
    year = open_year(office, streak_years=3, group="university", **build_grade_fields(*FOUR_GRADES))

    means = {name: round_exactly(Fraction(first[name] + second[name], 2)) for name in numbers}
    expected = grade_in_rank_order(means, outside_quota={"T0"})
    assert [expected[name] for name in numbers] == [0, 0, 0, 1, 1, 1, 1, 1, 2, 2, 3]
    assert get_year_results(year, "score", "grade") == {
        name: (means[name], FOUR_GRADES[expected[name]][0]) for name in numbers
    }
    assert "top grade in each of the last 3 years" in get_report_text(office, year, "T0")
    report = get_report_text(office, year, "T2")
    for step in (
        "(94.00 + 96.00) ÷ 2 = 95.00",
        "do not count in the rank for its limit: 1.",
        "Excellent ≤ 20% × 11 → 2, Good ≤ 80% × 11 → 8",
        "Rank 3 / 11, 95.00 → Excellent",
    ):
        assert step in report


@given(
    st.lists(
        st.tuples(st.integers(5000, 10000), st.sampled_from([0, 0, 0, 0, 1, 2, 3])),
        min_size=1,
        max_size=40,
        unique_by=lambda teacher: teacher[0],
    ),
    st.integers(0, 3),
)
def test_ceilings_and_teachers_outside_the_quota_match_filling_by_rank(teachers, outside_count):
    scores = {index: hundredths / 100 for index, (hundredths, _) in enumerate(teachers)}
    ceilings = {index: ceiling for index, (_, ceiling) in enumerate(teachers)}
    outside = range(min(outside_count, len(teachers) // 2))
    bands = GradeBand("A", 90, 0.2), GradeBand("B", 80, 0.8), GradeBand("C", 60), GradeBand("D")
    grades, tied = assign_year_grades(
        np.array([*scores.values()]),
        np.array([*ceilings.values()]),
        np.isin([*scores], outside),
        GradeScale(bands),
    )
    assert dict(enumerate(grades.tolist())) == grade_in_rank_order(scores, outside, ceilings)
    assert not tied.any()


def test_each_source_is_averaged_over_the_terms_before_weighting(office, users):
    weights = {"student": Fraction(40, 100), "学院": Fraction(40, 100), "peer": Fraction(20, 100)}
    terms = {
        FIRST: {"student": {"T1": 96, "T2": 80}, "学院": {"T1": 91, "T2": 77}, "peer": {"T1": 70}},
        SECOND: {"student": {"T1": 86, "T2": 100}, "学院": {"T2": 88}, "peer": {"T1": 83}},
    }
    for term, sources in terms.items():
        round_ = rate_term(office, term, sources["student"])
        apply_rule(round_, source_weights={name: float(share) for name, share in weights.items()})
        for source in ("学院", "peer"):
            rows = [["教师工号", "总分"], *sources[source].items()]
            store_upload(office, "ratings", rows, term=term, source=source)
        publish_round(round_, users.office)

    def compute_expected(number):
        means = {}
        for source in weights:
            if scores := [
                term[source][number] for term in terms.values() if number in term[source]
            ]:
                means[source] = Fraction(sum(scores), len(scores))
        total = sum(weights[source] * mean for source, mean in means.items())
        return round_exactly(total / sum(weights[source] for source in means))

    expected = {number: compute_expected(number) for number in ("T1", "T2")}
    assert get_year_results(open_year(office), "score")["T1"] != expected["T1"]
    year = open_year(office, averaging="source")
    assert get_year_results(year, "score") == expected == {"T1": 88.1, "T2": 86.25}
    report = get_report_text(office, year, "T1")
    for step in (
        "(96.0000 + 86.0000) ÷ 2 = 91.0000",
        "(70.0000 + 83.0000) ÷ 2 = 76.5000",
        "Students 91.0000 × 40% + Peers 76.5000 × 20% + The college 91.0000 × 40% = 88.1000",
        "88.10 → Good",
    ):
        assert step in report
    assert "no score from: Peers" in get_report_text(office, year, "T2")


def test_averaging_by_source_keeps_the_weights_of_course_types(office, users):
    for term, lecture, lesson, college in ((FIRST, 5, 4, 70), (SECOND, 4, 5, 90)):
        rows = [["教师工号", "课程代码", "课程类型", *HEADER[5:-1]]]
        rows += [["T1", "K1", "理论课", *[lecture] * 10]] * 15
        rows += [["T1", "K2", "个别课", *[lesson] * 10]] * 5
        store_upload(office, "ratings", rows, term=term)
        round_ = Round.objects.get(term__code=term)
        apply_rule(
            round_,
            source_weights={"student": 0.7, "学院": 0.3},
            type_weights={"个别课": {"student": 0.4, "学院": 0.6}},
        )
        rows = [["教师工号", "总分"], ["T1", college]]
        store_upload(office, "ratings", rows, term=term, source="学院")
        publish_round(round_, users.office)
    year = open_year(office, averaging="source")
    assert get_year_results(year, "score") == {"T1": (87 * 30 + 84 * 10) / 40}
    assert "(87.0000 × 30 + 84.0000 × 10) ÷ 40 = 86.2500" in get_report_text(office, year, "T1")


@pytest.mark.parametrize("averaging", ["term", "source"])
def test_the_decisions_of_a_term_count_in_the_year(office, users, averaging):
    scores = {"T1": 100, "T2": 92, "T3": 70, "T4": 50, "T5": 84}
    publish_term(office, users, FIRST, {name: scores[name] for name in ("T1", "T2", "T3")})
    second = rate_term(office, SECOND, scores | {"T2": 60})
    for number, grade in (("T1", "fail"), ("T2", "exempt"), ("T3", "excellent"), ("T4", "exempt")):
        decide_grade(office, second, number, grade)
    publish_round(second, users.office)
    year = open_year(office, averaging=averaging)
    assert get_year_results(year, "rank", "score", "grade") == {
        "T2": (1, 92, "excellent"),
        "T5": (2, 84, "good"),
        "T1": (3, 80, "fail"),
        "T3": (3, 80, "good"),
        "T4": (None, None, "exempt"),
    }
    report = get_report_text(office, year, "T1")
    assert "100.00 → 59.99" in report
    assert "at best Fail" in report
    open_year(office, lowered_grade_is_ceiling="")
    assert get_year_results(year, "grade")["T1"] == "good"


@pytest.mark.parametrize(
    ("score", "computed_grade", "grade", "was_tied", "expected"),
    [
        (95, "excellent", "good", False, (89.99, True)),
        (95, "excellent", "good", True, (95, False)),
        (95, "excellent", "fail", True, (59.99, True)),
        (95, "good", "excellent", False, (95, False)),
        (None, "withheld", "fail", False, (None, True)),
        (None, "withheld", "good", False, (None, False)),
    ],
)
def test_how_an_override_counts(score, computed_grade, grade, was_tied, expected):
    assert count_override(score, computed_grade, grade, GradeScale(), was_tied=was_tied) == expected


def test_a_tie_settled_in_a_term_lowers_nobody_and_blocks_the_year(office, users):
    round_ = rate_term(office, FIRST, {"T1": 100, "T2": 100, "T3": 80})
    apply_rule(round_, scale=build_scale(90, 80, 70, 60, cap=0.3))
    decide_grade(office, round_, "T1", "excellent")
    decide_grade(office, round_, "T2", "good")
    publish_round(round_, users.office)
    year = open_year(office)
    assert get_year_results(year, "score", "flags")["T2"] == (100, "tie")
    assert office.get(build_url("publish", year)).context["blockers"]


def test_a_veto_and_a_teacher_outside_the_quota_free_the_top_grade(office, users):
    publish_term(office, users, FIRST, {"T1": 100, "T2": 98, "T3": 96, "T4": 94, "T5": 92})
    year = open_year(office, **build_grade_fields(*FOUR_GRADES))

    def list_grades():
        return " ".join(grade for _number, grade in sorted(get_year_results(year, "grade").items()))

    assert list_grades() == "优秀 良好 良好 良好 合格"
    decide_grade(office, year, "T1", "良好")
    add_provision(office, year, "T1", "veto")
    assert list_grades() == "不合格 优秀 良好 良好 良好"
    add_provision(office, year, "T2", "outside-quota")
    assert list_grades() == "不合格 优秀 优秀 良好 良好"
    assert "A veto makes the year's grade at best Fail" in get_report_text(office, year, "T1")
    decide_grade(office, year, "T3", "优秀")  # within the limit, so it needs no confirmation
    assert Decision.objects.filter_in_force().count() == 4
    publish_round(year, users.office)
    assert "not in the published" not in get_text(office.get(build_url("decisions", year)))
    for decision in Decision.objects.all():
        decisions.withdraw_decision(decision, users.office)
    run_queued_jobs()
    assert list_grades() == "优秀 良好 良好 良好 合格"
    assert "Put T2 back in the quota of 2026-2027 Yearly assessment." in get_audit_log()
    teacher = User.objects.get(username="T1")
    for round_, user in ((year, users.college), (Round.objects.get(), users.office)):
        with pytest.raises(PermissionDenied):
            decisions.create_provision(round_, teacher, "outside-quota", "", "Reason", user)


def test_an_override_that_a_veto_cancels_is_refused_and_exceeds_no_limit(office, users):
    publish_term(office, users, FIRST, {"T1": 100, "T2": 98, "T3": 96, "T4": 94, "T5": 92})
    year = open_year(office, **build_grade_fields(*FOUR_GRADES))
    teacher = User.objects.get(username="T2")
    decisions.create_decision(year, teacher, "优秀", "Award", users.office, may_exceed_limit=True)
    add_provision(office, year, "T2", "veto")
    assert "past the limit" not in get_text(office.get(build_url("publish", year)))
    assert "Withdraw the veto first." in get_text(decide_grade(office, year, "T2", "合格"))
    assert Decision.objects.count() == 2


def test_a_year_is_reviewed_published_appealed_and_corrected(office, users, create_client):
    teacher, college = create_client(users.teacher), create_client(users.college)
    first = publish_term(office, users, FIRST, {"teacher": 90, "other_teacher": 100})
    rate_term(office, SECOND, {"teacher": 100})
    year = open_year(office)
    assert office.get(build_url("publish", year)).context["warnings"] == [
        "Only one term counts so far: 2026-2027-1.",
        "Unpublished drafts do not count: 2026-2027-2 Teaching evaluation.",
    ]
    report_url = build_url("report", year, users.teacher.pk)
    assert teacher.get(report_url).status_code == 404
    office.post(build_url("review", year))
    assert "review 2026-2027 Yearly assessment" in get_text(college.get(reverse("home")))
    assert "Other_Teacher" not in get_text(submit_form(college, build_url("results", year), "sign"))
    submit_form(office, build_url("publish", year))
    assert "Yearly assessment: Excellent" in get_text(teacher.get(reverse("home")))
    assert "Yearly score 90.00" in get_text(teacher.get(reverse("grading:own"), {"round": year.pk}))
    assert (Round.objects.count(), ResultVersion.objects.count(), Result.objects.count()) == (
        2,
        2,
        3,
    )

    submit_form(teacher, build_url("new-appeal", year), grounds="Please check")
    assert "Appeals to answer in 2026-2027 Yearly" in get_text(office.get(reverse("home")))
    submit_form(office, reverse("grading:appeal", args=[Appeal.objects.get().pk]), answer="Checked")
    assert "Checked" in get_text(teacher.get(report_url))
    with travel_days(9):
        create_client(users.office).post(build_url("make-final", year))

    rate_term(office, FIRST, {"teacher": 86})
    assert get_stages(year) == ["final"]
    publish_round(first, users.office, "Late responses")
    run_queued_jobs()
    assert get_stages(year) == ["final", "draft"]
    assert get_year_summary(users.office).needs_correction
    assert "Needs a correction" in get_text(office.get(reverse("grading:years")))
    page = office.get(build_url("results", year))
    assert page.context["changes"].causes == [
        "The results of 2026-2027-1 Teaching evaluation were corrected."
    ]
    assert page.context["signed_count"] == 0
    assert 'aria-current="page">Yearly assessment' in page.text
    assert "Yearly score 90.00" in get_text(teacher.get(report_url))
    submit_form(office, build_url("publish", year), reason="A corrected term")
    assert "Yearly score 86.00" in get_text(teacher.get(report_url))
    _header, *rows = read_workbook_rows(
        office.get(build_url("results", year), {"download": "xlsx"})
    )
    assert rows[1] == [2, "teacher", "Teacher", "Science", 1, 86, 86, "Good", ""]


def test_years_side_by_side_and_on_a_certificate(office, users, create_client):
    Institution.objects.create(pk=1, name="Made-up University")
    publish_term(office, users, "2025-2026-2", {"teacher": 100, "other_teacher": 70})
    publish_round(open_year(office, "2025-2026"), users.office)
    publish_term(office, users, FIRST, {"teacher": 94})
    year = open_year(office)
    decide_grade(office, year, "teacher", "fail")

    def read_history(client):
        return read_workbook_rows(client.get(reverse("grading:year-history"), {"download": "xlsx"}))

    assert read_history(create_client(users.college))[1:] == [
        ["teacher", "Teacher", "Science", "Excellent", 100]
    ]
    publish_round(year, users.office)
    assert [row[3:] for row in read_history(office)[1:]] == [
        ["", "", "Average", 70],
        ["Fail", 94, "Excellent", 100],
    ]
    (issued,) = certificates.issue_certificates(
        [users.teacher], ["2025-2026", YEAR], "en", users.office
    )
    assert [(row["term"], row["grade"], row["group_size"]) for row in issued.content["rows"]] == [
        ("2025-2026-2", "excellent", 2),
        ("2025-2026", "excellent", 2),
        (FIRST, "excellent", 1),
        (YEAR, "fail", 1),
    ]


def test_a_merge_of_duplicates_gives_the_teacher_one_yearly_result(office, users):
    publish_term(office, users, FIRST, {"teacher": 100})
    publish_term(office, users, SECOND, {"T9": 90})
    year = open_year(office)
    publish_round(year, users.office)
    merge_staff(User.objects.get(username="T9"), users.teacher, users.office)
    run_queued_jobs()
    assert get_stages(year) == ["published", "draft"]
    assert get_year_results(year, "score") == {"teacher": 95}


def test_a_round_can_be_left_out_and_a_bad_rule_changes_nothing(office, users):
    first = publish_term(office, users, FIRST, {"T1": 100})
    second = publish_term(office, users, SECOND, {"T1": 90})
    year = open_year(office, excluded_round_ids=[first.pk])
    assert get_year_results(year, "score") == {"T1": 90}
    assert "Rounds that do not count: from None to 2026-2027-1" in get_audit_log()[-1]
    for fields in ({"excluded_round_ids": [first.pk, second.pk]}, build_grade_fields(("A", 90))):
        response = submit_form(office, build_url("year-rule", year), **fields)
        assert "Correct the marked fields" in get_text(response)
    assert not ResultVersion.including_years.get(round=year).is_stale


@pytest.mark.parametrize("first_edit", [{"streak_years": 3}, {"appeal_days": 12}])
def test_a_stale_rule_page_does_not_overwrite_another_edit(office, users, first_edit):
    publish_term(office, users, FIRST, {"T1": 90})
    url = build_url("year-rule", open_year(office))
    stale_fingerprint = office.get(url).context["form"].initial["fingerprint"]
    submit_form(office, url, **first_edit)
    assert "The rule is saved" in get_text(submit_form(office, url, fingerprint=stale_fingerprint))
    response = submit_form(office, url, fingerprint=stale_fingerprint, appeal_days=9)
    assert "your changes were not saved" in get_text(response)
    stored_values = response.context["form"].initial
    assert stored_values.items() >= ({"appeal_days": 7} | first_edit).items()
    submit_form(office, url, appeal_days=9)
    assert office.get(url).context["form"].initial["appeal_days"] == 9


def test_only_a_limit_on_teachers_with_no_college_blocks_the_year(office, users):
    publish_term(office, users, FIRST, {"teacher": 80, "T1": 100})
    year = open_year(office, **build_grade_fields(*FOUR_GRADES))
    draft = year.result_versions.first()
    # A year takes the college from the published round, so the roster is no remedy.
    assert "no college in their last round" in " ".join(find_blockers(draft))
    result = draft.results.get(teacher__username="T1")
    result.breakdown["term_ceiling"] = result.grade
    result.save()
    assert "no college" not in " ".join(find_blockers(draft))
