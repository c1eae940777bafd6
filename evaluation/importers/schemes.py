"""Importing a scheme file, and the base class of the importers that revise a scheme."""

from collections.abc import Mapping
from dataclasses import replace
from math import isclose
from pathlib import PurePath
from typing import Any

from django import forms
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from core.campus.models import Role
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets import Book, ParseOptions
from core.uploads.importers import (
    Importer,
    ImportResult,
    ParsedFile,
    TemplateTable,
    UploadOptionsForm,
    register_importer,
)
from core.uploads.models import Upload
from evaluation import exporters
from evaluation.calculation import tree
from evaluation.calculation.tree import IndicatorNode
from evaluation.forms.schemes import MAX_NAME_LENGTH
from evaluation.models import Scheme, SchemeVersion
from evaluation.parsers import schemes as parsers
from evaluation.services import scheme_editing, schemes

MAX_INDICATORS = 1000


def build_input_error(text: str) -> InputError:
    return InputError([Problem(TranslatableText(text))])


class SchemeRevisionImporter[C: ParsedFile](Importer[C]):
    def lock_target_scheme(self, pk: int) -> Scheme:
        """Return the scheme `pk`, locked until the transaction ends."""
        if not (scheme := Scheme.objects.select_for_update().filter(pk=pk).first()):
            raise build_input_error(N_("This scheme has been deleted."))
        return scheme

    def replace_node(self, scheme: Scheme, node: IndicatorNode, result: ImportResult) -> None:
        """Revise `scheme` with `node` in place of the one with its key, and record the old one."""
        root = scheme.latest.tree
        old = root.nodes[node.key].to_json()
        result.record_change("node", old)
        result.undo_data = {"scheme": scheme.pk, "node": old, "fingerprint": node.fingerprint}
        result.changes += schemes.describe_revision(
            schemes.revise_scheme(scheme, root.replace_node(node))
        )

    def undo_import(self, upload: Upload) -> None:
        scheme = self.lock_target_scheme(upload.undo_data["scheme"])
        root, old = scheme.latest.tree, IndicatorNode.from_json(upload.undo_data["node"])
        current = root.nodes.get(old.key)
        if current is None or current.fingerprint != upload.undo_data["fingerprint"]:
            raise build_input_error(
                N_("This has been changed again since the upload, so it stays.")
            )
        schemes.revise_scheme(scheme, root.replace_node(replace(old, weight=current.weight)))

    def get_result_url(self, upload: Upload) -> str:
        scheme = Scheme.objects.filter(pk=upload.undo_data.get("scheme", 0)).first()
        return scheme.get_absolute_url() if scheme else reverse("evaluation:schemes")


class SchemeTargetForm(UploadOptionsForm):
    def configure_fields(self) -> None:
        choices = [
            (version.scheme_id, version.name) for version in SchemeVersion.objects.filter_latest()
        ]
        self.fields["scheme"] = forms.TypedChoiceField(
            label=_("Import into"),
            help_text=_(
                "In an existing scheme, indicators with the same names keep their ratings."
            ),
            choices=[("", _("A new scheme")), *choices],
            coerce=int,
            required=False,
        )
        self.fields["name"] = forms.CharField(
            label=_("A new scheme's name"),
            help_text=_("The file's name, unless you give another."),
            max_length=MAX_NAME_LENGTH,
            required=False,
        )


@register_importer
class SchemeImporter(SchemeRevisionImporter[parsers.ParsedScheme]):
    name = "scheme"
    title = _("Indicator scheme")
    description = _(
        "A row for each rated indicator, with its groups, its global weight and, if it has its "
        "own, its full marks."
    )
    roles = (Role.OFFICE,)
    target_form = SchemeTargetForm

    def build_template(self, options: Mapping[str, Any]) -> TemplateTable:
        scheme = Scheme.objects.filter(pk=options.get("scheme") or 0).first()
        return (
            exporters.build_scheme_table(scheme.latest.tree) if scheme else parsers.build_template()
        )

    def parse_file(self, book: Book, choices: ParseOptions, upload: Upload) -> parsers.ParsedScheme:
        return parsers.read_scheme(book, choices)

    def store_contents(self, contents: parsers.ParsedScheme, upload: Upload) -> ImportResult:
        if len(contents.indicators) > MAX_INDICATORS:
            text = N_("A scheme may have at most %(limit)s rated indicators.")
            raise InputError([Problem(TranslatableText(text, {"limit": f"{MAX_INDICATORS:,}"}))])
        root = tree.build_tree(contents.indicators)
        if pk := upload.options.get("scheme"):
            return self._revise_scheme(self.lock_target_scheme(pk), root)
        name = upload.options.get("name") or PurePath(upload.file_name).stem
        result = ImportResult(subject=name)
        if not any(
            version.tree.name == name
            and schemes.have_same_indicators(version.tree.indicators, root.indicators)
            for version in SchemeVersion.objects.filter_latest()
        ):
            root = replace(root, name=name)
            result.undo_data = {
                "scheme": schemes.create_scheme(root).pk,
                "fingerprint": root.fingerprint,
            }
            text = N_("A new scheme, “%(name)s”. Indicators rated: %(count)s.")
            result.changes.append(TranslatableText(text, {"name": name, "count": len(root.leaves)}))
        return result

    def _revise_scheme(self, scheme: Scheme, imported: IndicatorNode) -> ImportResult:
        old = scheme.latest.tree
        root, result = _merge_trees(imported, old), ImportResult(subject=old.name)
        if root != old:
            old_keys, new_keys = ({leaf.key for leaf in node.leaves} for node in (old, root))
            text = N_("Indicators kept: %(kept)s. Added: %(added)s. Deleted: %(deleted)s.")
            counts = {
                "kept": len(old_keys & new_keys),
                "added": len(new_keys - old_keys),
                "deleted": len(old_keys - new_keys),
            }
            result.changes.append(TranslatableText(text, counts))
            self.replace_node(scheme, root, result)
        return result

    def undo_import(self, upload: Upload) -> None:
        if "node" in upload.undo_data:
            super().undo_import(upload)
            return
        for scheme in Scheme.objects.select_for_update().filter(pk=upload.undo_data["scheme"]):
            is_unchanged = scheme.latest.tree.fingerprint == upload.undo_data["fingerprint"]
            if not (is_unchanged and schemes.can_delete(scheme)) or scheme.matrices.exists():
                raise build_input_error(
                    N_("This scheme has been used or edited since, so it stays.")
                )
            scheme.delete()


def _merge_trees(imported: IndicatorNode, old: IndicatorNode) -> IndicatorNode:
    """Return `imported` with the keys and any unchanged weights of same-named nodes of `old`."""
    old_children = {child.name: child for child in old.children}
    children = []
    for child in imported.children:
        old_child = old_children.get(child.name) or scheme_editing.create_indicator(child.name)
        children.append(replace(_merge_trees(child, old_child), weight=child.weight))
    node = replace(old, full_marks=imported.full_marks)
    old_weights = {child.key: child.weight for child in old.children}
    if len(old_weights) == len(children) and all(
        isclose(child.weight, old_weights.get(child.key, -1)) for child in children
    ):
        return replace(
            node,
            children=tuple(replace(child, weight=old_weights[child.key]) for child in children),
        )
    return replace(node, children=tuple(children), basis=None)
