"""What a report and the results show, and what they must not."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from core.campus.models import User
from core.training.models import TrainedModel
from core.training.services import runs
from evaluation.models import Comment
from grading.charts import build_indicator_chart
from grading.services import decisions
from numerics.learning import Recipe
from tests.grading.helpers import (
    OWN_REPORT_URL,
    build_url,
    decide_grade,
    get_report_text,
)
from tests.support.helpers import get_text, read_workbook_rows, run_queued_jobs
from tests.support.ratings import (
    TERM,
    apply_rule,
    make_responses,
    make_varied_classes,
    publish_round,
    upload_ratings,
)


def create_colleagues(college, count):
    numbers = [f"{college.name}{n}" for n in range(count)]
    User.objects.bulk_create(User(username=number, college=college) for number in numbers)
    return numbers


def test_a_report_derives_the_score_with_the_teachers_own_numbers(office, users, create_client):
    weak = [5] * 9 + [1]
    round_ = upload_ratings(
        office,
        make_responses("teacher", [weak] * 20),
        make_responses("teacher", [4] * 5, "2"),
        make_responses("teacher", [1], "3"),
    )
    publish_round(round_, users.office)
    page = get_text(create_client(users.teacher).get(OWN_REPORT_URL))
    assert "(92.0000 × 20 + 80.0000 × 5) ÷ 25 = 89.6000" in page
    assert "89.60 → Good" in page
    assert "Most room to grow I can solve problems 32.0" in page
    assert "K-teacher 1 20 — 18 92.0000" in page
    assert "K-teacher 3 1 — — Withheld" in page
    classes, indicators = (
        read_workbook_rows(create_client(users.teacher).get(OWN_REPORT_URL, {"download": name}))
        for name in ("classes", "indicators")
    )
    assert [row[-1] for row in classes[1:]] == [92, 80, ""]
    assert indicators[-1][3:] == [32, "", 0, 5, 0, 0, 20]


@pytest.mark.parametrize(
    ("in_college", "other_count", "group", "rank"),
    [(5, 3, "Science", "1 / 6"), (4, 1, "University", None), (4, 0, None, None)],
)
def test_a_teacher_is_compared_only_with_five_or_more_others(
    office, users, create_client, in_college, other_count, group, rank
):
    others = create_colleagues(users.science, in_college) + create_colleagues(
        users.arts, other_count
    )
    publish_round(
        upload_ratings(
            office,
            make_responses("teacher", [5] * 5),
            *(make_responses(n, [3] * 5) for n in others),
        ),
        users.office,
    )
    response = create_client(users.teacher).get(OWN_REPORT_URL)
    page, radar = (
        get_text(response),
        build_indicator_chart(response.context["report"].indicators[0]),
    )
    assert list(radar.legend) == ["This teacher", *filter(None, [group])]
    assert next(iter(re.findall(r"Rank (\d+ / \d+)", page)), None) == rank
    assert ("Steady score" in page) == bool(group)


def publish_with_staff_sources(office, users, **answers_by_source):
    round_ = upload_ratings(office, make_responses("teacher", [5] * 5))
    for source, answers in answers_by_source.items():
        upload_ratings(office, make_responses("teacher", answers), source=source)
    apply_rule(round_, source_weights={"student": 0.6, "supervisor": 0.2, "peer": 0.2})
    publish_round(round_, users.office)
    return round_


def test_a_lone_supervisors_score_is_labelled_as_the_supervisors(office, users, teacher):
    publish_with_staff_sources(office, users, supervisor=[3])
    page = get_text(teacher.get(OWN_REPORT_URL))
    assert "Students 100.0000 × 75% + Supervisors 60.0000 × 25% = 90.00" in page


@pytest.mark.parametrize(
    ("peer_count", "expected"),
    [(2, "Supervisors and peers 80.0000 × 40%"), (3, "Peers 60.0000 × 20%")],
)
def test_a_version_from_format_1_still_combines_sources_with_few_raters(
    office, users, teacher, peer_count, expected
):
    round_ = publish_with_staff_sources(office, users, supervisor=[5] * 3, peer=[3] * peer_count)
    round_.result_versions.update(combines_staff_sources=True)
    page = get_text(teacher.get(OWN_REPORT_URL))
    assert expected in page
    assert ("Peers 60" in page) == (peer_count == 3)


@pytest.mark.parametrize(
    ("grade", "sentence", "formula"),
    [
        ("fail", "The office overrode the grade", "Excellent → Fail"),
        ("exempt", "The office exempted this teacher", "Exempt"),
    ],
)
def test_the_calculation_ends_with_the_offices_decision(
    office, users, teacher, grade, sentence, formula
):
    round_ = upload_ratings(office, make_responses("teacher", [5] * 5))
    decide_grade(office, round_, "teacher", grade)
    publish_round(round_, users.office)
    decisions.withdraw_decision(round_.decisions.get(), users.office)
    run_queued_jobs()
    last_step = teacher.get(OWN_REPORT_URL).context["report"].steps[-1]
    assert last_step.text.startswith(sentence)
    assert last_step.text.endswith("By the committee")
    assert last_step.formula == formula


def test_every_place_that_shows_a_network_grade_says_what_it_ignores(office):
    round_ = upload_ratings(office, *make_varied_classes("ABCDEF"))
    runs.start_run(
        "weighted-scores", str(round_.assignments.get().pk), None, Recipe("least-squares")
    )
    run_queued_jobs()
    url = build_url("results", round_)
    for label in ("Model reference grade", "Train a network"):
        assert label not in get_text(office.get(url))
        assert label in get_text(office.get(url, {"models": "show"}))
    assert "Model reference score" in read_workbook_rows(office.get(url, {"download": "xlsx"}))[0]
    texts = [
        get_text(office.get(url, {"models": "show"})),
        get_report_text(office, round_, "A"),
        str(read_workbook_rows(office.get(url, {"download": "xlsx"}), sheet=1)),
    ]
    assert ["ignores other sources, any cap or quota" in text for text in texts] == [True] * 3


def test_a_withheld_class_affects_no_page_chart_download_or_model(office, users, create_client):
    """Two terms differ only in what a withheld class said, so all their outputs must be equal."""
    others = make_varied_classes(["teacher", *create_colleagues(users.science, 11)])
    teacher, outputs = create_client(users.teacher), []
    for term, answer, comment in (("2025-2026-2", 1, "Planted one"), (TERM, 5, "Planted two")):
        round_ = upload_ratings(
            office, *others, make_responses("teacher", [answer] * 4, "small", comment), term=term
        )
        Comment.objects.update(released=True)
        run = runs.start_run("weighted-scores", str(round_.assignments.get().pk), None)
        run_queued_jobs()
        results = build_url("results", round_)
        report = build_url("report", round_, users.teacher.pk)
        pages = [
            office.get(url)
            for url in (results, report, results + "reports/", results + "comments/")
        ]
        outputs.append(
            [
                [get_text(page).replace(term, "") for page in pages],
                [re.findall(r'application/json">(.*?)</script>', page.text) for page in pages],
                read_workbook_rows(office.get(results, {"download": "xlsx"})),
                list(
                    TrainedModel.objects.filter(run=run).values_list(
                        "serialized_model", "assessment"
                    )
                ),
            ]
        )
    assert outputs[0] == outputs[1]
    assert all(outputs[0])
    publish_round(round_, users.office)
    assert "Planted" not in teacher.get(OWN_REPORT_URL).text


def test_the_download_has_every_figure_and_says_how_it_was_computed(office, users):
    publish_round(
        upload_ratings(office, make_responses("teacher", [4] * 5 + [5]), term="2025-2026-2"),
        users.office,
    )
    round_ = upload_ratings(
        office, make_responses("teacher", [5] * 5), make_responses("007", [3] * 5, name="=1+1")
    )
    url = build_url("results", round_)
    header, *rows = read_workbook_rows(office.get(url, {"download": "xlsx", "sort": "-rank"}))
    table = [dict(zip(header, row, strict=True)) for row in rows]
    assert [
        (row["Staff number"], row["Teacher"], row["Score"], row["Change since last term"])
        for row in table
    ] == [
        ("007", "=1+1", 60, ""),
        ("teacher", "Teacher", 100, 16.67),
    ]
    assert table[0]["Interval, low (95%)"] < 60 < table[0]["Interval, high (95%)"]
    about = dict(
        row[:2] for row in read_workbook_rows(office.get(url, {"download": "xlsx"}), sheet=1)
    )
    assert (about["Uploads"], about["Responses dropped at each end (%)"]) == ("file.csv", "5")


def test_results_can_be_searched_and_filtered(office, users):
    round_ = upload_ratings(
        office,
        make_responses("teacher", [5] * 5),
        make_responses("other_teacher", [3] * 5),
        make_responses("T3", [5]),
    )

    def list_numbers(**query):
        response = office.get(build_url("results", round_), query | {"download": "xlsx"})
        return [row[1] for row in read_workbook_rows(response)[1:]]

    assert list_numbers() == ["teacher", "other_teacher", "T3"]
    assert (
        list_numbers(q="other")
        == list_numbers(college=users.arts.pk)
        == list_numbers(flag="borderline")
        == ["other_teacher"]
    )
    assert list_numbers(grade="withheld") == ["T3"]


@pytest.mark.parametrize("view", ["results", "printout", "comments"])
def test_a_page_makes_as_many_queries_for_many_teachers_as_for_few(office, users, view):
    numbers, counts = create_colleagues(users.science, 12), []
    for rated in (numbers[:3], numbers):
        round_ = upload_ratings(
            office, *(make_responses(number, [5] * 5, comment="Clear") for number in rated)
        )
        with CaptureQueriesContext(connection) as queries:
            assert rated[-1] in get_text(office.get(reverse(f"grading:{view}", args=[round_.pk])))
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_a_college_sees_no_score_from_a_teachers_time_in_another(office, users, create_client):
    publish_round(
        upload_ratings(office, make_responses("teacher", [3] * 5), term="2025-2026-2"),
        users.office,
    )
    User.objects.filter(pk=users.teacher.pk).update(college=users.arts)
    round_ = upload_ratings(office, make_responses("teacher", [5] * 5))
    url = build_url("report", round_, users.teacher.pk)
    for reader, is_visible in ((office, True), (create_client(users.other_college), False)):
        page = reader.get(url)
        assert "100.00" in get_text(page)
        assert (b"2025-2026-2" in page.content) == is_visible
        history = read_workbook_rows(reader.get(url, {"download": "history"}))
        assert [row[:5] for row in history[1:]] == is_visible * [
            ["2025-2026-2 Teaching evaluation", 1, 5, 60, "Pass"]
        ]
