import pytest
from django.core.exceptions import PermissionDenied
from django.urls import reverse
from django.utils import timezone

from core.campus.models import User
from core.outbox.models import Notification
from evaluation.models import Observation, Round
from grading.calculation.plan_criteria import find_bottom_teachers
from grading.models import ImprovementPlan, ImprovementTalk
from grading.notices import get_notices
from grading.queries.improvement_plans import get_plan_summary
from grading.services import improvement_plans
from roster.services.merging import merge_staff
from tests.evaluation.factories import store_ratings
from tests.grading.helpers import build_url, decide_grade, move_teacher, travel_days
from tests.support.helpers import get_text, run_queued_jobs, submit_form
from tests.support.ratings import make_ratings_table, make_responses, publish_round

FIRST_TERM, SECOND_TERM = "2025-2026-1", "2025-2026-2"
LIST_URL = reverse("grading:plans")


def publish_answers(users, term, answers):
    """Publish a round in which each teacher of Science gets one answer from five students."""
    for number in answers:
        User.objects.get_or_create(username=number, defaults={"college": users.science})
    classes = [make_responses(number, [answer] * 5) for number, answer in answers.items()]
    store_ratings(make_ratings_table(*classes), term)
    round_ = Round.objects.get(term__code=term)
    publish_round(round_, users.office, "Corrected")
    return round_


def get_plans():
    return list(ImprovementPlan.objects.values_list("teacher__username", "cause", "status"))


def get_plan_notices(user):
    return [notice.text for notice in get_notices(user) if LIST_URL in notice.url]


@pytest.fixture
def plan(users):
    publish_answers(users, FIRST_TERM, {"teacher": 2, "T1": 5})
    return ImprovementPlan.objects.get()


@pytest.mark.parametrize(
    ("ranks", "expected"),
    [
        (range(1, 10), set()),
        (range(1, 11), {9}),
        ([*range(1, 9), 9, 9], set()),
        ([*range(1, 19), 19, 19], {18, 19}),
    ],
)
def test_the_bottom_tenth_is_rounded_down_and_splits_no_tie(ranks, expected):
    rows = [(teacher, 1, rank) for teacher, rank in enumerate(ranks)]
    assert find_bottom_teachers([*rows, (99, 2, 1)], 10) == expected


def test_two_terms_at_the_bottom_propose_a_plan_until_the_first_is_corrected(users):
    others = {f"T{number}": 5 for number in range(9)}
    publish_answers(users, FIRST_TERM, others | {"teacher": 4})
    assert get_plans() == []
    publish_answers(users, SECOND_TERM, others | {"teacher": 4})
    assert get_plans() == [("teacher", "bottom-rank", "proposed")]
    publish_answers(users, FIRST_TERM, {"teacher": 5})
    assert get_plans() == [("teacher", "bottom-rank", "withdrawn")]


def test_a_correction_withdraws_and_restores_a_plan_with_its_records(users, office, plan):
    improvement_plans.confirm_plan(plan, users.college)
    improvement_plans.submit_measures(plan, "More examples.", users.teacher)
    for grade, status in (("pass", "withdrawn"), ("fail", "active")):
        decide_grade(office, plan.round, "teacher", grade)
        assert ImprovementPlan.objects.get().status != status
        publish_round(plan.round, users.office, "Corrected")
        assert get_plans() == [("teacher", "lowest-grade", status)]
    assert ImprovementPlan.objects.get().measures == "More examples."


def test_a_new_rule_applies_to_later_publications_and_keeps_existing_plans(users, office, plan):
    data = {"bottom_percent": 0, "term_count": 2, "submission_days": 7}
    office.post(reverse("grading:plan-rule"), data)
    publish_answers(users, FIRST_TERM, {"T1": 1})
    assert get_plans() == [("teacher", "lowest-grade", "proposed")]
    improvement_plans.confirm_plan(plan, users.college)
    assert (plan.due_date - timezone.localdate()).days == 7


