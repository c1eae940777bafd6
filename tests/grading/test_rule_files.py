"""Rule files, presets, and the conversion of stored rules."""

import tomllib
from dataclasses import replace
from importlib import import_module

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from core.exceptions import InputError
from evaluation.models import Round
from grading.calculation.grade_scale import GradeBand, GradeScale
from grading.calculation.presets import PRESETS
from grading.calculation.rule import Rule
from grading.calculation.rule_file import parse_rule
from grading.exporters.rule_file import format_rule
from grading.models import RoundRule
from grading.services.rules import set_rule
from tests.grading.helpers import adopt_rule, build_scale, build_url
from tests.grading.regulations import FOUR_GRADES, REGULATIONS
from tests.support.helpers import get_text, run_queued_jobs, submit_form
from tests.support.ratings import (
    TERM,
    apply_rule,
    get_results,
    make_responses,
    publish_round,
    upload_ratings,
)

FULL_RULE = Rule(
    trim=0,
    points={"4": 85},
    source_weights={"student": 0.655, "supervisor": 0.345},
    source_trims={"学院": 0.2},
    if_missing={"supervisor": "学院", "student": "supervisor"},
    uncounted_classes=(("K1", ""), ("K2", "1班")),
    scale=GradeScale((GradeBand("甲", None, 0), GradeBand("乙", 60), GradeBand("丙")), "up", True),
)


@pytest.mark.parametrize(
    "rule",
    [
        FULL_RULE,
        *(preset.rule for preset in PRESETS.values()),
        *(parse_rule(text.encode()) for text in REGULATIONS.values()),
    ],
)
def test_an_exported_rule_is_imported_unchanged(rule):
    assert parse_rule(format_rule(rule).encode()) == rule


def test_an_empty_file_with_a_byte_order_mark_is_the_default_rule():
    assert parse_rule("".encode("utf-8-sig")) == Rule()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("trimm = 0.1", "trimm: This key is unknown"),
        ("trim = 10", "trim: Give a share"),
        ("trim = nan", "trim: Give a share"),
        ("trim = true", "trim: Give a share"),
        ('share_rounding = ["up"]', "share_rounding: Give one of"),
        ("min_responses = 2", "min_responses: Give a whole number"),
        ("weights = 3", "weights: This must be a table"),
        ("weights.students = 90", "weights: The weights must add up"),
        ('weights = { students = 110, "学院" = -10 }', "weights.students: Give a number"),
        ('weights = { students = 50, "学生" = 50 }', 'weights."学生": This name is already'),
        ('sources."学院".trim = 0.1', 'sources."学院": No weights list'),
        ('sources.students.if_missing = "系"', "sources.students.if_missing: No weights list"),
        ('sources.students.if_missing = "学生"', "if_missing: Name another"),
        ('course_types."重修".count = false', 'course_types."重修".count: This key is unknown'),
        ('course_types."重修".counted = "no"', 'course_types."重修".counted: Give one of'),
        ("course_types.a.weights.students = 5", "course_types.a.weights: The weights must"),
        ('[grades]\nname = "A"', "grades: Write each entry under [[grades]]"),
        ('[[grades]]\nname = "A"', "grades: Give two to six"),
        ("grades = [{ min_score = 60 }, {}]", "grades[1].name: Give a name"),
        ('grades = [{ name = "A" }, { name = "B" }]', "grades[1].min_score: Give this grade"),
        (FOUR_GRADES.format("max_share = 20", ""), "grades[1].max_share: Give a number"),
        (FOUR_GRADES.format("max_share = 0.5", "max_share = 0.3"), "grades[2].max_share: A limit"),
        (FOUR_GRADES.format("", "") + "max_share = 1", "grades[4].max_share: The last two"),
        (FOUR_GRADES.format("", "") + "min_score = 1", "grades[4].min_score: The last grade"),
        (FOUR_GRADES.format("", "").replace("80", "95"), "grades[2].min_score: The minimum scores"),
        (FOUR_GRADES.format("", "").replace("良好", "exempt"), "grades[2].name: This name"),
        ("[weights]\n学院 = 100", "line 2, column 1"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * 200_001, "at most 200,000 bytes"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_rule_file_is_refused_with_its_key(text, expected):
    with pytest.raises(InputError) as error:
        parse_rule(text.encode())
    assert expected in str(error.value)


@pytest.fixture
def round_(office):
    return upload_ratings(office, make_responses("T1", [5] * 5), make_responses("T1", [3] * 5, "2"))


def test_a_bad_file_on_the_page_changes_nothing(office, round_):
    file = SimpleUploadedFile("rule.toml", b"trimm = 0.1")
    assert "trimm" in get_text(submit_form(office, build_url("rule", round_), "import", file=file))
    assert (RoundRule.objects.get().rule, RoundRule.objects.get().proposed_rule) == (Rule(), None)


def test_a_preset_is_previewed_adopted_and_downloaded(office, round_):
    url = build_url("rule", round_)
    for key in ("college-led", "tiers"):
        submit_form(office, url, "use_preset", preset=key)
        run_queued_jobs()
        submit_form(office, url, "adopt")
        assert parse_rule(office.get(url, {"export": ""}).content) == PRESETS[key].rule


def test_a_chinese_download_names_grades_and_sources_in_chinese(office, round_):
    rule = PRESETS["college-led"].rule
    set_rule(round_, rule, None)
    response = office.get(build_url("rule", round_), {"export": ""}, HTTP_ACCEPT_LANGUAGE="zh-hans")
    assert tomllib.loads(response.text)["weights"] == {"students": 30, "督导": 20, "学院": 50}
    imported = parse_rule(response.content)
    assert imported.grades == ("优秀", "良好", "合格", "不合格")
    assert replace(imported, scale=rule.scale) == rule


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en", ["Excellent", "Good", "及格", "Fail", "Supervisors", "Peers"]),
        ("zh-hans", ["优秀", "良好", "及格", "不合格", "督导", "同行"]),
    ],
)
def test_pages_translate_names_that_equal_a_builtin_label(office, round_, language, expected):
    text = 'weights = { students = 50, "督导" = 25, Peers = 25 }\n' + FOUR_GRADES.format("", "")
    rule = parse_rule(text.replace("良好", "Good").replace('"合格"', '"及格"').encode())
    set_rule(round_, rule, None)
    response = office.get(build_url("rule", round_), HTTP_ACCEPT_LANGUAGE=language)
    assert [name for name in expected if f'value="{name}"' in response.text] == expected
    submit_form(office, build_url("rule", round_), "try")
    assert Rule.from_json(RoundRule.objects.get(round=round_).proposed_rule).scale == rule.scale
    assert parse_rule(format_rule(rule).encode()).grades == ("优秀", "Good", "及格", "不合格")


