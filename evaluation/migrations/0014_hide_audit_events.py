from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps

# They disclose an observer, an unannounced visit or an unpublished decision.
HIDDEN_TEXTS = [
    "Arranged a visit to %(teacher)s in %(term)s.",
    "Filled in a form on %(teacher)s in %(round)s.",
    "Withdrew the observation of %(teacher)s by %(rater)s in %(round)s.",
    "Proposed to exempt %(teacher)s from %(round)s.",
    "Exempted %(teacher)s from %(round)s.",
    "Overrode the grade of %(teacher)s in %(round)s.",
    "Withdrew a decision about %(teacher)s in %(round)s.",
]


def hide_events(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Hide each event with one of `HIDDEN_TEXTS` from its teacher, if they read the audit log."""
    events = apps.get_model("campus", "AuditEvent").objects.filter(
        action__text__in=HIDDEN_TEXTS, hidden_from=None
    )
    for user in apps.get_model("campus", "User").objects.filter(grants__role="office"):
        events.filter(action__params__teacher=user.name or user.username).update(hidden_from=user)


class Migration(migrations.Migration):
    dependencies = [
        ("evaluation", "0013_hide_reply_notifications"),
        ("campus", "0004_audit_hidden_from"),
    ]

    operations = [migrations.RunPython(hide_events, elidable=True)]
