from typing import Any

from django.db import migrations

NEW_NAMES = {
    "background.outbox.tasks.deliver": "outbox.send_emails",
    "background.training.tasks.perform_run": "training.execute_training_run",
    "background.uploads.tasks.preview_upload": "uploads.preview_upload",
    "background.uploads.tasks.store_upload": "uploads.store_upload",
    "grading.tasks.consult_networks": "grading.consult_networks",
    "grading.tasks.score_round": "grading.score_round",
    "grading.tasks.try_rule": "grading.try_rule",
    "predictor.tasks.back_test_course": "predictor.back_test_course",
    "predictor.tasks.forecast_course": "predictor.forecast_course",
    "predictor.tasks.train_model": "predictor.train_model",
}
MANUAL_TASKS = ["predictor.back_test_course", "training.execute_training_run"]


def rename_tasks(apps: Any, schema_editor: object) -> None:
    jobs = apps.get_model("jobs", "Job").objects
    for old_name, new_name in NEW_NAMES.items():
        jobs.filter(task=old_name).update(task=new_name)
    jobs.filter(task__in=MANUAL_TASKS).update(is_manual=True)
    for any_hour in (False, True):
        jobs.filter(task="outbox.send_emails", arguments__any_hour=any_hour).update(
            arguments={"ignore_sending_hours": any_hour}
        )


class Migration(migrations.Migration):
    dependencies = [("jobs", "0002_manual_jobs")]

    operations = [migrations.RunPython(rename_tasks, elidable=True)]
