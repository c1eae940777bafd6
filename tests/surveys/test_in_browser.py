"""A survey in Chromium at phone width, from the reminder to the teacher's report."""

import re

import numpy as np
import zxingcpp
from django.urls import reverse
from playwright.sync_api import expect

from grading.services import comments
from tests.support.mail import send_due_mail
from tests.support.ratings import publish_round
from tests.surveys.helpers import build_answers, close_survey, open_survey, submit_answers

READ_PIXELS = """async (svg) => {
  const image = new Image(200, 200);
  const source = new XMLSerializer().serializeToString(svg);
  image.src = `data:image/svg+xml,${encodeURIComponent(source)}`;
  await image.decode();
  const context = new OffscreenCanvas(200, 200).getContext("2d");
  context.drawImage(image, 0, 0, 200, 200);
  const { data } = context.getImageData(0, 0, 200, 200);
  return Array.from(data.filter((_, index) => index % 4 == 0));
}"""


def scan_qr_code(page):
    pixels = page.locator("main svg").first.evaluate(READ_PIXELS)
    return zxingcpp.read_barcode(np.array(pixels, np.uint8).reshape(200, 200)).text


def test_a_student_goes_from_the_mail_to_the_teachers_report(
    live_server, settings, clock, smtp, users, teaching_class, create_client, monkeypatch, request
):
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright runs a loop
    settings.SITE_URL = live_server.url
    survey = open_survey(course_questions=["The textbook helps"])
    send_due_mail()
    page = request.getfixturevalue("page")
    page.set_viewport_size({"width": 360, "height": 740})

    def open_as(user, path):
        session = create_client(user).cookies["sessionid"].value
        page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
        page.goto(live_server.url + path)

    page.goto(re.search(r"http\S+", smtp.get_text_for("s0000@example.edu"))[0])
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("link", name="Course K1").click()
    form_url = page.url
    boxes = [radio.bounding_box() for radio in page.get_by_role("radio").all()[:5]]
    assert len({box["y"] for box in boxes}) == 1
    assert [box["x"] for box in boxes] == sorted(box["x"] for box in boxes)
    assert min(min(box["width"], box["height"]) for box in boxes) >= 44
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.evaluate("document.querySelectorAll('[value=\"5\"]').forEach(radio => radio.click())")
    page.get_by_label("Your comments").fill("Vivid examples")
    page.reload()
    expect(page.get_by_label("Your comments")).to_have_value("Vivid examples")
    page.get_by_role("button", name="Submit my answers").click()
    expect(page.get_by_text("1 of 1 submitted")).to_be_visible()
    page.wait_for_function("() => sessionStorage.length == 0")

    open_as(users.teacher, reverse("surveys:qr-code", args=[survey.classes.get().pk]))
    assert scan_qr_code(page) == form_url
    open_as(users.office, reverse("surveys:slips", args=[survey.pk]))
    page.get_by_role("button", name="Make the slips").click()
    page.goto(scan_qr_code(page))
    expect(page.get_by_text("S0001 alone")).to_be_visible()

    for index in range(1, 5):
        submit_answers(index, build_answers(users.teacher, 4))
    close_survey(survey)
    comments.release_comments(survey.round, users.office)
    publish_round(survey.round, users.office)
    open_as(users.teacher, reverse("grading:report", args=[survey.round_id, users.teacher.pk]))
    expect(page.locator("main")).to_contain_text("84.0")
    expect(page.locator("main")).to_contain_text("Vivid examples")
