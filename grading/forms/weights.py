"""The tables of a rule's sources, course types and classes that are not counted."""

from collections.abc import Iterator, Sequence
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.spreadsheets import cells
from evaluation.calculation import sources
from evaluation.calculation.sources import MAX_SOURCE_LENGTH, STUDENT
from evaluation.models import Round
from evaluation.models.labels import get_source_label
from grading.calculation.rule import Rule
from grading.forms.fields import PercentField, TableRowForm, build_table
from grading.queries.scoring_input import has_class

SPARE_ROWS = 2
TABLE_PREFIXES = ("sources", "types", "classes")
MAX_TRIM_PERCENT = 49.99


class SourceNameField(forms.CharField):
    def __init__(self, label: Any) -> None:
        widget = forms.TextInput({"list": "source-names"})
        super().__init__(label=label, max_length=MAX_SOURCE_LENGTH, required=False, widget=widget)

    def clean(self, value: Any) -> str:
        return sources.normalize_source(super().clean(value))


class LabelField(forms.CharField):
    """Cleans a name as the file parsers do, so that it matches the stored one."""

    def __init__(self, label: Any, **options: Any) -> None:
        super().__init__(label=label, max_length=200, required=False, **options)

    def clean(self, value: Any) -> str:
        return cells.parse_label(super().clean(value))


class SourceRowForm(TableRowForm):
    name = SourceNameField(_("Rated by"))
    weight = PercentField(_("Weight (%)"), required=False)
    trim = PercentField(_("Dropped at each end (%)"), max_value=MAX_TRIM_PERCENT, required=False)
    if_missing = SourceNameField(_("If missing, its weight goes to"))


class CourseTypeRowForm(TableRowForm):
    """It has a field `weight_N` for row N of the table of sources."""

    name = LabelField(_("Course type"), widget=forms.TextInput({"list": "course-types"}))
    is_uncounted = forms.BooleanField(label=_("Not counted"), required=False)

    def __init__(self, *, source_labels: Sequence[str], **options: Any) -> None:
        super().__init__(**options)
        for index, label in enumerate(source_labels):
            self.fields[f"weight_{index}"] = PercentField(label, required=False)
        self.style_fields()


class UncountedClassForm(TableRowForm):
    course = forms.CharField(label=_("Course code"), max_length=200, required=False)
    class_name = LabelField(_("Teaching class"))


class WeightsEditor:
    """The three tables. The first row of `sources` is always the students'."""

    def __init__(self, data: Any, round_: Round, rule: Rule) -> None:
        self._round, self._adopted_classes = round_, round_.round_rule.rule.uncounted_classes
        names = sources.sort_sources([STUDENT, *rule.sources, *rule.source_trims, *rule.if_missing])
        source_rows = [
            {
                "name": get_source_label(source),
                "weight": rule.source_weights.get(source, 0),
                "trim": rule.trim if source == STUDENT else rule.source_trims.get(source),
                "if_missing": get_source_label(rule.if_missing.get(source, "")),
            }
            for source in names
        ]
        self.sources = build_table(SourceRowForm, data, "sources", source_rows, SPARE_ROWS)
        for row in self.sources.forms[:1]:
            row.fields["name"].disabled = True
        type_rows = [
            {"name": name, "is_uncounted": name in rule.uncounted_types}
            | {
                f"weight_{index}": rule.type_weights.get(name, {}).get(source)
                for index, source in enumerate(names)
            }
            for name in rule.course_types
        ]
        source_labels = [
            row["name"].value() or gettext("Source %(number)s") % {"number": number}
            for number, row in enumerate(self.sources, 1)
        ]
        self.types = build_table(
            CourseTypeRowForm, data, "types", type_rows, SPARE_ROWS, source_labels=source_labels
        )
        class_rows = [
            {"course": course, "class_name": name} for course, name in rule.uncounted_classes
        ]
        self.classes = build_table(UncountedClassForm, data, "classes", class_rows, SPARE_ROWS)

    def is_valid(self) -> bool:
        if not all([self.sources.is_valid(), self.types.is_valid(), self.classes.is_valid()]):
            return False
        errors = list(self._find_errors())
        for row, field_name, text in errors:
            row.add_error(field_name, text)
        return not errors

    def build_settings(self) -> dict[str, Any]:
        """Return the values of the fields of `Rule` that the tables edit."""
        source_rows, type_rows = _get_filled_values(self.sources), _get_filled_values(self.types)

        def collect_column(column: str) -> dict[str, Any]:
            return {row["name"]: row[column] for row in source_rows.values() if row[column]}

        trims = collect_column("trim")
        type_weights = {
            row["name"]: {
                source["name"]: weight
                for index, source in source_rows.items()
                if (weight := row[f"weight_{index}"])
            }
            for row in type_rows.values()
            if not row["is_uncounted"]
        }
        classes = _get_filled_values(self.classes).values()
        return {
            "trim": trims.pop(STUDENT, 0),
            "source_trims": trims,
            "source_weights": collect_column("weight"),
            "if_missing": collect_column("if_missing"),
            "type_weights": {name: weights for name, weights in type_weights.items() if weights},
            "uncounted_types": tuple(
                sorted(row["name"] for row in type_rows.values() if row["is_uncounted"])
            ),
            "uncounted_classes": tuple(sorted({(r["course"], r["class_name"]) for r in classes})),
        }

    def add_error(self, path: tuple[str | int, ...], text: str) -> None:
        """Show `text` at the setting that has the key `path` in a rule file."""
        match path:
            case ("sources", source, str(field_name)):
                _find_row(self.sources, source).add_error(field_name, text)
            case ("course_types", name, _):
                _find_row(self.types, name).add_error("weight_0", text)
            case _:
                self.sources.non_form_errors().append(text)

    def _find_errors(self) -> Iterator[tuple[TableRowForm, str, Any]]:
        for table in (self.sources, self.types):
            for index, values in _get_filled_values(table).items():
                if _find_row(table, values["name"]) is not table[index]:
                    yield table[index], "name", _("This name is already in use.")
        source_rows = _get_filled_values(self.sources)
        names = {values["name"] for values in source_rows.values()}
        for index, values in source_rows.items():
            if values["if_missing"] not in {"", *names}:
                yield self.sources[index], "if_missing", _("Name another of the rule's sources.")
        for index, values in _get_filled_values(self.classes).items():
            key = values["course"], values["class_name"]
            if key not in self._adopted_classes and not has_class(self._round, *key):
                text = _("Neither this round's ratings nor the term's roster has this class.")
                yield self.classes[index], "course", text


def _get_filled_values(table: Any) -> dict[int, dict[str, Any]]:
    return {index: row.cleaned_data for index, row in enumerate(table) if row.is_filled}


def _find_row(table: Any, name: object) -> TableRowForm:
    rows: list[TableRowForm] = [row for row in table if row.cleaned_data.get("name") == name]
    return rows[0]
