from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps
from django.db.models import OuterRef, Subquery


def fill_terms(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    assignments = apps.get_model("evaluation", "SchemeAssignment").objects
    terms = assignments.filter(pk=OuterRef("assignment")).values("round__term")
    apps.get_model("evaluation", "Observation").objects.update(term=Subquery(terms))


class Migration(migrations.Migration):
    dependencies = [("evaluation", "0007_add_visits")]

    operations = [migrations.RunPython(fill_terms, elidable=True)]
