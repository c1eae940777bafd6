"""Merging duplicates that have rows in every app, through the pages."""

from django.urls import reverse

from core.campus.models import Student, User
from core.outbox.models import Notification, OptOut
from grading.models import Appeal, Decision, Result
from predictor.models import Case, GradebookRow
from tests.support.helpers import get_text, run_queued_jobs, submit_form
from tests.support.ratings import get_results, publish_round
from tests.support.sample_data import create_sample_data


def merge_records(client, kind, source, target):
    url = reverse(f"roster:merge-{kind}", query={"source": source, "target": target})
    text = get_text(submit_form(client, url, "merge"))
    run_queued_jobs()
    return text


def test_merges_carry_results_appeals_cases_and_opt_outs(db, create_client):
    sample = create_sample_data()
    users, office = sample.users, create_client(sample.users.office)
    published = sample.round.result_versions.first()

    # A duplicate with a published result of its own is corrected by a new version.
    published_rows = list(published.results.values_list("pk", "score", "grade"))
    User.objects.filter(username="T0").update(college=users.arts)
    assert "is merged into" in merge_records(office, "staff", "T0", "teacher")
    assert list(published.results.values_list("pk", "score", "grade")) == published_rows
    for round_ in (sample.round, sample.draft):
        responses = get_results(round_, "responses")
        assert (responses["teacher"], len(responses)) == (20, 6)
    publish_round(sample.round, users.office, "Duplicate merged")

    # The record that holds a decision, an appeal, classes and uploads is itself the duplicate.
    kept = User.objects.create(username="kept")
    kept.set_roles(["teacher"])
    assert "is merged into" in merge_records(office, "staff", "teacher", "kept")
    assert Appeal.objects.get().appellant == kept
    assert Decision.objects.filter_in_force().get().teacher == kept
    assert Result.objects.filter_owned_by(kept).filter(version__round=sample.round).exists()
    teacher = create_client(kept)
    for url in (
        reverse("grading:own"),
        reverse("predictor:class", args=[sample.teaching_class.pk]),
    ):
        assert teacher.get(url, follow=True).status_code == 200

    student = Student.objects.create(number="real", college=users.science)
    mail = set(Notification.objects.filter(student=sample.student))
    for number in ("low", "quiet"):
        assert "is merged into" in merge_records(office, "students", number, "real")
    assert Case.objects.filter_open().get().student == OptOut.objects.get().student == student
    assert set() < mail <= set(Notification.objects.filter(student=student))
    assert GradebookRow.objects.filter(student=student).count() == 2
