"""The data migration from format 1, on cases that the release fixtures may lack."""

from importlib import import_module

import pytest
from django.apps import apps

from core.uploads.models import Upload
from evaluation.models import Comment
from tests.evaluation.factories import store_ratings
from tests.support.ratings import make_ratings_table, make_responses

migration = import_module("evaluation.migrations.0004_update_stored_data")


@pytest.mark.parametrize(
    ("kind", "old", "expected"),
    [
        ("ratings", {"use": 1, "opened_at": 2}, {"assignment": 1, "opened_revision": 2}),
        ("scheme", {"scheme": 1, "left": "a"}, {"scheme": 1, "fingerprint": "a"}),
        ("matrix", {"node": {}, "left": "a"}, {"node": {}, "fingerprint": "a"}),
        (
            "matrix",
            {"matrix": 1, "left": [], "unasked": True},
            {"matrix": 1, "new_judgments": [], "is_new": True},
        ),
    ],
)
def test_upload_keys_are_renamed(db, kind, old, expected):
    upload = Upload.objects.create(kind=kind, undo_data=old, options={"meant": {"Ann": "N1"}})
    migration.rename_upload_keys(apps, None)
    upload.refresh_from_db()
    assert (upload.undo_data, upload.options) == (expected, {"namesake_answers": {"Ann": "N1"}})


def test_a_review_spreads_to_the_copies_for_the_same_teacher_only(users):
    classes = [("T1", "1"), ("T1", "2"), ("T2", "1")]
    store_ratings(
        make_ratings_table(
            *(make_responses(teacher, [5], name, "Rude") for teacher, name in classes)
        )
    )
    Comment.objects.filter(ratings__class_name="2").update(hidden=True)
    migration.share_comment_reviews(apps, None)
    assert set(Comment.objects.values_list("ratings__teacher__username", "hidden", "released")) == {
        ("T1", True, False),
        ("T2", False, False),
    }
