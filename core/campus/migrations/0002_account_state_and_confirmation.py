from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("campus", "0001_initial")]

    operations = [
        migrations.RenameField("auditevent", "at", "created"),
        migrations.RenameField("auditevent", "deed", "action"),
        migrations.RenameField("auditevent", "words", "search_text"),
        migrations.AlterModelOptions("auditevent", {"ordering": ["-created", "-pk"]}),
        migrations.AddField(
            "user",
            "account_state",
            models.CharField(
                choices=[("pending", "No password yet"), ("activated", "Can sign in")],
                default="pending",
                max_length=20,
            ),
        ),
        migrations.AddField(
            "user",
            "merged_into",
            models.ForeignKey(
                editable=False,
                null=True,
                on_delete=models.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        *(
            migrations.AddField(
                model_name,
                "is_confirmed",
                models.BooleanField(
                    default=True, verbose_name="Confirmed by the office or the college"
                ),
            )
            for model_name in ("student", "teachingclass")
        ),
    ]
