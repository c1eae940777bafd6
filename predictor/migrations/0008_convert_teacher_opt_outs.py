from typing import Any

from django.db import migrations


def convert_teacher_opt_outs(apps: Any, schema_editor: Any) -> None:
    """Replace each opt-out recorded by a teacher with exclusions from that teacher's classes."""
    alias = schema_editor.connection.alias
    opt_outs = apps.get_model("outbox", "OptOut").objects.using(alias)
    exclusions = apps.get_model("outbox", "Exclusion").objects.using(alias)
    classes = apps.get_model("campus", "TeachingClass").objects.using(alias)
    rows = apps.get_model("predictor", "GradebookRow").objects.using(alias)
    for opt_out in list(opt_outs.filter(by__grants__role="teacher")):
        user, student = opt_out.by, opt_out.student
        roles = set(user.grants.values_list("role", flat=True))
        is_same_college = user.college_id is not None and user.college_id == student.college_id
        if (
            "office" in roles
            or ("college" in roles and is_same_college)
            or student.counsellor_id == user.pk
        ):
            continue
        class_ids = rows.filter(student=student).values("snapshot__teaching_class")
        for teaching_class in classes.filter(pk__in=class_ids, teachers=user):
            exclusions.get_or_create(
                student=student,
                teaching_class=teaching_class,
                defaults={"by": user, "created": opt_out.created},
            )
        opt_out.delete()


class Migration(migrations.Migration):
    dependencies = [("predictor", "0007_hold_unconfirmed_alerts")]

    operations = [migrations.RunPython(convert_teacher_opt_outs, elidable=True)]
