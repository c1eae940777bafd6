"""Reviewing comments by keyboard, in a real browser."""

from playwright.sync_api import expect

from evaluation.models import Comment
from tests.grading.helpers import build_url
from tests.support.ratings import make_responses, upload_ratings


def test_a_reviewer_hides_and_marks_comments_by_keyboard(live_server, office, monkeypatch, request):
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright runs a loop
    texts = ["A homework remark", "B he is an idiot", "C the slides are trash"]
    round_ = upload_ratings(
        office, *(make_responses("teacher", [5] * 5, text[0], text) for text in texts)
    )
    page = request.getfixturevalue("page")
    session = office.cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    page.goto(live_server.url + build_url("comments", round_))
    page.keyboard.type("jjh")
    expect(page.get_by_role("status").last).to_contain_text("Comments updated: 1.")
    expect(page.get_by_label(texts[1])).to_be_focused()
    page.keyboard.type("pr")
    expect(page.get_by_role("status").last).to_contain_text("Comments updated: 3.")
    assert set(Comment.objects.values_list("text", "hidden", "is_read")) == {
        (text, text == texts[1], True) for text in texts
    }
