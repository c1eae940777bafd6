"""The fields and the base class of the forms that edit a rule."""

from typing import Any

from django import forms

from grading.calculation.rule_file import SHARE_DECIMALS


class PlainNumberField(forms.FloatField):
    """A number from 0 to 100 that is shown without a trailing ".0"."""

    unit = 1

    def __init__(self, label: Any, *, max_value: float = 100, **options: Any) -> None:
        super().__init__(label=label, min_value=0, max_value=max_value, **options)

    def prepare_value(self, value: Any) -> Any:
        return f"{value * self.unit:.12g}" if isinstance(value, int | float) else value

    def clean(self, value: Any) -> float | None:
        number = super().clean(value)
        return None if number is None else round(number / self.unit, SHARE_DECIMALS)


class PercentField(PlainNumberField):
    """Cleans the percentage 5 to the share 0.05."""

    unit = 100


class TableRowForm(forms.Form):
    """One row of a table. Clearing the first cell removes a row, so no cell is required."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.style_fields()

    def style_fields(self) -> None:
        for field in self.fields.values():
            is_checkbox = isinstance(field, forms.BooleanField)
            # The style sheet tells an empty input by its placeholder.
            field.widget.attrs |= (
                {"class": "form-check-input"}
                if is_checkbox
                else {"class": "form-control", "placeholder": " "}
            )

    def has_changed(self) -> bool:
        return True  # a formset skips the cleaning of a spare row that is unchanged

    @property
    def is_filled(self) -> bool:
        return bool(self.cleaned_data.get(next(iter(self.fields))))

    def clean(self) -> None:
        first_name = next(iter(self.fields))
        is_spare = not self.initial.get(first_name)
        if is_spare and not self.is_filled and not self.errors and any(self.cleaned_data.values()):
            self.add_error(first_name, self.fields[first_name].error_messages["required"])


def build_table(
    row_form: type[TableRowForm],
    data: Any,
    prefix: str,
    rows: list[dict[str, Any]],
    spare_count: int,
    **form_options: Any,
) -> Any:
    """Return a formset of `rows` followed by `spare_count` blank rows."""
    formset_class = forms.formset_factory(row_form, extra=spare_count)
    return formset_class(data, prefix=prefix, initial=rows, form_kwargs=form_options)
