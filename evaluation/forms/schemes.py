"""Forms for editing a scheme's tree and for requesting experts' matrices."""

from dataclasses import replace
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.campus.models import Role
from core.spreadsheets import cells
from core.spreadsheets.non_data_rows import is_total
from core.spreadsheets.normalization import normalize_name
from evaluation.calculation.ahp_weights import get_matrix_groups
from evaluation.calculation.tree import IndicatorNode
from evaluation.forms.staff_picker import StaffPickerField
from evaluation.models.labels import format_node_path, get_node_name
from evaluation.parsers.schemes import MAX_LEVELS
from evaluation.services import scheme_editing
from evaluation.services.scheme_editing import ChildIndicator

MAX_NAME_LENGTH = 200
_BLANK_ROWS = 3
_MAX_NEW_INDICATORS = 100
_MAX_VALUE = 1000  # the parsers read "1,234" as a decimal, which is safe only up to this value


def encode_group_key(key: str) -> str:
    """Return `key` as a choice value. The prefix keeps the root's empty key from meaning none."""
    return f":{key}"


class SchemeNameForm(forms.Form):
    name = forms.CharField(label=_("Scheme's name"), max_length=MAX_NAME_LENGTH)


class NewSchemeForm(SchemeNameForm):
    indicators = forms.CharField(
        label=_("First-level indicators"),
        help_text=_("One on each line. They start with equal weights."),
        widget=forms.Textarea(attrs={"rows": 6}),
        max_length=_MAX_NEW_INDICATORS * MAX_NAME_LENGTH,
    )

    def clean_indicators(self) -> list[str]:
        lines = self.cleaned_data["indicators"].splitlines()
        names = [name for line in lines if (name := " ".join(line.split()))]
        if len(names) > _MAX_NEW_INDICATORS or max(map(len, names)) > MAX_NAME_LENGTH:
            text = gettext("Enter at most %(count)s lines of at most %(length)s characters.")
            raise forms.ValidationError(
                text % {"count": _MAX_NEW_INDICATORS, "length": MAX_NAME_LENGTH}
            )
        for name in names:
            _validate_indicator_name(name)
        return names


def _validate_indicator_name(name: str) -> None:
    if not normalize_name(name) or cells.is_blank(name) or is_total(name):
        raise forms.ValidationError(
            gettext("A spreadsheet would take this for a blank or a total. Choose another name.")
        )


class GroupMemberForm(forms.Form):
    name = forms.CharField(label=_("Indicator"), max_length=MAX_NAME_LENGTH)
    weight = forms.FloatField(label=_("Weight"), min_value=0, max_value=_MAX_VALUE, required=False)
    full_marks = forms.FloatField(
        label=_("Full marks"), min_value=1, max_value=_MAX_VALUE, required=False
    )
    position = forms.IntegerField(label=_("Position"), required=False)
    move_to = forms.ChoiceField(label=_("Move into"), required=False)
    delete = forms.BooleanField(label=_("Delete"), required=False)

    def __init__(self, data: Any, root: IndicatorNode, group: IndicatorNode, position: int) -> None:
        self.node = group.children[position] if position < len(group.children) else None
        super().__init__(
            data, prefix=str(position), empty_permitted=not self.node, use_required_attribute=False
        )
        self.initial["position"] = position + 1
        if self.node is None:
            del self.fields["move_to"], self.fields["delete"]
            return
        self.initial["name"] = get_node_name(self.node)
        self.initial["weight"] = _drop_zero_fraction(float(f"{100 * self.node.weight:.4g}"))
        self.initial["full_marks"] = self.node.full_marks and _drop_zero_fraction(
            self.node.full_marks
        )
        excluded_keys = {group.key, *self.node.nodes}
        choices = [
            (encode_group_key(key), format_node_path(root, key))
            for key, path in root.paths.items()
            if key not in excluded_keys and len(path) + 1 + self.node.depth <= MAX_LEVELS
        ]
        self.fields["move_to"] = forms.ChoiceField(
            label=_("Move into"), choices=[("", "—"), *choices], required=False
        )
        if self.node.children:
            del self.fields["full_marks"]

    def clean_name(self) -> str:
        name = " ".join(self.cleaned_data["name"].split())
        if name != self.initial.get("name"):
            _validate_indicator_name(name)
        return name

    def build_member(self) -> ChildIndicator:
        data = self.cleaned_data
        node = self.node or scheme_editing.create_indicator(data["name"])
        node = replace(node, full_marks=data.get("full_marks"))
        if "name" in self.changed_data:
            node = replace(node, name=data["name"], english="")
        weight = None if data["weight"] is None else data["weight"] / 100
        if self.node and "weight" not in self.changed_data:
            weight = self.node.weight  # the form showed it rounded
        move_to = data.get("move_to")
        return ChildIndicator(node, weight, move_to[1:] if move_to else None)

    def get_sort_key(self) -> tuple[int, int]:
        """Sort by new position. On a tie, a member that moved up precedes one that did not move."""
        old_position = self.initial["position"]
        new_position = (
            old_position if self.cleaned_data["position"] is None else self.cleaned_data["position"]
        )
        return new_position, new_position - old_position


def _drop_zero_fraction(number: float) -> float:
    """Return a whole `number` as an int, so that 30.0 is rendered as 30."""
    return number if number % 1 else int(number)


def build_member_forms(
    data: Any, root: IndicatorNode, group: IndicatorNode
) -> list[GroupMemberForm]:
    return [
        GroupMemberForm(data, root, group, index)
        for index in range(len(group.children) + _BLANK_ROWS)
    ]


def collect_members(valid_forms: list[GroupMemberForm]) -> list[ChildIndicator]:
    remaining = [
        form for form in valid_forms if form.cleaned_data and not form.cleaned_data.get("delete")
    ]
    return [form.build_member() for form in sorted(remaining, key=GroupMemberForm.get_sort_key)]


class MatrixRequestForm(forms.Form):
    def __init__(self, data: Any, root: IndicatorNode) -> None:
        super().__init__(data)
        groups = {
            encode_group_key(key): format_node_path(root, key) for key in get_matrix_groups(root)
        }
        self.fields["experts"] = StaffPickerField(_("Whom to ask"), Role.EXPERT)
        self.fields["groups"] = forms.MultipleChoiceField(
            label=_("A matrix for each of these groups"),
            choices=groups,
            initial=list(groups),
            widget=forms.CheckboxSelectMultiple,
        )

    def clean_groups(self) -> list[str]:
        return [choice[1:] for choice in self.cleaned_data["groups"]]
