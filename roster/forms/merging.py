"""Choosing two records to merge, and which of their differing values to keep."""

from typing import Any

from django import forms
from django.db.models import Model, QuerySet
from django.utils.translation import gettext_lazy as _

from roster.services.merging import MERGED_FIELDS


class MergePairForm(forms.Form):
    """Takes two exact numbers, since duplicates may differ only in spelling."""

    def __init__(self, data: Any, records: QuerySet[Any], number_field: str) -> None:
        super().__init__(data)
        labels = {"source": _("Number of the duplicate"), "target": _("Number to keep")}
        for name, label in labels.items():
            self.fields[name] = forms.ModelChoiceField(
                records,
                to_field_name=number_field,
                label=label,
                widget=forms.TextInput,
                error_messages={"invalid_choice": _("Nobody has exactly this number.")},
            )

    def clean(self) -> None:
        source = self.cleaned_data.get("source")
        if source and source == self.cleaned_data.get("target"):
            self.add_error("target", _("Choose two different records."))


class MergeValuesForm(forms.Form):
    """Has a choice for each field in which both records have a value and the values differ."""

    def __init__(self, data: Any, source: Model, target: Model) -> None:
        super().__init__(data)
        for name in MERGED_FIELDS[type(source)]:
            source_value, target_value = getattr(source, name), getattr(target, name)
            if source_value and target_value and source_value != target_value:
                self.fields[name] = forms.ChoiceField(
                    label=type(source)._meta.get_field(name).verbose_name,  # type: ignore[union-attr]
                    choices=[("target", str(target_value)), ("source", str(source_value))],
                    initial="target",
                    widget=forms.RadioSelect,
                )

    def get_source_fields(self) -> list[str]:
        return [name for name, choice in self.cleaned_data.items() if choice == "source"]
