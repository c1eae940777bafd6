"""Rename the JSON keys of rules and results, and keep the source labels of published reports."""

from itertools import batched
from typing import Any

from django.apps.registry import Apps
from django.db import migrations

BATCH_SIZE = 500
RULE_KEYS = {
    "min_forms": "min_responses",
    "min_turnout": "min_response_rate",
    "excludes_low_turnout": "excludes_low_response_rate",
    "floors": "thresholds",
}
CLASS_KEYS = {
    "use": "assignment",
    "course": "course_name",
    "code": "course_code",
    "name": "class_name",
    "forms": "responses",
    "turnout": "response_rate",
}


def rename_keys(values: Any, new_names: dict[str, str]) -> Any:
    return values and {new_names.get(key, key): value for key, value in values.items()}


def convert_rules(apps: Apps, schema_editor: object) -> None:
    for round_rule in apps.get_model("grading", "RoundRule").objects.all():
        round_rule.stored_rule = rename_keys(round_rule.stored_rule, RULE_KEYS)
        round_rule.proposed_rule = rename_keys(round_rule.proposed_rule, RULE_KEYS)
        round_rule.save()


def convert_versions(apps: Apps, schema_editor: object) -> None:
    for version in apps.get_model("grading", "ResultVersion").objects.all():
        version.stored_rule = rename_keys(version.stored_rule, RULE_KEYS)
        for statistics in version.group_statistics.values():
            statistics["rating_sets"] = statistics.pop("panels")
        version.combines_staff_sources = version.published is not None
        version.save()


def convert_results(apps: Apps, schema_editor: object) -> None:
    results = apps.get_model("grading", "Result").objects
    for ids in batched(list(results.values_list("pk", flat=True)), BATCH_SIZE, strict=False):
        batch = list(results.filter(pk__in=ids).only("breakdown", "flags"))
        for result in batch:
            breakdown = result.breakdown
            breakdown["classes"] = [rename_keys(row, CLASS_KEYS) for row in breakdown["classes"]]
            breakdown["rating_sets"] = [
                rename_keys(row, {"use": "assignment"}) for row in breakdown.pop("panels")
            ]
            result.flags = result.flags.replace("low-turnout", "low-response-rate")
        results.bulk_update(batch, ["breakdown", "flags"])


class Migration(migrations.Migration):
    dependencies = [
        ("grading", "0004_add_draft_state"),
    ]

    operations = [
        migrations.RunPython(convert_rules, elidable=True),
        migrations.RunPython(convert_versions, elidable=True),
        migrations.RunPython(convert_results, elidable=True),
    ]
