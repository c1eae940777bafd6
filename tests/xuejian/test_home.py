from django.urls import reverse

from core.accounts import services
from core.campus.models import User
from tests.support.helpers import get_text
from xuejian import checklist


def test_the_home_page_shows_a_users_roles_and_only_their_pages(users, create_client):
    users.counsellor.set_roles(["counsellor", "expert"])
    response = create_client(users.counsellor).get(reverse("home"))
    assert get_text(response).startswith(
        "Home Expert, Counsellor · Science Needs your attention Nothing is waiting for you."
    )
    titles = [section.title for section in response.context["sections"]]
    assert titles == ["My students", "Judgment matrices"]


def test_someone_with_no_role_is_told_whom_to_ask(db, create_client):
    response = create_client(User.objects.create(username="N1")).get(reverse("home"))
    assert "You have no role yet." in get_text(response)
    assert response.context["sections"] == []


def test_the_menu_follows_each_readers_language(users, create_client):
    teacher = create_client(users.teacher)
    pages = [teacher.get("/", headers={"accept-language": code}).text for code in ("zh-CN", "en")]
    assert ["我的评价结果" in page for page in pages] == [True, False]


def test_inviting_by_mail_completes_that_setup_step_before_anyone_accepts(users):
    def is_step_done():
        return next(
            step.done for step in checklist.get_setup_steps() if step.text == "Invite the teachers"
        )

    users.teacher.set_unusable_password()
    User.objects.update(password=users.teacher.password, account_state="pending")
    assert not is_step_done()
    services.send_invitations(services.get_pending_users(), users.office)
    assert is_step_done()
