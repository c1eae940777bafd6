from collections.abc import Mapping
from typing import Any

import django_tables2 as tables
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.training.models import TrainedModel, TrainingMethod, get_subject_url
from core.ui.tables import BaseTable, NumberColumn, TemplateColumn, TimeColumn


class TrainingSubjectTable(BaseTable):
    label = tables.Column(
        _("Data"), linkify=lambda record: get_subject_url(record["source"], record["subject"])
    )
    source_title = tables.Column(_("Learns"))
    model = tables.Column(_("Active model"), default=_("Not trained yet"), orderable=False)

    search_fields = ("label",)

    class Meta:
        empty_text = _("There is nothing to train on yet. Upload ratings or gradebooks first.")


class ModelVersionTable(BaseTable):
    version = tables.Column(_("Version"), linkify=True)
    created = TimeColumn(_("Trained"))
    row_count = NumberColumn(_("Training rows"), accessor="assessment__train_rows")
    error = NumberColumn(_("Held-out error"), decimal_places=3)
    baseline_error = NumberColumn(
        _("Least squares"), accessor="assessment__least_squares_error", decimal_places=3
    )
    active = TemplateColumn(_("Active"), "training/activate.html")

    desktop_only_columns = ("created", "row_count")

    class Meta:
        orderable = False

    def render_version(self, record: TrainedModel) -> str:
        return str(record)

    def value_active(self, value: bool) -> str:
        return gettext("Active") if value else ""


class MethodComparisonTable(BaseTable):
    model = tables.Column(_("Method"))
    error = NumberColumn(_("Held-out error"), decimal_places=3)
    spread = NumberColumn(_("Spread over seeds"), decimal_places=3)
    seconds = NumberColumn(_("Seconds for one fit"), decimal_places=3)

    class Meta:
        orderable = False

    def render_model(self, record: Mapping[str, Any]) -> str:
        return ("PCA + " if record["pca"] else "") + str(TrainingMethod(record["model"]).label)
