"""Uploading a judgment matrix: as a group's weights, or as one expert's answer."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import numpy as np
from django import forms
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.campus.models import Role, User
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets import Book, ParseOptions
from core.spreadsheets.normalization import list_name_variants, normalize_name
from core.uploads.importers import (
    ImportResult,
    TemplateTable,
    UploadOptionsForm,
    build_undo_scope_error,
    register_importer,
)
from core.uploads.models import Upload
from evaluation import permissions
from evaluation.calculation import ahp_weights
from evaluation.calculation.ahp_weights import WeightDerivation
from evaluation.calculation.tree import IndicatorNode
from evaluation.forms.schemes import encode_group_key
from evaluation.importers.schemes import SchemeRevisionImporter, build_input_error
from evaluation.models import ExpertMatrix, Scheme, SchemeVersion
from evaluation.models.labels import format_node_path, get_child_names
from evaluation.parsers import matrices as parsers
from evaluation.queries.experts import get_requested_matrices


class MatrixTargetForm(UploadOptionsForm):
    def configure_fields(self) -> None:
        requested = {
            (response.expert_matrix.scheme_id, response.expert_matrix.group)
            for response in get_requested_matrices(self.user)
        }
        choices = [
            (
                f"{version.scheme_id}{encode_group_key(key)}",
                f"{version.name} › {format_node_path(version.tree, key)}",
            )
            for version in SchemeVersion.objects.filter_latest()
            for key in ahp_weights.get_matrix_groups(version.tree)
            if self.user.is_office or (version.scheme_id, key) in requested
        ]
        self.fields["group"] = forms.ChoiceField(label=_("Group of indicators"), choices=choices)
        if self.user.is_office:
            self.fields["expert"] = forms.ModelChoiceField(
                User.objects.with_role(Role.EXPERT),
                label=_("Whose judgments"),
                empty_label=_("The office's: adopt the weights"),
                required=False,
            )


@register_importer
class MatrixImporter(SchemeRevisionImporter[parsers.ParsedMatrix]):
    name = "matrix"
    title = _("Judgment matrix")
    description = _(
        "The indicators' names in the first row and column, and judgments such as 3 or 1/3. "
        "Cells below the diagonal may stay blank."
    )
    roles = (Role.OFFICE, Role.EXPERT)
    target_form = MatrixTargetForm

    def build_template(self, options: Mapping[str, Any]) -> TemplateTable:
        pk, key = options["group"].split(":", 1)
        return parsers.build_template(
            get_child_names(Scheme.objects.get(pk=pk).latest.tree.nodes[key])
        )

    def parse_file(self, book: Book, choices: ParseOptions, upload: Upload) -> parsers.ParsedMatrix:
        return parsers.read_matrix(book, choices)

    def store_contents(self, contents: parsers.ParsedMatrix, upload: Upload) -> ImportResult:
        pk, key = upload.options["group"].split(":", 1)
        scheme = self.lock_target_scheme(int(pk))
        if not (group := ahp_weights.get_matrix_groups(scheme.latest.tree).get(key)):
            raise build_input_error(N_("This group is no longer in the scheme."))
        order = _match_item_order(contents.items, group)
        names = [contents.items[index] for index in order]
        matrix = contents.matrix[np.ix_(order, order)]
        derivation = ahp_weights.derive_weights(names, matrix, ahp_weights.get_method(group))
        result = ImportResult(subject=group.name)
        if expert_matrix := _get_expert_matrix(upload, scheme, key):
            _store_expert_judgments(expert_matrix, group, derivation, result)
        elif not derivation.priorities.consistent:
            hints = map(derivation.describe_hint, derivation.hints)
            raise InputError(map(Problem, [derivation.inconsistency_message, *hints]))
        elif (adopted := ahp_weights.apply_weights(group, derivation)) != group:
            result.changes.append(_describe_weights(derivation))
            self.replace_node(scheme, adopted, result)
        return result

    def check_undo_permission(self, upload: Upload, user: User) -> None:
        """Allow the office, and an expert whose upload answered their own request."""
        is_own_answer = "matrix" in upload.undo_data and upload.options.get("expert") in {
            None,
            user.pk,
        }
        if not (user.is_office or is_own_answer):
            raise build_undo_scope_error()

    def undo_import(self, upload: Upload) -> None:
        undo_data = upload.undo_data
        if "node" in undo_data:
            super().undo_import(upload)
            return
        for expert_matrix in ExpertMatrix.objects.select_for_update().filter(
            pk=undo_data["matrix"]
        ):
            if expert_matrix.judgments != undo_data["new_judgments"]:
                raise build_input_error(
                    N_("This has been changed again since the upload, so it stays.")
                )
            if undo_data["is_new"]:
                expert_matrix.delete()
                return
            expert_matrix.judgments = undo_data["judgments"]
            expert_matrix.answered = undo_data["answered"] and datetime.fromisoformat(
                undo_data["answered"]
            )
            expert_matrix.save()

    def get_result_url(self, upload: Upload) -> str:
        if "matrix" not in upload.undo_data:
            return super().get_result_url(upload)
        if upload.options.get("expert"):
            return reverse("evaluation:scheme-experts", args=[upload.undo_data["scheme"]])
        return reverse("evaluation:requests")


def _match_item_order(items: list[str], group: IndicatorNode) -> list[int]:
    """Return the index in `items` of each child of `group`."""
    order = [_find_item_index(child, items) for child in group.children]
    if sorted(order) != list(range(len(items))):
        text = N_("The matrix compares %(found)s, but the group holds %(wanted)s.")
        expected = tuple(child.name for child in group.children)
        message = TranslatableText(text, {"found": tuple(items), "wanted": expected})
        remedy = TranslatableText(N_("Choose the right group, or start from its template."))
        raise InputError([Problem(message, remedy)])
    return order


def _find_item_index(node: IndicatorNode, items: list[str]) -> int:
    """Return the index of the only item named as `node`, else of one like "B1 name", else -1."""
    names = {normalize_name(node.name), normalize_name(node.english)} - {""}
    exact = [index for index, item in enumerate(items) if normalize_name(item) in names]
    matches = exact or [
        index for index, item in enumerate(items) if names & set(list_name_variants((item,)))
    ]
    return matches[0] if len(matches) == 1 else -1


def _get_expert_matrix(upload: Upload, scheme: Scheme, key: str) -> ExpertMatrix | None:
    """Return the matrix that the file answers, or None if the file holds the office's weights.

    The office may upload an answer that it never requested. Then the matrix is unsaved.
    """
    if not permissions.has_full_scope(upload.owner):
        if expert_matrix := scheme.matrices.filter(group=key, expert=upload.owner).first():
            return expert_matrix
        raise build_input_error(N_("The office has withdrawn this request."))
    if not (expert := upload.options.get("expert")):
        return None
    lookup = {"scheme": scheme, "group": key, "expert_id": expert}
    return ExpertMatrix.objects.filter(**lookup).first() or ExpertMatrix(**lookup)


def _store_expert_judgments(
    expert_matrix: ExpertMatrix,
    group: IndicatorNode,
    derivation: WeightDerivation,
    result: ImportResult,
) -> None:
    judgments = ahp_weights.to_judgments(group, derivation.matrix)
    if judgments == expert_matrix.judgments:
        return
    result.undo_data = {
        "scheme": expert_matrix.scheme_id,
        "is_new": expert_matrix.pk is None,
        "judgments": expert_matrix.judgments,
        "answered": expert_matrix.answered and expert_matrix.answered.isoformat(),
        "new_judgments": judgments,
    }
    result.record_change("judgments", expert_matrix.judgments)
    text = N_("The judgments of %(expert)s.")
    if expert_matrix.judgments:
        text = N_("The judgments of %(expert)s, in place of their earlier ones.")
    result.changes += [
        TranslatableText(text, {"expert": str(expert_matrix.expert)}),
        _describe_weights(derivation),
    ]
    if not derivation.has_cr:
        text = N_("Too few pairs are judged to check their consistency, so they are not used yet.")
        result.notes.append(TranslatableText(text))
    elif not derivation.priorities.consistent:
        result.notes += [
            derivation.inconsistency_message,
            *map(derivation.describe_hint, derivation.hints),
        ]
    expert_matrix.judgments, expert_matrix.answered = judgments, timezone.now()
    expert_matrix.save()
    result.undo_data["matrix"] = expert_matrix.pk


def _describe_weights(derivation: WeightDerivation) -> TranslatableText:
    weights = tuple(f"{item} {weight:.2%}" for item, weight in derivation.weights)
    return TranslatableText(
        N_("Weights: %(weights)s. CR: %(cr)s."), {"weights": weights, "cr": derivation.cr}
    )
