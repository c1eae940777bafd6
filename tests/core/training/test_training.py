"""The training pages, with the grading networks as their source."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from threading import Barrier, BrokenBarrierError

import pytest
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.db.models.signals import pre_save
from django.test import Client
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from core.campus.models import AuditEvent, User
from core.training.charts import build_error_curve_chart
from core.training.curves import ErrorCurveRecorder
from core.training.models import TrainedModel, TrainingRun, get_subject_url
from core.training.services import runs, versions
from numerics.learning import Progress
from tests.support.helpers import get_text, read_workbook_rows, run_queued_jobs, submit_form
from tests.support.ratings import (
    apply_rule,
    get_results,
    make_responses,
    make_varied_classes,
    publish_round,
    upload_ratings,
)

TEACHERS = [f"T{number}" for number in range(30)]


@pytest.fixture
def round_(office):
    return upload_ratings(office, *make_varied_classes(TEACHERS))


def get_page_url(round_):
    return get_subject_url("weighted-scores", str(round_.assignments.get().pk))


def run_training(client, url, **settings):
    client.post(url, settings)
    run_queued_jobs(may_fail=True)
    return get_text(client.get(url))


def activate_version(client, version):
    client.post(reverse("training:activate", args=[TrainedModel.objects.get(version=version).pk]))
    run_queued_jobs()


def get_active_version():
    return TrainedModel.objects.get(active=True).version


def test_a_default_run_trains_bp_and_pso_bp_and_activates_the_better(office, round_, users):
    publish_round(round_, users.office)
    page = run_training(office, get_page_url(round_))
    bp, swarm = TrainedModel.objects.order_by("version")
    assert [[curve["stage"] for curve in model.curves] for model in (bp, swarm)] == [
        ["gradient"],
        ["swarm", "gradient"],
    ]
    assert TrainedModel.objects.get(active=True) == min(
        bp, swarm, key=lambda model: model.assessment["error"]
    )
    assert all(
        heading in page
        for heading in ("Held-out error", "Least squares, same split", "Which inputs matter")
    )
    for score, network in get_results(round_, "score", "network_score").values():
        assert network == pytest.approx(score, abs=0.2)
    assert round_.result_versions.count() == 1


def test_an_earlier_version_can_be_activated(office, round_):
    run_training(office, get_page_url(round_), model="least-squares")
    exact_scores = get_results(round_, "network_score")
    run_training(office, get_page_url(round_), preset="homework", epochs=2)
    activate_version(office, 2)
    assert get_results(round_, "network_score") != exact_scores
    activate_version(office, 1)
    assert get_results(round_, "network_score") == exact_scores == get_results(round_, "score")


def test_a_run_with_a_far_higher_error_is_stored_but_not_activated(office, round_):
    url = get_page_url(round_)
    run_training(office, url, model="least-squares")
    exact_scores = get_results(round_, "network_score")
    page = run_training(office, url, preset="homework", epochs=2)
    assert "Version 2 was not put to use" in page
    assert (get_active_version(), get_results(round_, "network_score")) == (1, exact_scores)
    activate_version(office, 2)
    assert "was not put to use" not in get_text(office.get(url))


@pytest.mark.parametrize(
    ("error", "input_names", "is_activated"),
    [(2.0, ["a"], True), (2.1, ["a"], False), (200, ["a", "b"], True)],
)
def test_errors_are_compared_only_between_models_of_the_same_inputs(
    db, error, input_names, is_activated
):
    subject = {"source": "weighted-scores", "subject": "1"}
    TrainedModel.objects.create(
        **subject, version=1, active=True, assessment={"error": 1.0, "input_names": ["a"]}
    )
    model = TrainedModel(
        **subject, version=2, assessment={"error": error, "input_names": input_names}
    )
    assert (versions.find_activation_obstacle(model, None) is None) == is_activated


def test_activation_is_audited_after_a_run_and_by_button(office, round_, users):
    for _ in range(2):
        run_training(office, get_page_url(round_), model="least-squares")
    activate_version(office, 1)
    events = AuditEvent.objects.filter(search_text__contains="the active model").order_by("pk")
    assert [(event.actor, event.action["params"]["version"]) for event in events] == [
        (users.office, version) for version in (1, 2, 1)
    ]


def test_a_run_whose_owner_has_lost_access_activates_nothing(office, round_, users):
    office.post(get_page_url(round_), {"model": "least-squares"})
    users.office.set_roles(["teacher"])
    run_queued_jobs()
    assert list(TrainedModel.objects.values_list("active", flat=True)) == [False]


def test_the_services_refuse_a_user_outside_the_subjects_scope(office, round_, users):
    run_training(office, get_page_url(round_), model="least-squares")
    model = TrainedModel.objects.get()
    with pytest.raises(PermissionDenied):
        runs.start_run(model.source, model.subject, users.teacher)
    with pytest.raises(PermissionDenied):
        runs.cancel_run(model.run, users.teacher)
    with pytest.raises(PermissionDenied):
        versions.activate_model(model, users.teacher)


def test_a_person_has_one_manual_run_at_a_time(office, round_, users, create_client):
    other_round = upload_ratings(office, *make_varied_classes("A"), term="2025-2026-1")
    office.post(get_page_url(round_), {"model": "least-squares"})
    refused = office.post(get_page_url(other_round), follow=True)
    assert "Wait for it or cancel it first." in get_text(refused)
    create_client(users.other_office).post(get_page_url(other_round))
    run_queued_jobs(may_fail=True)
    office.post(get_page_url(other_round))
    assert list(TrainingRun.objects.order_by("pk").values_list("owner", "job__is_manual")) == [
        (user.pk, True) for user in (users.office, users.other_office, users.office)
    ]


def test_a_run_can_be_cancelled_and_a_double_click_starts_one(office, round_):
    for _ in range(2):
        office.post(get_page_url(round_))
    page = get_text(submit_form(office, get_page_url(round_)))
    run_queued_jobs()
    assert "The last run was cancelled." in page
    assert (TrainingRun.objects.count(), TrainedModel.objects.count()) == (1, 0)


def test_compare_lists_every_method(office):
    url = get_page_url(upload_ratings(office, *make_varied_classes(TEACHERS[:10], classes=1)))
    run_training(office, url, compare="")
    rows = read_workbook_rows(office.get(url, {"download": "compared-xlsx"}))[1:]
    methods = ["BP", "PSO-BP", "Algebraic network"]
    assert [row[0] for row in rows] == [
        *methods,
        *(f"PCA + {name}" for name in methods),
        "Least squares",
    ]
    assert all(error >= 0 and spread >= 0 for _, error, spread, _ in rows)


@pytest.mark.parametrize(
    ("classes", "settings", "explanation"),
    [
        (make_varied_classes(TEACHERS[:3]), {}, "at least 10 rows, and there are 6."),
        (
            make_varied_classes(TEACHERS[:4], classes=3),
            {},
            "at least 5 different people, and there are 4.",
        ),
        (
            [make_responses(teacher, [5] * 5) for teacher in TEACHERS],
            {},
            "Every row has the same result",
        ),
        (
            make_varied_classes(TEACHERS),
            {"trainer": "gradient", "rate": 100, "hidden": 5},
            "The error grew",
        ),
    ],
)
def test_a_run_that_can_learn_nothing_says_why(office, classes, settings, explanation):
    assert explanation in run_training(
        office, get_page_url(upload_ratings(office, *classes)), **settings
    )
    assert not TrainedModel.objects.exists()


def test_a_network_learns_supervisors_grades_and_may_become_the_grade_of_record(office, round_):
    given_grades = {
        number: "excellent" if score > 80 else "average"
        for number, score in get_results(round_, "score").items()
    }
    for number in TEACHERS[5:]:
        round_.supervisor_grades.create(
            teacher=User.objects.get(username=number), grade=given_grades[number]
        )
    page = run_training(
        office,
        get_subject_url("supervisor-grades", str(round_.assignments.get().version.scheme_id)),
        hidden=3,
    )
    assert "Actual \\ Predicted Excellent Average" in page
    trained = TrainedModel.objects.get()
    confusion = read_workbook_rows(office.get(trained.get_absolute_url() + "&download=confusion"))
    assert [row[1:] for row in confusion[1:]] == trained.assessment["confusion"]
    predicted_grades = get_results(round_, "supervised_grade")
    assert sum(predicted_grades[teacher] == given_grades[teacher] for teacher in TEACHERS) >= 27
    assert "agrees with supervisors on" in get_text(
        office.get(reverse("grading:rule", args=[round_.pk]))
    )
    apply_rule(round_, method="network", network=TrainedModel.objects.get().pk)
    assert get_results(round_, "grade") == predicted_grades


@given(st.integers(1, 3000))
def test_a_curve_stays_small_and_keeps_both_its_ends(steps):
    curves = ErrorCurveRecorder("bp")
    for step in range(1, steps + 1):
        curves.record_progress(Progress(0, "gradient", step, 1 / step))
    recorded_steps = [step for step, _ in curves.to_json()[0]["points"]]
    assert (recorded_steps[0], recorded_steps[-1], recorded_steps) == (
        1,
        steps,
        sorted(set(recorded_steps)),
    )
    assert min(steps, 100) <= len(recorded_steps) <= 200


def test_concurrent_requests_start_one_run(transactional_db, round_, users):
    """A request that finds no pending run waits, so that the other could find none too."""
    url, barrier = get_page_url(round_), Barrier(2)

    def wait_for_other_request(**signal):
        with suppress(BrokenBarrierError):
            barrier.wait(0.5)

    def post_run(user):
        client = Client()
        client.force_login(user)
        with closing(connection):
            return client.post(url).status_code

    pre_save.connect(
        wait_for_other_request, TrainingRun
    )  # a weak reference, which ends with the test
    with ThreadPoolExecutor() as threads:
        assert list(threads.map(post_run, [users.office, users.other_office])) == [
            302,
            302,
        ]
    assert TrainingRun.objects.count() == 1


def test_the_list_is_searched_and_names_each_active_model(office, round_):
    run_training(office, get_page_url(round_), model="least-squares")
    upload_ratings(office, *make_varied_classes("A"), term="2025-2026-1")

    def search_models(query):
        found = read_workbook_rows(
            office.get(reverse("training:subjects"), {"q": query, "download": "xlsx"})
        )
        return [model for _data, _learns, model in found[1:]]

    assert (search_models(""), search_models("2027 CLASSROOM")) == (
        ["v1 Least squares", ""],
        ["v1 Least squares"],
    )


@pytest.mark.parametrize(("first", "is_logarithmic"), [(100, False), (101, True)])
def test_an_error_curve_is_logarithmic_only_if_it_falls_far(first, is_logarithmic):
    curve = {"method": "bp", "stage": "gradient", "points": [(1, first), (2, 1)]}
    assert build_error_curve_chart([curve]).y_axis.is_logarithmic == is_logarithmic
