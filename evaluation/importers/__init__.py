"""Storing and undoing each kind of upload. Importing a module registers its importer."""

from evaluation.importers import (
    mark_pairs,
    matrices,
    ratings,
    schemes,
    supervisor_grades,
    visit_assignments,
)

__all__ = ["mark_pairs", "matrices", "ratings", "schemes", "supervisor_grades", "visit_assignments"]
