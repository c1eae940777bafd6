"""User and worker actions, for tests that run in one process."""

import csv
import io

from django.contrib.auth import SESSION_KEY
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from lxml import html
from python_calamine import CalamineWorkbook

from core.campus.models import User
from core.jobs import registry
from core.jobs.models import Job
from core.spreadsheets import load_book
from core.ui.templatetags import render_message
from core.uploads import pipeline
from core.uploads.importers import IMPORTERS
from core.uploads.models import Upload


def run_queued_jobs(may_fail=False):
    """Run every queued job twice, since a broker may deliver a job more than once."""
    while job := Job.objects.filter(status="queued").order_by("pk").first():
        registry.run_job(job.pk)
        registry.run_job(job.pk)
        job.refresh_from_db()
        assert may_fail or not job.has_failed, render_message(job.error)


def to_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def preview_upload(client, kind, content, name="file.csv", **target):
    """Upload a file, given as bytes or as rows, and return the upload once it is previewed."""
    file = SimpleUploadedFile(name, content if isinstance(content, bytes) else to_csv(content))
    response = client.post(reverse("uploads:new", args=[kind]), target | {"file": file})
    assert response.status_code == 302, get_text(response)
    run_queued_jobs()
    return Upload.objects.latest("pk")


def submit_preview(client, upload, button, **changed):
    """Submit an upload's preview form with `button`, and run the jobs that follow."""
    submit_form(client, upload.get_absolute_url(), button, **changed)
    run_queued_jobs()
    upload.refresh_from_db()
    return upload


def upload_file(client, kind, content, name="file.csv", **target):
    """Upload a file and confirm its preview."""
    upload = preview_upload(client, kind, content, name, **target)
    assert upload.status == "previewed", get_text(client.get(upload.get_absolute_url()))
    assert submit_preview(client, upload, "confirm").status == "stored"
    return upload


def store_upload(client, kind, rows, name="file.csv", **target):
    """Store `rows` as `upload_file` does, but without the pages and the preview.

    It takes a third of the time, and suits tests whose subject is not the upload itself.
    """
    owner = User.objects.get(pk=client.session[SESSION_KEY])
    form = IMPORTERS[kind].target_form(target, user=owner)
    assert form.is_valid(), form.errors
    upload = Upload.objects.create(
        kind=kind, file_name=name, owner=owner, options=form.get_options()
    )
    pipeline.commit_import(upload, pipeline.parse_upload(upload, load_book(to_csv(rows))))
    assert upload.status == "stored"
    run_queued_jobs()
    return upload


def submit_form(client, url, button=None, **changed):
    """Post a page's first form, or the one with the named button, as a browser would."""
    main = html.fromstring(client.get(url).content.decode()).get_element_by_id("main")
    (form, *_) = main.xpath(
        f".//form[.//button[@name='{button}']]" if button else ".//form[@method='post']"
    )
    data = {}
    for name, value in form.form_values():
        data.setdefault(name, []).append(value)
    if button:
        data[button] = form.xpath(f".//button[@name='{button}']")[0].get("value", "")
    return client.post(form.get("action") or url, data | changed, follow=True)


def get_text(response):
    """Return the visible text of a page's main element."""
    main = html.fromstring(response.content.decode()).get_element_by_id("main")
    texts = main.xpath(".//text()[not(ancestor::script or ancestor::style)]")
    return " ".join(" ".join(texts).split())


def read_workbook_rows(response, sheet=0):
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(response.getvalue()))
    return workbook.get_sheet_by_index(sheet, load_merged_cells=False).to_python()
