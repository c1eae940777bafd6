import pytest
from django.core.exceptions import PermissionDenied

from core.campus.models import User
from core.outbox.models import MailSettings, Notification
from evaluation.models import ExpertMatrix
from evaluation.services import schemes
from evaluation.services.experts import request_matrices
from tests.evaluation.factories import (
    CONTRADICTING,
    HALVING,
    build_cell_data,
    build_url,
    get_child_weights,
    get_classroom_tree,
    get_form_data,
    get_notice_texts,
)
from tests.support.helpers import get_text, read_workbook_rows, submit_form

EQUAL = dict.fromkeys(HALVING, "1")


def build_scheme_url(name, **query):
    return build_url(name, schemes.get_builtin_scheme().pk, **query)


@pytest.fixture
def submit_answer(office, users, create_client):
    """Two experts are asked about the top level and about Method."""
    expert_ids = [users.expert.pk, users.other_expert.pk]
    submit_form(
        office, build_scheme_url("scheme-ask"), "ask", experts=expert_ids, groups=[":", ":3"]
    )

    def submit_answer(expert, judgments, group=""):
        url = ExpertMatrix.objects.get(expert=expert, group=group).get_absolute_url()
        return get_text(
            submit_form(create_client(expert), url, "save", **build_cell_data(judgments))
        )

    return submit_answer


def test_the_office_sees_who_answered_and_adopts_the_geometric_mean(office, users, submit_answer):
    submit_answer(users.expert, HALVING)
    assert "Expert · Answered Other_Expert · Not answered" in get_text(
        office.get(build_scheme_url("scheme-experts"))
    )
    assert get_notice_texts(users.office) == []
    submit_answer(users.other_expert, EQUAL)
    assert get_notice_texts(users.office) == [
        "Weights from experts are ready to adopt in “Classroom teaching”."
    ]
    assert read_workbook_rows(
        office.get(build_scheme_url("scheme-experts-group", download="xlsx"))
    )[1:] == [
        ["Expert", "Answered", "0.000", 53.33, 26.67, 13.33, 6.67],
        ["Other_Expert", "Answered", "0.000", 25, 25, 25, 25],
        ["Combined", "", "0.000", 39.05, 27.61, 19.53, 13.81],
    ]
    page = get_text(submit_form(office, build_scheme_url("scheme-experts-group"), "adopt"))
    assert "Agreement 70%" in page  # 1/4 + 1/4 + 2/15 + 1/15
    roots = [weight**0.5 for weight in (8, 4, 2, 1)]
    assert get_child_weights(get_classroom_tree()) == pytest.approx(
        [root / sum(roots) for root in roots]
    )
    assert "Adopted" in page
    assert get_notice_texts(users.office) == []


def test_an_inconsistent_answer_is_kept_for_its_expert_and_left_out(office, users, submit_answer):
    assert "cannot be used until" in submit_answer(users.expert, CONTRADICTING)
    assert get_notice_texts(users.expert) == ["Judgment matrices waiting for you: 2."]
    assert "No expert has given a consistent" in get_text(
        office.get(build_scheme_url("scheme-experts-group"))
    )
    submit_answer(users.other_expert, EQUAL)
    submit_answer(users.other_expert, {"0-1": "3"}, "3")
    submit_form(office, build_scheme_url("scheme-experts"), "adopt")
    weights = [leaf.weight for leaf in get_classroom_tree().indicators[6:]]
    assert weights == pytest.approx([3 / 16, 1 / 16, 1 / 8, 1 / 8])


def test_an_answer_that_came_after_the_office_looked_is_not_adopted_unseen(
    office, users, submit_answer
):
    submit_answer(users.expert, HALVING)
    stale_data = get_form_data(office, build_scheme_url("scheme-experts-group"))
    submit_answer(users.other_expert, EQUAL)
    response = office.post(build_scheme_url("scheme-experts-group"), stale_data, follow=True)
    assert "changed after you opened the page" in get_text(response)
    assert get_classroom_tree().basis is None


