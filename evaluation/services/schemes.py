"""Finding, creating and revising schemes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isclose

from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from core.campus.models import AuditEvent, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_, TranslatableText
from evaluation import permissions
from evaluation.calculation import builtin_schemes, tree
from evaluation.calculation.tree import IndicatorNode
from evaluation.models import Round, Scheme, SchemeAssignment, SchemeVersion
from evaluation.parsers.schemes import Indicator
from evaluation.services import rounds


def install_builtin_schemes(**kwargs: object) -> None:
    """Create the missing built-in schemes, unless this app has unapplied migrations."""
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes("evaluation")):
        return
    for name, root in builtin_schemes.SCHEMES.items():
        if not Scheme.objects.filter(builtin=name).exists():
            create_scheme(root, builtin=name)


def get_builtin_scheme(name: str = builtin_schemes.DEFAULT_SCHEME) -> Scheme:
    return Scheme.objects.get(builtin=name)


def get_total_scheme() -> Scheme:
    """Return the scheme whose only indicator is a total, creating it on first use."""
    scheme = Scheme.objects.filter(builtin="total").first()
    return scheme or create_scheme(builtin_schemes.TOTAL_SCHEME, builtin="total")


@transaction.atomic
def create_scheme(root: IndicatorNode, *, builtin: str = "") -> Scheme:
    scheme = Scheme.objects.create(builtin=builtin)
    scheme.versions.create(number=1, stored_tree=root.to_json())
    return scheme


def find_version(indicators: Sequence[Indicator]) -> SchemeVersion | None:
    """Return the newest version that has exactly `indicators`."""
    normalized = tree.build_tree(indicators).indicators
    for version in SchemeVersion.objects.order_by("-pk"):
        if have_same_indicators(version.tree.indicators, normalized):
            return version
    return None


def get_or_create_version(indicators: Sequence[Indicator], name: str) -> SchemeVersion:

    root = replace(tree.build_tree(indicators), name=name)
    return find_version(indicators) or create_scheme(root).latest


@transaction.atomic
def copy_scheme(version: SchemeVersion, name: str, user: User) -> Scheme:
    permissions.check_office(user)
    action = N_("Copied the scheme “%(scheme)s” as “%(name)s”.")
    AuditEvent.record(user, action, scheme=version.tree.describe_name(), name=name)
    return create_scheme(replace(version.tree, name=name, english=""))


def can_delete(scheme: Scheme) -> bool:
    return not scheme.builtin and not any(map(is_used, scheme.versions.all()))


@transaction.atomic
def delete_scheme(scheme: Scheme, user: User) -> None:
    permissions.check_office(user)
    root = lock_scheme(scheme)
    if not can_delete(scheme):
        raise ActionNotAllowedError(
            _("A scheme that is built in or has been used cannot be deleted.")
        )
    AuditEvent.record(user, N_("Deleted the scheme “%(scheme)s”."), scheme=root.name)
    scheme.delete()


def lock_scheme(scheme: Scheme) -> IndicatorNode:
    """Lock `scheme` until the transaction ends, and return the tree of its latest version."""
    if not Scheme.objects.select_for_update().filter(pk=scheme.pk).first():
        raise ActionNotAllowedError(_("This scheme has been deleted."))
    scheme.latest = scheme.versions.latest("number")
    return scheme.latest.tree


def get_unchanged_node(root: IndicatorNode, key: str, expected_fingerprint: str) -> IndicatorNode:
    """Return the node `key`. Raise if it was deleted or its subtree changed since page load."""
    node = root.nodes.get(key)
    if node is None or node.fingerprint != expected_fingerprint:
        raise ActionNotAllowedError(
            _(
                "Someone changed this group after you opened the page, so nothing was saved. "
                "Look at it as it is now, then make your change again."
            )
        )
    return node


@transaction.atomic
def revise_scheme(scheme: Scheme, root: IndicatorNode) -> SchemeVersion:
    """Store `root` in the latest version, or in a new version if that one is in use."""
    if lock_scheme(scheme) == root:
        return scheme.latest
    version = scheme.latest
    if is_used(version):
        version = SchemeVersion(scheme=scheme, number=version.number + 1)
    version.stored_tree, version.tree = root.to_json(), root
    version.save()
    scheme.latest = version
    # Lock before checking: a concurrent transaction may add ratings or publish the round.
    for round_ in Round.objects.filter(pk__in=_get_unpublished_assignments(scheme).values("round")):
        rounds.lock_round(round_)
    for assignment in get_following_assignments(version):
        rounds.switch_version(assignment, version)
    return version


def get_following_assignments(version: SchemeVersion) -> list[SchemeAssignment]:
    """Return the assignments in never-published rounds whose ratings fit `version`."""
    return [
        assignment
        for assignment in _get_unpublished_assignments(version.scheme)
        if rounds.can_switch_version(assignment, version)
    ]


def describe_revision(version: SchemeVersion) -> Iterator[TranslatableText]:
    """Yield messages that say which rounds use `version` and which keep an older one."""
    yield TranslatableText(
        N_("The scheme is now at version %(number)s."), {"number": version.number}
    )
    assignments = SchemeAssignment.objects.filter(version__scheme=version.scheme_id)
    outdated = assignments.exclude(version=version)
    assignments_by_message = {
        N_("These rounds use it: %(rounds)s."): assignments.filter(version=version),
        N_(
            "These rounds keep their version, because they hold ratings of other indicators: "
            "%(rounds)s."
        ): outdated.filter(round__has_been_published=False),
    }
    for text, affected in assignments_by_message.items():
        if names := sorted(set(affected.values_list("round__term__code", "round__name"))):
            yield TranslatableText(
                text, {"rounds": tuple(" ".join(name).strip() for name in names)}
            )
    if outdated.filter(round__has_been_published=True).exists():
        yield TranslatableText(N_("Published rounds keep their version."))


def _get_unpublished_assignments(scheme: Scheme) -> QuerySet[SchemeAssignment]:
    assignments = SchemeAssignment.objects.filter(
        version__scheme=scheme, round__has_been_published=False
    )
    return assignments.select_related("round__term", "version")


def is_used(version: SchemeVersion) -> bool:
    """Return whether a row of any model refers to `version`."""
    accessors = [relation.get_accessor_name() for relation in SchemeVersion._meta.related_objects]
    return any(getattr(version, str(accessor)).exists() for accessor in accessors)


def have_same_indicators(first: Sequence[Indicator], second: Sequence[Indicator]) -> bool:
    return len(first) == len(second) and all(
        (left.path, left.full_marks) == (right.path, right.full_marks)
        and isclose(left.weight, right.weight)
        for left, right in zip(first, second, strict=True)
    )
