"""Rules and decisions, from the pages to the results."""

import dataclasses

import pytest
from django.urls import reverse

from core.campus.models import TeachingClass
from core.campus.signals import roster_changed
from evaluation.models import Round
from evaluation.services import schemes
from grading.calculation.presets import PRESETS
from grading.calculation.rule import Rule
from grading.models import Decision, RoundRule
from grading.queries.rule_settings import list_rule_settings
from grading.services import rules
from tests.grading.helpers import (
    adopt_rule,
    build_grade_fields,
    build_scale,
    build_source_fields,
    build_threshold_fields,
    build_url,
    decide_grade,
    get_audit_log,
    preview_rule,
)
from tests.support.helpers import (
    get_text,
    read_workbook_rows,
    run_queued_jobs,
    submit_form,
    upload_file,
)
from tests.support.ratings import (
    TERM,
    apply_rule,
    get_results,
    make_ratings_table,
    make_responses,
    publish_round,
    upload_ratings,
)


def test_a_round_computed_by_hand_with_three_sources_ties_and_a_quota(office, users):
    round_ = upload_ratings(
        office,
        make_responses("A", [1] + [5] * 19),  # the 1 and one 5 are trimmed: 100
        make_responses("B", [5] * 5, "1"),
        make_responses("B", [4] * 15, "2"),  # (100 × 5 + 80 × 15) / 20 = 85
        make_responses("C", [5, 4, 4, 4, 4]),  # 84
        make_responses("D", [4] * 5),  # 80
        make_responses("D", [1] * 4, "2"),  # withheld
        make_responses("E", [3, 3, 3, 4, 4, 5]),  # 73.33…
        make_responses("F", [2, 2, 3, 3, 5]),  # 60
        make_responses(
            "G", [5] * 4
        ),  # withheld, and the supervisor's 30% is too little for a grade
    )
    for source, given in {
        "supervisor": {"A": [5, 4], "B": [4], "C": [5], "D": [5, 4], "F": [2], "G": [5]},
        "peer": {"A": [4], "B": [5], "C": [2, 3], "D": [5], "E": [5], "F": [4]},
    }.items():
        rows = make_ratings_table(
            *(make_responses(teacher, answers) for teacher, answers in given.items())
        )
        upload_file(office, "ratings", rows, term=TERM, source=source)
    weights = build_source_fields(("", 60, 5), ("督导", 30), ("Peers", 10))
    tiers = [(name, 60, share) for name, share in zip("ABCDE", [20, 40, 60, 80, ""], strict=True)]
    grades = build_grade_fields(*tiers, ("Fail",))
    adopt_rule(office, round_, share_rounding="half-up", **grades, **weights)

    # Of six teachers, the first 1, 2, 4, 5 and 6 are in tiers A to E.
    assert get_results(round_, "score", "rank", "grade") == {
        "A": (95.0, 1, "A"),  # 60 + 27 + 8
        "C": (85.4, 2, "B"),  # 50.4 + 30 + 5
        "B": (85.0, 3, "C"),  # 51 + 24 + 10
        "D": (85.0, 3, "C"),  # 48 + 27 + 10
        "E": (77.14, 5, "D"),  # (44 + 10) / 0.7
        "F": (56.0, 6, "fail"),  # 36 + 12 + 8
        "G": (None, None, "withheld"),
    }
    assert "source-missing" in get_results(round_, "flags")["E"]

    adopt_rule(office, round_, **{"grades-1-max_share": 50})  # the limit is between B and D
    publish_url = build_url("publish", round_)
    assert "tied across the line between two grades: 2" in get_text(
        submit_form(office, publish_url)
    )
    decide_grade(office, round_, "B", "B")
    decide_grade(office, round_, "D", "C")
    assert "The results are published." in get_text(submit_form(office, publish_url))
    assert [get_results(round_, "grade")[teacher] for teacher in "ACBDEF"] == [*"ABBCD", "fail"]


def test_the_office_sees_who_would_change_grade_before_anything_changes(office):
    round_ = upload_ratings(
        office, make_responses("T1", [5, 4, 4, 4, 4], name="Made Up"), make_responses("T2", [5] * 5)
    )
    preview_rule(office, round_, **{"option-1": 90})
    rows = read_workbook_rows(office.get(build_url("rule", round_), {"download": "xlsx"}))
    assert rows[1:] == [["T1", "Made Up", 84, "Good", 92, "Excellent"]]
    assert get_results(round_, "score")["T1"] == 84
    adopt_rule(office, round_)
    assert get_results(round_, "score")["T1"] == 92