def test_a_dismissed_or_erased_plan_is_hidden_from_the_teacher_and_not_proposed_again(
    users, office, teacher, create_client, plan
):
    college = create_client(users.college)
    assert get_plan_notices(users.college) == ["Improvement plans to confirm: 1."]
    submit_form(college, build_url("dismiss-plan", plan), reason="On leave")
    assert "nothing was saved" in get_text(
        college.post(build_url("confirm-plan", plan), follow=True)
    )
    publish_answers(users, FIRST_TERM, {"T1": 4})
    assert get_plan_summary(plan.round.term, users.college) == {"dismissed": 1}
    assert teacher.get(plan.get_absolute_url()).status_code == 404
    submit_form(office, plan.get_absolute_url(), "erase")
    publish_answers(users, FIRST_TERM, {"T1": 5})
    assert list(ImprovementPlan.objects.values_list("status", "conclusion")) == [("erased", "")]
    assert office.get(plan.get_absolute_url()).status_code == 404


def test_the_teacher_s_plan_is_due_in_14_days_and_a_repeated_talk_is_stored_once(
    users, create_client, plan
):
    improvement_plans.confirm_plan(plan, users.college)
    assert Notification.objects.filter(text__contains=plan.get_absolute_url()).count() == 1
    for _ in range(2):
        submit_form(create_client(users.college), build_url("plan-talk", plan), notes="Too fast.")
    assert ImprovementTalk.objects.count() == 1
    with travel_days(14):
        assert (plan.is_late, get_plan_notices(users.college)) == (False, [])
    with travel_days(15):
        assert get_plan_notices(users.college) == ["Teachers whose own plan is overdue: 1."]
        submit_form(create_client(users.teacher), build_url("plan-measures", plan), measures="Late")
    plan.refresh_from_db()
    assert (plan.measures, plan.is_late, get_plan_notices(users.teacher)) == ("Late", True, [])


def test_a_teacher_in_the_office_sees_no_proposal_observer_or_unpublished_result(
    users, create_client, plan
):
    users.teacher.set_roles(["teacher", "office"])
    teacher = create_client(users.teacher)
    assert teacher.get(plan.get_absolute_url()).status_code == 404
    with pytest.raises(PermissionDenied):
        improvement_plans.dismiss_plan(plan, "Mine", users.teacher)
    improvement_plans.confirm_plan(plan, users.college)
    Observation.objects.create(
        term=plan.round.term, teacher=users.teacher, rater=users.leader,
        date=timezone.localdate(), answered=timezone.now(), advice="Better.",
    )  # fmt: skip
    store_ratings(make_ratings_table(make_responses("teacher", [4] * 5)), SECOND_TERM)
    page = get_text(teacher.get(plan.get_absolute_url()))
    assert [text in page for text in ("Better.", "Leader", "80.00")] == [True, False, False]


def test_a_plan_follows_its_teacher_to_another_college(users, create_client, plan):
    move_teacher(users.teacher, users.arts)
    clients = map(create_client, (users.college, users.other_college))
    assert [client.get(plan.get_absolute_url()).status_code for client in clients] == [404, 200]


def test_a_merge_leaves_one_plan_which_the_correction_keeps(users):
    round_ = publish_answers(users, FIRST_TERM, {"teacher": 2, "duplicate": 1, "T1": 5})
    duplicate = User.objects.get(username="duplicate")
    improvement_plans.confirm_plan(ImprovementPlan.objects.get(teacher=duplicate), users.college)
    merge_staff(duplicate, users.teacher, users.office)
    run_queued_jobs()
    publish_round(round_, users.office, "Merged")
    assert get_plans() == [("teacher", "lowest-grade", "active")]


def test_the_college_deletes_a_mistaken_talk_until_the_plan_is_closed(users, create_client, plan):
    improvement_plans.confirm_plan(plan, users.college)
    for notes in ("Another teacher's.", "Too fast."):
        improvement_plans.record_talk(plan, timezone.localdate(), notes, users.college)
    college = create_client(users.college)
    submit_form(college, plan.get_absolute_url(), "delete-talk")
    talk = plan.talks.get()
    with pytest.raises(PermissionDenied):
        improvement_plans.delete_talk(plan, talk.pk, users.teacher)
    improvement_plans.close_plan(plan, "Improved.", users.college)
    college.post(reverse("grading:delete-plan-talk", args=[plan.pk, talk.pk]))
    assert plan.talks.get().notes == "Too fast."
