from django.contrib.auth import authenticate

from core.campus.models import Role, Student
from core.jobs.models import Job
from core.outbox.messengers.registry import create_transport
from core.outbox.models import Delivery, MessengerSettings
from evaluation.models import Round
from grading.models import Decision, ImprovementPlan, ResultVersion
from grading.queries.publication import find_blockers
from grading.services.publication import finalize_results
from predictor.models import Case, DisciplinaryStatus, GradebookRow
from predictor.queries.own_forecasts import list_own_forecasts
from surveys.models import FeedbackAllegation
from xuejian.demo.services import prepare_demo


def test_the_demo_has_results_forecasts_cases_and_an_account_for_each_role(
    db, settings, tmp_path, rf, client
):
    settings.DATA_DIR, settings.DEMO = tmp_path, True
    (message,) = prepare_demo()
    password = message.params["password"]
    accounts = [
        authenticate(rf.post("/"), username=role, password=password) for role in Role.values
    ]
    assert [account.username for account in accounts] == Role.values
    assert ResultVersion.objects.filter_in_effect().count() == 2
    assert GradebookRow.objects.filter(alert="warning").exists()
    results = ResultVersion.objects.get(published=None, round__is_yearly=False).results
    assert 0 < results.exclude(flags="").count() < results.count() / 4
    assert Case.objects.exists()
    assert not Job.objects.filter(status="failed").exists()
    assert list(find_blockers(results.first().version)) == []
    assert ImprovementPlan.objects.get(teacher__username="teacher").measures
    assert FeedbackAllegation.objects.count() == 1
    year = ResultVersion.including_years.get(round__is_yearly=True)
    assert year.results.get(teacher=Decision.objects.get(kind="veto").teacher).grade == "fail"
    assert (year.stage, year.round.sign_offs.get().voided) == ("review", None)
    assert DisciplinaryStatus.objects.count() == 1
    sent = Delivery.objects.filter(status="sent", notification__status="sent")
    assert set(sent.values_list("channel", flat=True)) == {"wecom", "dingtalk"}
    secrets = [create_transport(row).config.secret for row in MessengerSettings.objects.all()]
    assert secrets == [None, None]

    student_home = client.post("/demo/enter/", {"role": "student"}, follow=True)
    assert 'href="/my/surveys/' in student_home.text
    assert len(list_own_forecasts(Student.objects.filter(enrolments__isnull=False)[0])) == 1
    first_round = Round.objects.last()
    finalize_results(first_round, accounts[0])
    assert first_round.result_versions.get().stage == "final"