def test_a_preview_older_than_the_ratings_cannot_be_adopted(office):
    round_ = upload_ratings(office, make_responses("T1", [5] * 5))
    preview_rule(office, round_, **build_threshold_fields(95, 85))
    upload_ratings(office, make_responses("T2", [4] * 5))
    response = submit_form(office, build_url("rule", round_), "adopt")
    assert "The round has changed since the preview" in get_text(response)
    assert RoundRule.objects.get().rule.scale.min_scores == [90, 80, 70, 60]


def test_an_edit_made_after_the_preview_is_previewed_and_then_adopted(office):
    round_ = upload_ratings(office, make_responses("T1", [4] * 5))
    url = build_url("rule", round_)
    preview_rule(office, round_, **build_threshold_fields(95, 85, 75, 65))
    response = submit_form(office, url, "adopt", **build_threshold_fields(80, 70, 60, 50))
    run_queued_jobs()
    assert "not adopted yet" in get_text(response)
    assert get_results(round_, "grade") == {"T1": "good"}
    assert "T1 80.00 Good 80.00 Excellent" in get_text(office.get(url)).replace("— ", "")
    submit_form(office, url, "adopt")
    run_queued_jobs()
    assert get_results(round_, "grade") == {"T1": "excellent"}


def test_keeping_the_present_rule_discards_the_proposal(office):
    round_ = upload_ratings(office, make_responses("T1", [4] * 5))
    preview_rule(office, round_, **{"sources-0-trim": 10})
    response = submit_form(office, build_url("rule", round_), "discard", min_responses="invalid")
    assert response.context["form"].initial["trim"] == 0.05


def test_the_audit_log_has_the_old_and_new_values_of_a_rule(office):
    round_ = upload_ratings(office, make_responses("T1", [4] * 5))
    adopt_rule(office, round_, appeal_days=10, **build_threshold_fields(85, 75))
    assert get_audit_log()[-3:] == [
        f"Changed the rule of {round_}. Minimum score of each grade: "
        "from Excellent 90, Good 80, Average 70, Pass 60 to Excellent 85, Good 75.",
        f"Changed the rule of {round_}. Lowest grade: from Fail to Ordinary.",
        f"Changed the rule of {round_}. Days allowed for appeals: from 7 to 10.",
    ]


def test_every_field_of_a_rule_is_a_described_setting(db):
    # `scale` is five settings: three for its bands, and one for each of its other fields.
    assert len(list_rule_settings(Rule())) == len(dataclasses.fields(Rule)) - 1 + 5


def test_the_audit_log_has_the_old_and_new_grades_of_decisions(office):
    round_ = upload_ratings(office, make_responses("teacher", [4] * 5))
    for grade in ("fail", "pass", "exempt"):
        decide_grade(office, round_, "teacher", grade)
    submit_form(office, build_url("decisions", round_), "withdraw")
    assert get_audit_log()[-4:] == [
        f"Overrode the grade of Teacher in {round_}, from Good to Fail.",
        f"Overrode the grade of Teacher in {round_}, from Fail to Pass.",
        f"Exempted Teacher from {round_}. The grade was Pass.",
        f"Withdrew a decision about Teacher in {round_}, which gave: Exempt.",
    ]


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        (build_threshold_fields(60, 70, 80, 90), "from the highest down"),
        (build_grade_fields(("A",)), "two to six"),
        (build_grade_fields(("A", 90), ("A", 60), ("B",)), "already in use"),
        (build_grade_fields(("A", 90, 20), ("B",)), "last two grades"),
        (build_source_fields(("", 90)), "add up to 100"),
        (build_source_fields(("", 90), ("", 10)), "required"),
        (build_source_fields(("", 90), ("学生", 10)), "already in use"),
        (build_source_fields(("", 90), ("学院", 10, "", "系")), "another of the rule's sources"),
        ({"types-0-name": "个别课", "types-0-weight_0": 40}, "add up to 100"),
        ({"classes-0-course": "K-T1", "classes-0-class_name": "9"}, "has this class"),
        ({"method": "network"}, "Train a network"),
        ({"method": "fuzzy", "grades-0-max_share": 20}, "no other source, cap or quota"),
    ],
)
def test_an_invalid_rule_is_refused(office, fields, error):
    assert error in get_text(
        preview_rule(office, upload_ratings(office, make_responses("T1", [5] * 5)), **fields)
    )


def test_classes_count_by_their_responses_or_alike(office):
    round_ = upload_ratings(
        office, make_responses("T1", [5] * 5), make_responses("T1", [3] * 15, "2")
    )
    by_responses = get_results(round_, "score")
    apply_rule(round_, weighs_classes=False)
    assert (by_responses, get_results(round_, "score")) == ({"T1": 70}, {"T1": 80})


