"""Requesting judgment matrices from experts, saving them, and adopting their combined weights."""

from collections.abc import Iterable, Sequence

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from core.campus.models import AuditEvent, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_, join_list
from core.outbox.services.staff import NotifyResult
from evaluation import emails, permissions
from evaluation.calculation import ahp_weights
from evaluation.calculation.ahp_weights import AhpMethod
from evaluation.calculation.tree import IndicatorNode
from evaluation.models import ExpertMatrix, Scheme, SchemeVersion
from evaluation.queries.experts import fingerprint_consultations, get_consultations
from evaluation.services import scheme_editing, schemes
from numerics.arrays import Floats


@transaction.atomic
def request_matrices(
    scheme: Scheme, experts: Sequence[User], group_keys: Iterable[str], user: User
) -> NotifyResult:
    """Request a matrix per expert and group, keeping existing ones, and return who was mailed."""
    permissions.check_office(user)
    root = schemes.lock_scheme(scheme)
    matrices = (
        ExpertMatrix(scheme=scheme, group=key, expert=expert)
        for key in group_keys
        for expert in experts
    )
    ExpertMatrix.objects.bulk_create(matrices, ignore_conflicts=True)
    action = N_("Asked %(experts)s to weigh the scheme “%(scheme)s”.")
    AuditEvent.record(
        user, action, experts=join_list(map(str, experts), _), scheme=root.describe_name()
    )
    return emails.send_matrix_requests(scheme, experts)


@transaction.atomic
def withdraw_matrix(expert_matrix: ExpertMatrix, user: User) -> None:
    permissions.check_office(user)
    root = schemes.lock_scheme(expert_matrix.scheme)
    if ExpertMatrix.objects.filter(pk=expert_matrix.pk).delete()[0]:
        action = N_("Withdrew a matrix of %(expert)s from the scheme “%(scheme)s”.")
        AuditEvent.record(
            user, action, expert=str(expert_matrix.expert), scheme=root.describe_name()
        )


@transaction.atomic
def save_judgments(expert_matrix: ExpertMatrix, group: IndicatorNode, matrix: Floats) -> None:
    """Store `matrix`, whose rows are the children of `group`, even if it is incomplete."""
    permissions.check_can_judge(expert_matrix.expert)
    root = schemes.lock_scheme(expert_matrix.scheme)
    expert_matrix.judgments = ahp_weights.to_judgments(group, matrix)
    expert_matrix.answered = timezone.now()
    stored = ExpertMatrix.objects.filter(pk=expert_matrix.pk)
    if not stored.update(judgments=expert_matrix.judgments, answered=expert_matrix.answered):
        raise ActionNotAllowedError(_("The office has withdrawn this request."))
    action = N_("Answered the matrix for “%(group)s” in the scheme “%(scheme)s”.")
    AuditEvent.record(
        expert_matrix.expert, action, group=group.describe_name(), scheme=root.describe_name()
    )


@transaction.atomic
def adopt_expert_weights(
    scheme: Scheme,
    group_keys: Sequence[str],
    expected_fingerprint: str,
    user: User,
    method: AhpMethod | None = None,
) -> SchemeVersion:
    """Adopt the groups' combined weights, unless their consultations changed since page load."""
    permissions.check_office(user)
    root = schemes.lock_scheme(scheme)
    consultations = [
        consultation
        for key, consultation in get_consultations(scheme, method).items()
        if key in group_keys
    ]
    if fingerprint_consultations(consultations) != expected_fingerprint:
        raise ActionNotAllowedError(
            _("The answers or the scheme changed after you opened the page. Look again.")
        )
    for consultation in consultations:
        if consultation.combined is None:
            raise ActionNotAllowedError(_("No expert has given a consistent matrix yet."))
        group = root.nodes[consultation.group.key]  # an earlier iteration may have reweighted it
        root = scheme_editing.apply_derived_weights(
            root, group, consultation.combined, user, len(consultation.usable_responses)
        )
    return schemes.revise_scheme(scheme, root)
