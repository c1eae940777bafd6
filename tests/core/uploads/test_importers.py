"""What the workflow guarantees for any importer, tested with one that renames a college."""

from types import SimpleNamespace

import pytest
from django.db import connection
from django.urls import reverse

from core.campus.models import College, Role
from core.exceptions import InputError
from core.i18n import TranslatableText
from core.spreadsheets import ParseReport
from core.uploads import pipeline, services
from core.uploads.importers import IMPORTERS, Importer, ImportResult
from core.uploads.models import Upload
from tests.support.helpers import preview_upload, submit_preview, upload_file


class CollegeRenameImporter(Importer):
    name = title = description = "rename"
    roles = (Role.OFFICE, Role.COLLEGE)

    def build_template(self, options):
        return ["name"], []

    def parse_file(self, book, options, upload):
        return SimpleNamespace(report=ParseReport())

    def store_contents(self, contents, upload):
        college = College.objects.earliest("pk")
        result = ImportResult(changes=[TranslatableText("Renamed: 1")])
        result.expectations.append(TranslatableText("Reports will show the new name."))
        result.undo_data = {"pk": college.pk, "name": college.name}
        result.record_change(college.pk, college.name, "Renamed")
        College.objects.filter(pk=college.pk).update(name="Renamed")
        return result

    def undo_import(self, upload):
        College.objects.filter(pk=upload.undo_data["pk"]).update(name=upload.undo_data["name"])

    def get_result_url(self, upload):
        return reverse("home")


ROWS = [["name"], ["Renamed"]]


@pytest.fixture(autouse=True)
def registered_importer(monkeypatch):
    monkeypatch.setitem(IMPORTERS, "rename", CollegeRenameImporter())


def get_college_name():
    return College.objects.earliest("pk").name


def test_an_edit_after_the_preview_is_not_overwritten_although_the_counts_match(users, office):
    upload = preview_upload(office, "rename", ROWS)
    College.objects.filter(pk=users.science.pk).update(name="Edited")
    assert submit_preview(office, upload, "confirm").status == "previewed"
    assert get_college_name() == "Edited"
    assert submit_preview(office, upload, "confirm").status == "stored"
    assert get_college_name() == "Renamed"


def test_the_fingerprint_ignores_the_order_of_recorded_changes():
    def compute_fingerprint(*changes):
        result = ImportResult()
        for change in changes:
            result.record_change(*change)
        return result.compute_fingerprint()

    expected = compute_fingerprint(("a", 1), ("b", None))
    assert compute_fingerprint(("b", None), ("a", 1)) == expected
    assert compute_fingerprint(("a", None), ("b", 1)) != expected


def test_expectations_appear_in_the_preview_and_not_in_the_history(office):
    upload = preview_upload(office, "rename", ROWS)
    assert [note["text"] for note in upload.notes] == ["Reports will show the new name."]
    assert submit_preview(office, upload, "confirm").notes == []


def test_by_default_only_the_office_can_undo(users, create_client):
    upload = upload_file(create_client(users.college), "rename", ROWS)
    with pytest.raises(InputError, match="may no longer change"):
        services.undo_upload(upload, users.college)
    assert (Upload.objects.get().status, get_college_name()) == ("stored", "Renamed")
    services.undo_upload(upload, users.office)
    assert (Upload.objects.get().status, get_college_name()) == ("undone", "Science")


def test_undo_needs_ownership_and_the_role_whatever_the_importer_allows(
    users, create_client, monkeypatch
):
    monkeypatch.setattr(CollegeRenameImporter, "check_undo_permission", lambda *args: None)
    upload = upload_file(create_client(users.college), "rename", ROWS)
    users.college.is_active = False
    for user in (users.other_college, users.college):
        with pytest.raises(InputError):
            services.undo_upload(upload, user)
    assert get_college_name() == "Renamed"


def test_on_sqlite_an_import_that_passes_the_lock_limit_is_rolled_back(office, monkeypatch):
    upload = preview_upload(office, "rename", ROWS)
    monkeypatch.setattr(pipeline, "MAX_WRITE_LOCK_SECONDS", -1)
    submit_preview(office, upload, "confirm")
    is_sqlite = connection.vendor == "sqlite"
    expected = ("refused", "Science") if is_sqlite else ("stored", "Renamed")
    assert (upload.status, get_college_name()) == expected
    assert preview_upload(office, "rename", ROWS).status == (
        "refused" if is_sqlite else "previewed"
    )
