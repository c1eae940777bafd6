"""Experts' judgment matrices, evaluated against a scheme's latest version."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db import models
from django.utils.translation import gettext_lazy as _

from core.campus.models import Role, User
from core.exceptions import InputError
from evaluation.calculation import ahp_weights
from evaluation.calculation.ahp_weights import AhpMethod, WeightDerivation
from evaluation.calculation.tree import IndicatorNode, compute_fingerprint
from evaluation.models import ExpertMatrix, Scheme, SchemeVersion
from evaluation.models.labels import get_child_names
from numerics import ahp
from numerics.arrays import Floats


class MatrixStatus(models.TextChoices):
    UNANSWERED = "unanswered", _("Not answered")
    INCOMPLETE = "incomplete", _("Incomplete")
    INCONSISTENT = "inconsistent", _("Inconsistent")
    PARTIAL = "partial", _("Partly answered")
    ANSWERED = "answered", _("Answered")


@dataclass(frozen=True)
class ExpertResponse:
    """An expert's stored judgments, applied to the current children of `group`."""

    expert_matrix: ExpertMatrix
    root: IndicatorNode
    group: IndicatorNode
    method: AhpMethod

    @property
    def matrix(self) -> Floats:
        return ahp_weights.to_matrix(self.group, self.expert_matrix.judgments)

    @cached_property
    def derivation(self) -> WeightDerivation | None:
        """The weights, or None if too few pairs are judged to derive and check them."""
        items = get_child_names(self.group)
        try:
            derivation = ahp_weights.derive_weights(items, self.matrix, self.method)
        except InputError:
            return None
        return derivation if derivation.has_cr else None

    @property
    def status(self) -> MatrixStatus:
        if not self.expert_matrix.judgments:
            return MatrixStatus.UNANSWERED
        if self.derivation is None:
            return MatrixStatus.INCOMPLETE
        if not self.derivation.priorities.consistent:
            return MatrixStatus.INCONSISTENT
        return MatrixStatus.PARTIAL if self.derivation.missing_pair_count else MatrixStatus.ANSWERED

    @property
    def is_usable(self) -> bool:
        return self.status in {MatrixStatus.PARTIAL, MatrixStatus.ANSWERED}


@dataclass(frozen=True)
class ExpertConsultation:
    """The responses of all experts who were asked about one group."""

    group: IndicatorNode
    method: AhpMethod
    responses: Sequence[ExpertResponse]

    @property
    def usable_responses(self) -> list[ExpertResponse]:
        return [response for response in self.responses if response.is_usable]

    @cached_property
    def consensus(self) -> ahp.Consensus | None:
        matrices = [response.matrix for response in self.usable_responses]
        return ahp.combine_matrices(matrices, *self.method) if matrices else None

    @cached_property
    def combined(self) -> WeightDerivation | None:
        if self.consensus is None:
            return None
        items = get_child_names(self.group)
        return ahp_weights.derive_weights(items, self.consensus.matrix, self.method)

    @property
    def can_adopt(self) -> bool:
        return self.combined is not None and self.combined.priorities.consistent

    @property
    def is_adopted(self) -> bool:
        return self.combined is not None and self.group == ahp_weights.apply_weights(
            self.group, self.combined, len(self.usable_responses)
        )


def get_requested_matrices(expert: User) -> list[ExpertResponse]:
    """Return the matrices requested from `expert`, except those of deleted groups."""
    if not expert.has_role(Role.EXPERT):
        return []
    matrices = ExpertMatrix.objects.filter(expert=expert)
    versions = SchemeVersion.objects.filter_latest().filter(scheme__in=matrices.values("scheme"))
    roots = {version.scheme_id: version.tree for version in versions}
    return [
        ExpertResponse(matrix, root, group, ahp_weights.get_method(group))
        for matrix in matrices.order_by("scheme", "pk")
        if (root := roots.get(matrix.scheme_id))
        and (group := ahp_weights.get_matrix_groups(root).get(matrix.group))
    ]


def get_consultations(
    scheme: Scheme, method: AhpMethod | None = None
) -> dict[str, ExpertConsultation]:
    """Return the consultations by group key. `method` overrides each group's own method."""
    root, consultations = scheme.latest.tree, {}
    matrices = list(scheme.matrices.select_related("expert"))
    for key, group in ahp_weights.get_matrix_groups(root).items():
        group_method = method or ahp_weights.get_method(group)
        responses = [
            ExpertResponse(matrix, root, group, group_method)
            for matrix in matrices
            if matrix.group == key
        ]
        if responses:
            consultations[key] = ExpertConsultation(group, group_method, responses)
    return consultations


def fingerprint_consultations(consultations: Iterable[ExpertConsultation]) -> str:
    return compute_fingerprint(
        [
            [
                consultation.group.fingerprint,
                [response.expert_matrix.judgments for response in consultation.usable_responses],
            ]
            for consultation in consultations
        ]
    )
