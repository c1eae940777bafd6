"""The Word report, read back and compared with the exports."""

import io
import re
import zipfile
from collections import Counter, defaultdict
from decimal import ROUND_HALF_UP, Decimal

import docx
import pytest
from django.urls import reverse
from django.utils import timezone
from lxml import etree
from python_calamine import CalamineWorkbook

from core.campus.models import College, Institution, Student, User
from evaluation.models import Observation
from grading.queries.analysis import RoundAnalysis
from predictor.models import CreditWarning
from tests.support.helpers import get_text
from tests.support.ratings import (
    TERM,
    apply_rule,
    make_responses,
    make_varied_classes,
    publish_round,
    upload_ratings,
)
from xuejian.quality_report.report import build_report

GRADES = ["excellent", "good", "average", "pass", "fail"]


@pytest.fixture
def round_(office, users):
    Institution(pk=1, name="示例大学").save()
    College.objects.filter(name="Arts").update(name="Arts <&>\x0b")
    teachers = User.objects.bulk_create(
        User(username=f"T{index}", college=(users.science, users.arts)[index % 2], title=title)
        for index, title in enumerate(["教授"] * 4 + ["讲师"] * 6)
    )
    numbers = [teacher.username for teacher in teachers]
    earlier = upload_ratings(office, *make_varied_classes(numbers, seed=1), term="2025-2026-2")
    publish_round(earlier, users.office)
    return upload_ratings(
        office,
        *make_varied_classes(numbers),
        make_responses("college", [2] * 5, comment="作业太多"),
    )


def read_tables(file):
    """Return each table's rows by its first header."""
    tables = [
        [[cell.text for cell in row.cells] for row in table.rows]
        for table in docx.Document(file).tables
    ]
    return {rows[0][0]: rows[1:] for rows in tables}


def read_text(file):
    return "\n".join(paragraph.text for paragraph in docx.Document(file).paragraphs)


def format_mean(rows):
    mean = sum(Decimal(row["score"]) for row in rows) / len(rows)
    return str(mean.quantize(Decimal("0.01"), ROUND_HALF_UP))


def format_shares(counts):
    return [f"{count / sum(counts):.1%}" for count in counts]


def count_grades(rows):
    counts = Counter(row["grade"] for row in rows)
    return [counts[grade] for grade in GRADES]


def test_the_figures_equal_those_of_the_exports(round_, command, settings):
    settings.LANGUAGE_CODE = "zh-hans"
    command.run("export", "report", "--term", TERM, "-o", "report.docx")
    results = command.read_table("export", "results", "--term", TERM)
    classes = command.read_table("export", "classes", "--term", TERM)
    earlier = command.read_table("export", "results", "--term", "2025-2026-2")
    tables, text = read_tables("report.docx"), read_text("report.docx")

    responses = sum(int(row["responses"]) for row in classes)
    change = abs(Decimal(format_mean(results)) - Decimal(format_mean(earlier)))
    assert "示例大学教务处\n2026—2027学年第一学期教学质量报告" in text
    assert (
        f"11名教师取得评价得分，计入学生问卷{responses}份，平均分为{format_mean(results)}分" in text
    )
    assert f"{change}分" in text
    [comment] = command.read_table("export", "comments", "--term", TERM)
    assert f"（{comment['count']}条）" in text
    counts = count_grades(results)
    assert [row[1:] for row in tables["等级"]] == [list(map(str, counts)), format_shares(counts)]

    for column, header in (("college", "学院"), ("title", "职称")):
        names = {row["teacher_id"]: row[column].strip() or "未登记" for row in classes}
        groups = defaultdict(list)
        for row in results:
            groups[names[row["teacher_id"]]].append(row)
        assert {row[0]: [row[1], row[3], *row[5:]] for row in tables[header]} == {
            name: [str(len(rows)), format_mean(rows), *format_shares(count_grades(rows))]
            for name, rows in groups.items()
            if len(rows) >= 5
        }
    scores = [float(row["student_score"]) for row in classes]
    bands = [(90, 101), (75, 90), (60, 75), (0, 60)]
    band_counts = [sum(low <= score < high for score in scores) for low, high in bands]
    assert [["学生", "21", "100.0%", *format_shares(band_counts)]] in tables.values()

    with zipfile.ZipFile("report.docx") as package:
        names = package.namelist()
        charts = [name for name in names if re.fullmatch(r"word/charts/chart\d+\.xml", name)]
        assert (len(charts), [name for name in names if "media" in name]) == (4, [])
        for name in charts:
            chart = etree.fromstring(package.read(name))
            labels, values = (
                [value.text for value in chart.iterfind(f".//{{*}}{tag}//{{*}}v")]
                for tag in ("cat", "val")
            )
            workbook = package.read(name.replace("charts", "embeddings").replace("xml", "xlsx"))
            sheet = CalamineWorkbook.from_filelike(io.BytesIO(workbook)).get_sheet_by_name(
                "Sheet1", load_merged_cells=False
            )
            assert sheet.to_python()[1:] == [
                [*p] for p in zip(labels, map(float, values), strict=True)
            ]
            if name == "word/charts/chart1.xml":
                assert list(map(int, values)) == counts


