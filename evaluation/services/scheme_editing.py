"""Changing a scheme one group at a time: its indicators, or their weights."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from django.db import transaction
from django.utils.translation import gettext as _

from core.campus.models import AuditEvent, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_
from core.spreadsheets.normalization import normalize_name
from core.ui.templatetags import render_message
from evaluation import permissions
from evaluation.calculation import ahp_weights
from evaluation.calculation.ahp_weights import WeightDerivation
from evaluation.calculation.tree import ROOT_KEY, IndicatorNode, normalize_weights
from evaluation.models import Scheme, SchemeVersion
from evaluation.parsers.schemes import MAX_LEVELS
from evaluation.services import schemes


@dataclass(frozen=True)
class ChildIndicator:
    """A child of the edited group. If `weight` is None, it gets the mean of the other weights."""

    node: IndicatorNode
    weight: float | None
    move_to: str | None = None
    """The key of another group into which the node moves."""


def create_indicator(name: str, full_marks: float | None = None) -> IndicatorNode:
    # The key is random, so that the node never inherits a deleted indicator's ratings.
    return IndicatorNode(secrets.token_hex(6), name, full_marks=full_marks)


@transaction.atomic
def create_flat_scheme(name: str, indicator_names: Sequence[str], user: User) -> Scheme:
    """Create a scheme with one level of equally weighted indicators."""
    permissions.check_office(user)
    children = normalize_weights(list(map(create_indicator, indicator_names)))
    root = IndicatorNode(ROOT_KEY, name, children=children)
    _validate_tree(root, [ROOT_KEY])
    AuditEvent.record(user, N_("Created the scheme “%(scheme)s”."), scheme=name)
    return schemes.create_scheme(root)


@transaction.atomic
def edit_group(
    scheme: Scheme,
    key: str,
    expected_fingerprint: str,
    members: Sequence[ChildIndicator],
    user: User,
) -> SchemeVersion:
    """Replace the children of the group `key`, unless it changed since page load."""
    permissions.check_office(user)
    root = schemes.lock_scheme(scheme)
    group = schemes.get_unchanged_node(root, key, expected_fingerprint)
    remaining = [member for member in members if member.move_to is None]
    root = root.replace_node(_replace_members(group, remaining))
    for member in members:
        if member.move_to is not None:
            root = _move_node(root, member.node, member.move_to)
    _validate_tree(
        root, [key, *(member.move_to for member in members if member.move_to is not None)]
    )
    action = N_("Edited “%(group)s” in the scheme “%(scheme)s”.")
    AuditEvent.record(user, action, group=group.describe_name(), scheme=root.describe_name())
    return schemes.revise_scheme(scheme, root)


@transaction.atomic
def rename_scheme(scheme: Scheme, name: str, user: User) -> SchemeVersion:
    permissions.check_office(user)
    root = schemes.lock_scheme(scheme)
    action = N_("Renamed the scheme “%(scheme)s” to “%(name)s”.")
    AuditEvent.record(user, action, scheme=root.describe_name(), name=name)
    return schemes.revise_scheme(scheme, replace(root, name=name, english=""))


@transaction.atomic
def adopt_weights(
    scheme: Scheme, key: str, expected_fingerprint: str, derivation: WeightDerivation, user: User
) -> SchemeVersion:
    permissions.check_office(user)
    root = schemes.lock_scheme(scheme)
    group = schemes.get_unchanged_node(root, key, expected_fingerprint)
    return schemes.revise_scheme(scheme, apply_derived_weights(root, group, derivation, user))


def apply_derived_weights(
    root: IndicatorNode,
    group: IndicatorNode,
    derivation: WeightDerivation,
    user: User | None,
    expert_count: int = 0,
) -> IndicatorNode:
    """Return `root` with the derived weights in `group`. Raise if the matrix is inconsistent."""
    if not derivation.priorities.consistent:
        raise ActionNotAllowedError(render_message(derivation.inconsistency_message))
    action = N_("Adopted weights for “%(group)s” in the scheme “%(scheme)s”.")
    AuditEvent.record(user, action, group=group.describe_name(), scheme=root.describe_name())
    return root.replace_node(ahp_weights.apply_weights(group, derivation, expert_count))


def _replace_members(group: IndicatorNode, members: Sequence[ChildIndicator]) -> IndicatorNode:
    weights = {member.node.key: member.weight for member in members}
    if weights == {child.key: child.weight for child in group.children}:
        return replace(group, children=tuple(member.node for member in members))
    entered_weights = [weight for weight in weights.values() if weight is not None]
    if entered_weights and not any(entered_weights):
        raise ActionNotAllowedError(_("At least one weight must be above 0."))
    mean_weight = fmean(entered_weights or [1])
    children = [
        replace(member.node, weight=mean_weight if member.weight is None else member.weight)
        for member in members
    ]
    return replace(group, children=normalize_weights(children), basis=None, full_marks=None)


def _move_node(root: IndicatorNode, node: IndicatorNode, key: str) -> IndicatorNode:
    if (group := root.nodes.get(key)) is None:
        raise ActionNotAllowedError(
            _("“%(name)s” cannot go into a group that is itself deleted or moved.")
            % {"name": node.name}
        )
    members = [
        *(ChildIndicator(child, child.weight) for child in group.children),
        ChildIndicator(node, None),
    ]
    return root.replace_node(_replace_members(group, members))


def _validate_tree(root: IndicatorNode, changed_keys: Sequence[str]) -> None:
    if not root.children:
        raise ActionNotAllowedError(_("A scheme needs at least one indicator."))
    if root.depth > MAX_LEVELS:
        raise ActionNotAllowedError(_("A scheme has at most four levels."))
    # Files name an indicator by its path, in which a repeated name stands for a merged cell.
    for group in (node for key in changed_keys for node in root.nodes[key].nodes.values()):
        names = set() if group is root else {normalize_name(group.name)}
        for child in group.children:
            if normalize_name(child.name) in names:
                text = _("“%(name)s” must differ from its group and from the others in it.")
                raise ActionNotAllowedError(text % {"name": child.name})
            names.add(normalize_name(child.name))
