"""Gives each stored case a referral, and merges the open cases of each student into one.

Notes stay `CaseNote` rows, which only their author can read: none becomes a talk record.
"""

from typing import Any

from django.db import migrations


def create_referrals(apps: Any, schema_editor: Any) -> None:
    cases, notes, referrals = (
        apps.get_model("predictor", name).objects for name in ("Case", "CaseNote", "CaseReferral")
    )
    open_case_ids: dict[int, int] = {}
    for case in list(cases.order_by("pk")):
        kept_id = case.pk if case.closed else open_case_ids.setdefault(case.student_id, case.pk)
        referrals.create(
            case_id=kept_id,
            teaching_class_id=case.teaching_class_id,
            alert_record_id=case.alert_record_id,
            report_after=case.report_after,
            digest_id=case.digest_id,
            is_retracted=bool(case.closed and not case.closed_by_id),
        )
        if kept_id != case.pk:
            notes.filter(case=case.pk).update(case=kept_id)
            case.delete()


class Migration(migrations.Migration):
    dependencies = [("predictor", "0011_add_referrals_and_pooled_models")]

    operations = [migrations.RunPython(create_referrals, elidable=True)]
