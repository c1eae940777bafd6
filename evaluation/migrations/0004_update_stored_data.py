from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps

_ROUND_UNDO_KEYS = {"use": "assignment", "opened_at": "opened_revision"}
_BATCH_SIZE = 500


def rename_upload_keys(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    kinds = ["ratings", "supervisor-grades", "scheme", "matrix"]
    for upload in apps.get_model("uploads", "Upload").objects.filter(kind__in=kinds):
        if upload.kind in {"ratings", "supervisor-grades"}:
            new_keys = _ROUND_UNDO_KEYS
        elif "matrix" in upload.undo_data:
            new_keys = {"left": "new_judgments", "unasked": "is_new"}
        else:
            new_keys = {"left": "fingerprint"}
        upload.undo_data = {
            new_keys.get(key, key): value for key, value in upload.undo_data.items()
        }
        if "meant" in upload.options:
            upload.options["namesake_answers"] = upload.options.pop("meant")
        upload.save(update_fields=["undo_data", "options"])


def share_comment_reviews(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Give all copies of a text, for one teacher and round, the flags that any copy has."""
    comments = apps.get_model("evaluation", "Comment").objects
    key_fields = ("ratings__batch__assignment__round", "ratings__teacher", "text")
    for flag in ("hidden", "released"):
        flagged_keys = set(comments.filter(**{flag: True}).values_list(*key_fields))
        unflagged = comments.filter(**{flag: False}).values_list("pk", *key_fields)
        pks = [row[0] for row in unflagged.iterator() if row[1:] in flagged_keys]
        for start in range(0, len(pks), _BATCH_SIZE):
            comments.filter(pk__in=pks[start : start + _BATCH_SIZE]).update(**{flag: True})


class Migration(migrations.Migration):
    dependencies = [("evaluation", "0003_rename_fields"), ("uploads", "0005_remove_plaintext")]

    operations = [
        migrations.RunPython(rename_upload_keys, elidable=True),
        migrations.RunPython(share_comment_reviews, elidable=True),
    ]