def test_college_staff_get_their_college_without_their_own_draft(round_, users, create_client):
    url = reverse("quality-report", args=[round_.pk])
    response = create_client(users.college).get(url, {"college": users.arts.pk})
    file = io.BytesIO(response.getvalue())
    text = read_text(file)
    assert "This term, 5 teachers" in text
    assert "No comment from this term" in text
    assert "Your own result is left out" in text
    assert ("Arts" in text, "College" in read_tables(file)) == (False, False)


def test_small_groups_and_their_complements_are_withheld(round_, office, users):
    def read_report(**query):
        url = reverse("quality-report", args=[round_.pk])
        file = io.BytesIO(office.get(url, query).getvalue())
        return read_tables(file), read_text(file)

    User.objects.filter(username="college").update(title="讲师")
    tables, text = read_report()
    assert "Job title" not in tables  # the total less seven 讲师 would give four 教授
    assert "By job title, these are withheld to protect small groups: 教授" in text

    User.objects.filter(username="T1").update(college=users.science)
    apply_rule(round_, min_responses=4)
    tables, text = read_report(college=users.arts.pk)
    assert "Fewer than 5 teachers have a score" in text
    assert tables == {"Source": [["Students", "8", "100.0%", "—", "—", "—", "—"]]}


def test_invalid_requests_name_their_cause(office, users, command):
    round_ = upload_ratings(office, make_responses("teacher", [5] * 5))
    arguments = ("export", "report", "--term", TERM)
    for options, message in [
        ([], ".docx"),
        (["-o", "report.xlsx"], ".docx"),
        (["-o", "report.docx", "--college", "Law"], "no college named “Law”"),
        (["-o", "report.docx", "--college", "Arts"], "nothing to report"),
        (["-o", "missing/report.docx"], "Cannot write"),
    ]:
        assert message in command.run(*arguments, *options, status=1).stderr
    url = reverse("quality-report", args=[round_.pk])
    assert "nothing to report" in get_text(office.get(url, {"college": users.arts.pk}, follow=True))


def test_visits_and_issued_warnings_follow_the_college(office, users):
    round_ = upload_ratings(
        office, make_responses("teacher", [5] * 5), make_responses("other_teacher", [4] * 5)
    )
    now = timezone.now()
    for teacher in (users.teacher, users.teacher, users.other_teacher):
        Observation.objects.create(
            term=round_.term, teacher=teacher, rater=users.peer, answered=now
        )
    rows = [
        (users.science, "yellow", 1, "lifted", now),
        (users.science, "red", 3, "confirmed", now),
        (users.science, "red", 3, "proposed", None),
        (users.arts, "red", 3, "confirmed", now),
    ]
    for number, (college, level, severity, status, confirmed) in enumerate(rows):
        CreditWarning.objects.create(
            student=Student.objects.create(number=number, college=college),
            term=TERM, level=level, severity=severity, status=status, confirmed=confirmed,
            earned_credits=0, failed_credits=30,
        )  # fmt: skip
    url = reverse("quality-report", args=[round_.pk])
    for query, visit_count, red_count in (({}, 3, "2"), ({"college": users.science.pk}, 2, "1")):
        file = io.BytesIO(office.get(url, query).getvalue())
        assert f"Classroom visits logged this term: {visit_count} " in read_text(file)
        assert read_tables(file)["Warning level"] == [
            ["Red warning", red_count, red_count, "0"],
            ["Yellow warning", "1", "0", "1"],
        ]


