"""Renames the keys of columns such as "HW1 (out of 20)", which included the full marks."""

import re
from collections import defaultdict
from typing import Any

from django.db import migrations

from predictor.migrations._column_keys import build_column_keys

_AFFECTED_HEADER = re.compile(r"(?:^| / )(?:[a-z]{1,2}|问题|题目?) ?\d+[\W_]|max\.", re.IGNORECASE)

type KeyMap = dict[str, str]


def rename_column_keys(apps: Any, schema_editor: Any) -> None:
    snapshots = apps.get_model("predictor", "GradebookSnapshot").objects
    key_maps_by_course: dict[int, KeyMap] = defaultdict(dict)
    key_maps_by_class: dict[int, KeyMap] = defaultdict(dict)
    fields = "pk", "teaching_class", "teaching_class__course", "columns"
    for pk, class_id, course_id, columns in list(snapshots.order_by("pk").values_list(*fields)):
        if key_map := _build_key_map(columns):
            renamed = [
                column | {"key": key_map.get(column["key"], column["key"])} for column in columns
            ]
            snapshots.filter(pk=pk).update(columns=renamed)
            key_maps_by_course[course_id] |= key_map
            key_maps_by_class[class_id] |= key_map
    for course_id, key_map in key_maps_by_course.items():
        _rename_course_keys(apps, course_id, key_map)
    for class_id, key_map in key_maps_by_class.items():
        _rename_fingerprint_keys(apps, class_id, key_map)


def _build_key_map(columns: list[dict[str, Any]]) -> KeyMap:
    """Return the new key for each old key that changes, or {} if the new keys would collide."""
    paths = [tuple(column["header"].split(" / ")) for column in columns]
    new_keys = build_column_keys(paths, has_id_suffixes=False)
    canvas_keys = build_column_keys(paths, has_id_suffixes=True)
    key_map = {
        column["key"]: new_key
        for column, new_key, canvas_key in zip(columns, new_keys, canvas_keys, strict=True)
        if _AFFECTED_HEADER.search(column["header"]) and column["key"] not in (new_key, canvas_key)
    }
    keys = {key_map.get(column["key"], column["key"]) for column in columns}
    return key_map if len(keys) == len(columns) else {}


def _rename_course_keys(apps: Any, course_id: int, key_map: KeyMap) -> None:
    for match in apps.get_model("predictor", "ColumnMatch").objects.filter(course=course_id):
        match.key = key_map.get(match.key, match.key)
        match.matched_key = key_map.get(match.matched_key, match.matched_key)
        if match.key == match.matched_key:
            match.delete()
        else:
            match.save()
    for input_set in apps.get_model("predictor", "InputSet").objects.filter(course=course_id):
        input_set.keys = [key_map.get(key, key) for key in input_set.keys]
        input_set.save(update_fields=["keys"])


def _rename_fingerprint_keys(apps: Any, class_id: int, key_map: KeyMap) -> None:
    records = apps.get_model("predictor", "AlertRecord").objects
    for record in records.filter(teaching_class=class_id):
        record.fingerprint = {
            key_map.get(key, key): mark for key, mark in record.fingerprint.items()
        }
        record.save(update_fields=["fingerprint"])


class Migration(migrations.Migration):
    dependencies = [("predictor", "0008_convert_teacher_opt_outs")]

    operations = [migrations.RunPython(rename_column_keys, elidable=True)]
