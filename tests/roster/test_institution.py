from io import BytesIO

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from PIL import Image

from core.campus.models import Institution

URL = "/roster/institution/"


def build_picture(size):
    output = BytesIO()
    Image.new("RGB", size, "red").save(output, "JPEG")
    return SimpleUploadedFile("logo.jpg", output.getvalue())


def test_the_logo_is_shrunk_shown_before_sign_in_and_kept_until_removed(office):
    office.post(URL, {"name": "示例大学", "logo": build_picture((600, 600))})
    office.post(URL, {"name": "示例学院"})
    page = Client().get("/sign-in/").text
    assert "示例学院" in page
    assert f"/logo.png?v={Institution.load().logo_digest}" in page
    with Image.open(BytesIO(Client().get("/logo.png").content)) as logo:
        assert (logo.format, logo.size) == ("PNG", (120, 120))

    office.post(URL, {"name": "示例学院", "removes_logo": "on"})
    assert Client().get("/logo.png").status_code == 404


def test_a_file_that_is_no_picture_changes_nothing(office):
    for logo in (b"<svg/>", build_picture((600, 600)).read()[:900]):
        response = office.post(URL, {"name": "甲", "logo": SimpleUploadedFile("a.jpg", logo)})
        assert list(response.context["form"].errors) == ["logo"]
    assert not Institution.objects.exists()
