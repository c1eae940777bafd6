"""Convert each rule's thresholds, cap and quota to a table of grades with the same results."""

from itertools import accumulate
from typing import Any

from django.apps.registry import Apps
from django.db import migrations

FIVE_GRADES = ("excellent", "good", "average", "pass", "fail")
THREE_GRADES = ("excellent", "good", "ordinary")
TIER_GRADES = ("A", "B", "C", "D", "E", "fail")
NEW_SETTINGS = {
    "source_trims": {},
    "if_missing": {},
    "requires_students": False,
    "min_weight_share": 0.5,
    "type_weights": {},
    "uncounted_types": [],
    "uncounted_classes": [],
}


def convert_rule(stored: Any) -> Any:
    if stored is None:
        return None
    rule = dict(stored)
    thresholds, limit, cap, quota = map(rule.pop, ("thresholds", "limit", "cap", "quota"))
    names: tuple[str, ...] = THREE_GRADES if len(thresholds) == 2 else FIVE_GRADES
    shares = [cap] if limit == "cap" else []
    if limit == "quota":
        names, thresholds = TIER_GRADES, [thresholds[-1]] * len(quota)
        shares = [min(round(share, 10), 1) for share in accumulate(quota[:-1])]
    bands = [
        {
            "name": name,
            "min_score": thresholds[index] if index < len(thresholds) else None,
            "max_share": shares[index] if index < len(shares) else None,
        }
        for index, name in enumerate(names)
    ]
    scale = {
        "bands": bands,
        "share_rounding": "half-up" if shares else "down",
        "allows_one_top_grade": limit == "cap",
    }
    return rule | NEW_SETTINGS | {"scale": scale}


def convert_rules(apps: Apps, schema_editor: object) -> None:
    for round_rule in apps.get_model("grading", "RoundRule").objects.all():
        round_rule.stored_rule = convert_rule(round_rule.stored_rule)
        round_rule.proposed_rule = convert_rule(round_rule.proposed_rule)
        round_rule.save()
    versions = apps.get_model("grading", "ResultVersion")._base_manager
    for pk, stored_rule in list(versions.values_list("pk", "stored_rule")):
        versions.filter(pk=pk).update(stored_rule=convert_rule(stored_rule))


class Migration(migrations.Migration):
    dependencies = [
        ("grading", "0007_add_analysis"),
    ]

    operations = [
        migrations.RunPython(convert_rules, elidable=True),
    ]