def test_each_method_of_record_decides_the_grade(office):
    round_ = upload_ratings(
        office,
        make_responses("T1", [5, 5, 5, 3, 1]),
        *(make_responses(t, [5] * 30 + [4] * 9) for t in "UVWXYZ"),
    )
    steady = get_results(round_, "steady_score")["T1"]
    results = {}
    for method in ("weighted", "steady", "fuzzy"):
        apply_rule(round_, method=method)
        results[method] = get_results(round_, "score", "grade")["T1"]
    assert 80 < steady < 90
    assert results == {
        "weighted": (76, "average"),
        "steady": (steady, "good"),
        "fuzzy": (76, "excellent"),
    }


def test_low_response_rate_is_marked_and_counts_unless_the_rule_excludes_it(office):
    round_ = upload_ratings(office, make_responses("T1", [5] * 5), make_responses("T2", [5] * 5))
    for teacher, enrolment in (("T1", 10), ("T2", 11)):
        TeachingClass.objects.filter(teachers__username=teacher).update(enrolment=enrolment)
    roster_changed.send(None)
    run_queued_jobs()
    assert ["low-response-rate" in flags for flags in get_results(round_, "flags").values()] == [
        False,
        True,
    ]
    apply_rule(round_, excludes_low_response_rate=True)
    assert get_results(round_, "grade") == {"T1": "excellent", "T2": "withheld"}


def test_a_teacher_is_ranked_and_capped_in_their_own_college(office, users):
    round_ = upload_ratings(
        office, make_responses("teacher", [5] * 5), make_responses("other_teacher", [5, 5, 5, 5, 4])
    )
    apply_rule(round_, scale=build_scale(90, 80, 70, 60, cap=0.2))
    assert get_results(round_, "rank", "college_rank", "grade")["other_teacher"] == (
        2,
        1,
        "excellent",
    )
    apply_rule(round_, scale=build_scale(90, 80, 70, 60, cap=0.2), group="university")
    assert get_results(round_, "grade")["other_teacher"] == "good"


def test_an_exemption_is_proposed_approved_and_stays_on_record(office, users, create_client):
    round_ = upload_ratings(
        office, make_responses("teacher", [5] * 5), make_responses("T2", [4] * 5)
    )
    decide_grade(create_client(users.college), round_, "teacher", "exempt")
    assert get_results(round_, "grade")["teacher"] == "excellent"
    list_url = build_url("decisions", round_)
    submit_form(office, list_url, "approve")
    run_queued_jobs()
    assert get_results(round_, "grade", "score", "rank") == {
        "teacher": ("exempt", None, None),
        "T2": ("good", 80, 1),
    }
    submit_form(office, list_url, "withdraw")
    run_queued_jobs()
    assert get_results(round_, "grade")["teacher"] == "excellent"
    assert "By the committee" in get_text(office.get(list_url))


def test_nobody_decides_their_own_grade_and_a_college_only_proposes_exemptions(
    office, users, create_client
):
    colleague = create_client(users.other_office)
    round_ = upload_ratings(
        colleague, make_responses("office", [3] * 5 + [5]), make_responses("teacher", [3] * 5)
    )
    publish_round(round_, users.other_office)
    assert "their own result" in get_text(decide_grade(office, round_, "office", "excellent"))
    decide_grade(create_client(users.college), round_, "teacher", "excellent")
    assert not Decision.objects.exists()


def test_a_new_round_starts_as_a_copy_of_the_last(office):
    last = upload_ratings(office, make_responses("T1", [5] * 5))
    last.assignments.create(source="peer", version=schemes.get_builtin_scheme("flipped").latest)
    apply_rule(last, trim=0.1, source_weights={"student": 0.8, "peer": 0.2})
    office.post(reverse("grading:new-round"), {"term": TERM, "name": "Mid-term"})
    new = Round.objects.get(name="Mid-term")
    last.refresh_from_db()
    assert new.round_rule.rule == last.round_rule.rule
    assert list(new.assignments.values_list("source", "version")) == list(
        last.assignments.values_list("source", "version")
    )


def test_a_presets_names_are_english_on_an_english_page_and_stored_unchanged(office):
    round_ = upload_ratings(office, make_responses("teacher", [5] * 5))
    preset = PRESETS["college-led"].rule
    rules.set_rule(round_, preset, None)
    page = office.get(build_url("rule", round_))
    assert "学院" not in page.text
    assert "个别课: individual lessons" in get_text(page)
    adopt_rule(office, round_, appeal_days=9)
    assert RoundRule.objects.get().rule == dataclasses.replace(preset, appeal_days=9)