def test_publication_adds_the_improvement_plans(office, users):
    User.objects.bulk_create(User(username=name, college=users.science) for name in "ABCD")
    User.objects.bulk_create(User(username=name, college=users.arts) for name in "EFGH")
    classes = [make_responses(name, [5] * 5) for name in ["teacher", *"ABCDEFGH"]]
    round_ = upload_ratings(office, *classes, make_responses("other_teacher", [2] * 5))
    publish_round(round_, users.office)
    url = reverse("quality-report", args=[round_.pk])
    university, science = (
        read_text(io.BytesIO(office.get(url, query).getvalue()))
        for query in ({}, {"college": users.science.pk})
    )
    assert "results: 1 (1 awaiting confirmation, 0 in progress and 0 closed)" in university
    assert "No improvement plan follows" in science


def create_titled_round(office, titles_by_college, term=TERM):
    """Upload a class for each title. Within a college, the teachers' grades alternate."""
    classes = []
    for college, titles in titles_by_college.items():
        for index, title in enumerate(titles):
            defaults = {"college": college, "title": title}
            teacher, _is_new = User.objects.update_or_create(
                username=f"{college}{index}", defaults=defaults
            )
            classes.append(make_responses(teacher.username, [4 + index % 2] * 5))
    return upload_ratings(office, *classes, term=term)


def list_report_figures(round_, college):
    """Return the tables and charts of the report on `college`, by caption."""
    report = build_report(RoundAnalysis(round_.result_versions.first(), None, college))
    blocks = [block for section in report.sections for block in section.blocks]
    return {block.caption: block for block in blocks if not isinstance(block, str)}


def test_a_college_that_the_universitys_report_withholds_has_no_results_in_its_own(office, users):
    law = College.objects.create(name="Law")
    titles = {users.science: [""] * 6, users.arts: [""] * 5, law: [""] * 2}
    earlier = create_titled_round(office, titles, "2025-2026-2")
    assert [row[0] for row in list_report_figures(earlier, None)["Results by college"].rows] == [
        "Science"
    ]
    assert "Indicator means" in list_report_figures(earlier, users.science)
    (table,) = list_report_figures(earlier, users.arts).values()
    assert table.rows == [["Students", "5", "100.0%", "—", "—", "—", "—"]]

    publish_round(earlier, users.office)
    later = create_titled_round(office, titles | {law: [""] * 5})
    assert "Mean score by term" in list_report_figures(later, users.science)
    assert "Mean score by term" not in list_report_figures(later, users.arts)


@pytest.mark.parametrize(("professor_count", "is_compared"), [(2, False), (5, True)])
def test_a_college_compares_groups_only_if_no_college_has_a_small_one(
    office, users, professor_count, is_compared
):
    lecturers = ["讲师"] * 5
    round_ = create_titled_round(
        office,
        {
            users.science: lecturers + ["教授"] * 5,
            users.arts: lecturers + ["教授"] * professor_count,
        },
    )
    assert "Results by job title" in list_report_figures(round_, None)
    assert ("Results by job title" in list_report_figures(round_, users.science)) == is_compared


def test_a_colleges_grades_are_withheld_if_all_other_teachers_have_one_grade(office, users):
    User.objects.bulk_create(User(username=name, college=users.arts) for name in "ABCDE")
    upload_ratings(office, *(make_responses(name, [5] * 5) for name in "ABCDE"))
    round_ = create_titled_round(office, {users.science: [""] * 5})
    assert [
        "Distribution of grades" in list_report_figures(round_, college)
        for college in (None, users.science, users.arts)
    ] == [True, False, False]
