"""Each role's figures on the home page."""

import pytest
from django.core.cache import cache
from django.utils import timezone

from core.campus.models import Role, RoleGrant, Term
from core.campus.terms import get_term_code
from evaluation.models import Observation
from grading.queries.analysis import RoundAnalysis
from tests.support.ratings import make_responses, publish_round, upload_ratings
from tests.support.sample_data import create_sample_data
from tests.surveys.helpers import (
    build_answers,
    close_survey,
    create_class,
    open_survey,
    submit_answers,
)
from xuejian.dashboard import caching
from xuejian.quality_report.result_sections import describe_overview


@pytest.fixture
def round_(office, users):
    earlier = upload_ratings(office, make_responses("teacher", [5] * 5), term="2025-2026-2")
    publish_round(earlier, users.office)
    return upload_ratings(
        office,
        make_responses("teacher", [4] * 5),
        make_responses("college", [2] * 5),
        make_responses("other_teacher", [5] * 5),
    )


def get_sections(client):
    return client.get("/").context["sections"]


def get_tiles(client):
    return {tile.label: tile for section in get_sections(client) for tile in section.tiles}


def get_current_step(client):
    return next(step.label for step in get_sections(client)[0].steps if step.is_current)


def test_the_office_sees_the_stage_and_the_figures_of_the_analysis(round_, office, users):
    analysis = RoundAnalysis(round_.result_versions.get(), users.office)
    tile = get_tiles(office)["Mean score"]
    assert (tile.value, tile.detail) == ("73.33", "-26.67 since last term")
    assert (analysis.total.mean_score, analysis.total_change) == (73.33, -26.67)
    for share in get_sections(office)[0].grade_shares:
        assert len(office.get(share.url).context["table"].rows) == share.teacher_count
    assert get_current_step(office) == "Reviewing"
    publish_round(round_, users.office)
    assert get_current_step(office) == "Published"


def test_college_staff_see_their_college_without_their_own_draft(round_, users, create_client):
    client = create_client(users.college)
    assert get_tiles(client)["Mean score"].value == "80.00"
    assert [share.teacher_count for share in get_sections(client)[0].grade_shares] == [
        0,
        1,
        0,
        0,
        0,
    ]
    publish_round(round_, users.office)
    assert get_tiles(client)["Mean score"].value == "60.00"


def test_a_teacher_sees_only_published_results(round_, users, create_client):
    client = create_client(users.teacher)
    assert (get_tiles(client)["Score"].value, get_sections(client)[0].chart) == ("100.00", None)
    publish_round(round_, users.office)
    assert get_tiles(client)["Score"].value == "80.00"
    assert "Mean score" not in get_tiles(client)


def test_every_role_has_figures_whose_links_it_may_open(db, create_client):
    sample = create_sample_data()
    for role in Role.values:
        client = create_client(getattr(sample.users, role))
        sections = get_sections(client)
        urls = {item.url for s in sections for item in (*s.tiles, *s.links, *s.steps)}
        assert urls, role
        assert {client.get(url, follow=True).status_code for url in urls} == {200}, role


def test_an_open_survey_shows_each_scopes_count_and_no_score(users, create_client):
    create_class("K1", [users.teacher], student_count=6, counsellor=users.counsellor)
    open_survey()
    for index in range(5):
        submit_answers(index, build_answers(users.teacher))
    names = ("office", "teacher", "counsellor", "other_counsellor", "other_college")
    tiles = [get_tiles(create_client(getattr(users, name))) for name in names]
    assert [row["Online response rate"].value for row in tiles] == ["83.3%"] * 3 + ["—"] * 2
    assert not any({"Score", "Mean score"} & row.keys() for row in tiles)
    assert get_current_step(create_client(users.office)) == "Collecting"


def test_cached_figures_follow_the_user_and_publication(round_, users, create_client, monkeypatch):
    monkeypatch.setattr(caching, "MIN_STAFF_COUNT", 1)
    cache.clear()
    clients = [create_client(user) for user in (users.office, users.college)] * 2
    assert [get_tiles(client)["Mean score"].value for client in clients] == ["73.33", "80.00"] * 2
    publish_round(round_, users.office)
    assert get_tiles(clients[1])["Mean score"].value == "60.00"


def test_a_closed_surveys_rate_includes_classes_with_no_response(office, users):
    for code in ("K1", "K2"):
        create_class(code, [users.teacher], student_count=5)
    survey = open_survey()
    for index in range(5):
        submit_answers(index, build_answers(users.teacher))
    close_survey(survey)
    tiles = get_tiles(office)
    assert tiles["Online response rate"].value == "50.0%"
    assert tiles["Mean response rate (classes with responses)"].value == "100.0%"
    analysis = RoundAnalysis(survey.round.result_versions.get(), users.office)
    assert "50.0% of the questionnaires" in next(describe_overview(analysis, analysis.total))


@pytest.mark.parametrize("name", ["teacher", "college"])
def test_class_and_visit_figures_equal_the_row_counts_of_their_lists(users, create_client, name):
    user = getattr(users, name)
    for role in (Role.TEACHER, Role.SUPERVISOR):
        RoleGrant.objects.get_or_create(user=user, role=role)
    colleague = users.college if name == "teacher" else users.teacher
    today = timezone.localdate()
    term, past_term = (Term.objects.get_or_create_by_code(get_term_code(today, n)) for n in (0, 1))
    visits = [
        (user, colleague, term),
        (user, colleague, past_term),
        (colleague, user, term),
        (colleague, users.supervisor, term),
    ]
    for index, (teacher, rater, class_term) in enumerate(visits):
        teaching_class = create_class(f"K{index}", [teacher], student_count=0)
        teaching_class.term = class_term
        teaching_class.save()
        Observation.objects.create(
            teacher=teacher,
            rater=rater,
            teaching_class=teaching_class,
            term=class_term,
            date=today,
            answered=timezone.now(),
        )
    client = create_client(user)
    tiles = [
        tile
        for section in get_sections(client)
        for tile in section.tiles
        if tile.label in {"Classes this term", "Visits this term"}
    ]
    assert [tile.value for tile in tiles] == [2, 1, 1][name == "teacher" :]
    for tile in tiles:
        assert len(client.get(tile.url).context["table"].rows) == tile.value