@pytest.mark.parametrize("is_converted", [True, False])
def test_new_rules_inherit_only_a_rounding_that_the_office_chose(
    office, users, round_, is_converted
):
    scale = build_scale(90, 80, 70, 60, cap=0.2)
    apply_rule(round_, scale=scale)
    RoundRule.objects.update(has_converted_rounding=is_converted)
    publish_round(round_, users.office)
    office.post(reverse("grading:new-round"), {"term": TERM, "name": "Mid-term"})
    office.post(reverse("grading:new-year"), {"year": TERM[:-2]})
    expected = GradeScale(scale.bands, "down") if is_converted else scale
    scales = [round_rule.rule.scale for round_rule in RoundRule.objects.order_by("pk")]
    assert scales == [scale, expected, expected]


def test_a_course_type_that_no_class_has_is_pointed_out(office, round_):
    adopt_rule(office, round_, **{"types-0-name": "重休", "types-0-is_uncounted": "on"})
    assert "have these course types: 重休." in get_text(office.get(build_url("rule", round_)))


def test_one_class_is_left_uncounted_in_this_round_only(office, round_):
    adopt_rule(office, round_, **{"classes-0-course": "K-T1", "classes-0-class_name": "2"})
    assert get_results(round_, "score", "classes", "responses") == {"T1": (100, 1, 5)}
    office.post(reverse("grading:new-round"), {"term": TERM, "name": "Mid-term"})
    assert Round.objects.get(name="Mid-term").round_rule.rule == Rule()


def test_adding_rows_keeps_what_was_typed_and_proposes_nothing(office, round_):
    response = submit_form(office, build_url("rule", round_), "more", **{"sources-2-name": "系"})
    rows = response.context["editor"].weights.sources
    assert [row["name"].value() or "" for row in rows] == ["Students", "", "系", "", ""]
    assert RoundRule.objects.get().proposed_rule is None


@pytest.mark.parametrize(
    ("limit", "thresholds", "expected"),
    [
        ("none", [85, 75], replace(build_scale(85, 75), share_rounding="down")),
        ("cap", [90, 80, 70, 60], build_scale(90, 80, 70, 60, cap=0.2)),
        ("quota", [90, 80, 70, 60], replace(PRESETS["tiers"].rule.scale, share_rounding="half-up")),
    ],
)
def test_a_stored_rule_keeps_its_limits_and_its_treatment_of_missing_sources(
    limit, thresholds, expected
):
    migration = import_module("grading.migrations.0008_convert_grade_scales")
    stored = {"limit": limit, "thresholds": thresholds, "cap": 0.2, "trim": 0.1}
    stored["quota"] = [0.1, 0.2, 0.35, 0.2, 0.15]
    assert Rule.from_json(migration.convert_rule(stored)) == Rule(
        trim=0.1, scale=expected, requires_students=False, min_weight_share=0.5
    )


@pytest.mark.parametrize(
    ("share", "size", "rounding", "expected"),
    [(0.29, 100, "down", 29), (0.07, 100, "up", 7), (0.35, 90, "half-up", 32), (0.2, 3, "down", 0)],
)
def test_a_share_limit_has_no_float_error(share, size, rounding, expected):
    scale = GradeScale((GradeBand("A", 90, share), GradeBand("B", 60), GradeBand("C")), rounding)
    assert scale.get_max_counts(size) == [expected, size]
