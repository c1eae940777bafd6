"""The inputs of a sensitivity analysis, and its stored findings as table rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from core.campus.models import User
from evaluation.calculation import ahp_weights
from evaluation.calculation.tree import IndicatorNode, compute_fingerprint
from evaluation.models import ExpertMatrix
from evaluation.models.labels import get_node_name
from evaluation.queries.experts import ExpertResponse
from grading.calculation.sensitivity import GradeChanges
from grading.models import ResultVersion


@dataclass(frozen=True)
class SensitivityInput:
    version: ResultVersion
    excluded_teacher_id: int
    """The reader, if the version holds their own unpublished result. Otherwise 0."""

    @classmethod
    def build_for_user(cls, version: ResultVersion, user: User) -> SensitivityInput:
        has_own_draft = not version.is_public and version.results.filter(teacher=user).exists()
        return cls(version, user.pk if has_own_draft else 0)

    @property
    def is_reproducible(self) -> bool:
        """Whether rescoring the stored ratings gives this version's results."""
        return not self.version.is_stale and not self.version.draft_discarded

    @cached_property
    def trees(self) -> dict[int, IndicatorNode]:
        return {int(key): self.version.get_tree(key) for key in sorted(self.version.trees, key=int)}

    @cached_property
    def expert_trees(self) -> list[tuple[str, dict[int, IndicatorNode]]]:
        """Each expert's name and trees. A group without their consistent matrix is unchanged."""
        trees_by_expert: dict[User, dict[int, IndicatorNode]] = {}
        for assignment_id, root in self.trees.items():
            groups = ahp_weights.get_matrix_groups(root)
            matrices = ExpertMatrix.objects.filter(
                scheme__versions__assignments=assignment_id, group__in=groups
            )
            for matrix in matrices.select_related("expert"):
                group = groups[matrix.group]
                response = ExpertResponse(matrix, root, group, ahp_weights.get_method(group))
                if response.is_usable and response.derivation:
                    trees = trees_by_expert.setdefault(matrix.expert, {})
                    tree = trees.get(assignment_id, root)
                    weighted = ahp_weights.apply_weights(tree.nodes[group.key], response.derivation)
                    trees[assignment_id] = tree.replace_node(weighted)
        return [(str(expert), trees) for expert, trees in trees_by_expert.items()]

    @cached_property
    def fingerprint(self) -> str:
        weights = [
            [name, [[indicator.weight for indicator in tree.indicators] for tree in trees.values()]]
            for name, trees in self.expert_trees
        ]
        version = self.version
        return compute_fingerprint(
            [version.digest, version.revision, self.excluded_teacher_id, weights]
        )

    def get_findings(self) -> dict[str, Any] | None:
        stored = self.version.sensitivities.filter(fingerprint=self.fingerprint).first()
        return stored.findings if stored else None

    def get_group_name(self, shift: dict[str, Any]) -> str:
        """Return the name of the first-level group in an item of the findings' `shifts`."""
        tree = self.trees[shift["assignment"]]
        name = get_node_name(tree.nodes[shift["key"]])
        return f"{name} ({get_node_name(tree)})" if len(self.trees) > 1 else name


def annotate_teachers(version: ResultVersion, changes: GradeChanges) -> GradeChanges:
    """Return `changes` with each teacher's `name` and `college`."""
    if not changes:
        return []
    rows = version.results.values_list("teacher__username", "teacher__name", "college__name")
    teachers = {number: {"name": name, "college": college} for number, name, college in rows}
    return [change | teachers.get(change["number"], {}) for change in changes]