def test_answers_survive_reordering_and_reopen_when_an_indicator_is_added(
    office, users, submit_answer
):
    submit_answer(users.expert, HALVING)
    submit_form(office, build_scheme_url("scheme-edit"), "save", **{"0-position": 4})
    submit_form(office, build_scheme_url("scheme-experts"), "adopt")
    assert get_child_weights(get_classroom_tree()) == pytest.approx(
        [4 / 15, 2 / 15, 1 / 15, 8 / 15]
    )
    submit_form(
        office, build_scheme_url("scheme-edit"), "save", **{"4-name": "思政", "1-delete": "on"}
    )
    assert "Expert · Incomplete" in get_text(office.get(build_scheme_url("scheme-experts")))
    assert get_notice_texts(users.expert) == ["Judgment matrices waiting for you: 1."]


def test_an_expert_reaches_only_their_own_requests(office, users, create_client, submit_answer):
    expert = create_client(users.expert)
    own, others = (
        ExpertMatrix.objects.get(expert=item, group="")
        for item in (users.expert, users.other_expert)
    )
    assert expert.get(others.get_absolute_url()).status_code == 404
    assert expert.get(build_scheme_url("scheme-experts-group")).status_code == 403
    office.post(build_url("withdraw-matrix", own.pk))
    assert expert.get(own.get_absolute_url()).status_code == 404
    assert get_text(expert.get(build_url("requests"))) == (
        "Asked of me Judgment matrices Method Classroom teaching Not answered"
    )


def test_each_expert_is_sent_one_email_that_leads_to_the_matrices(office, users):
    MailSettings.objects.update_or_create(pk=MailSettings.load().pk, defaults={"language": "en"})
    expert_ids = [users.expert.pk, users.other_expert.pk]
    submit_form(
        office, build_scheme_url("scheme-ask"), "ask", experts=expert_ids, groups=[":", ":3"]
    )
    notifications = Notification.objects.order_by("deliveries__address")
    subject = "Please weigh the indicators of “Classroom teaching”"
    assert [(item.email_address, item.subject) for item in notifications] == [
        ("expert@example.edu", subject),
        ("other_expert@example.edu", subject),
    ]
    assert notifications[0].text.startswith("Dear Expert,")
    assert build_url("requests") in notifications[0].text


def test_a_matrix_with_too_few_pairs_for_a_cr_is_incomplete_and_left_out(
    office, users, submit_answer
):
    submit_answer(users.expert, {"0-1": "9", "0-2": "1/9", "0-3": "5"})
    submit_answer(users.other_expert, HALVING | {"2-3": ""})
    rows = read_workbook_rows(office.get(build_scheme_url("scheme-experts-group", download="xlsx")))
    assert rows[1:] == [
        ["Expert", "Incomplete", "", "", "", "", ""],
        ["Other_Expert", "Partly answered", "0.000", 53.33, 26.67, 13.33, 6.67],
        ["Combined", "", "0.000", 53.33, 26.67, 13.33, 6.67],
    ]
    assert get_notice_texts(users.expert) == ["Judgment matrices waiting for you: 2."]
    assert "Consistent answers 1 / 2" in get_text(
        office.get(build_scheme_url("scheme-experts-group"))
    )


@pytest.mark.parametrize(
    ("host", "address", "expected"),
    [
        ("", "expert@example.edu", "No mail server is set, so nobody is told by mail."),
        ("mail.example.edu", "", "for lack of a valid address: 1."),
        ("mail.example.edu", "expert@example.edu", "People who will be notified: 1."),
    ],
)
def test_the_office_is_told_whether_experts_get_mail(office, users, host, address, expected):
    MailSettings.objects.update_or_create(pk=MailSettings.load().pk, defaults={"host": host})
    User.objects.filter(pk=users.expert.pk).update(email=address)
    page = submit_form(office, build_scheme_url("scheme-ask"), "ask", experts=users.expert.pk)
    assert expected in get_text(page)


def test_only_the_office_can_request_matrices_through_the_service(users):
    with pytest.raises(PermissionDenied):
        request_matrices(schemes.get_builtin_scheme(), [users.expert], [""], users.college)
    assert not ExpertMatrix.objects.exists()
