"""A round's rule as plain values. The field names are stored as JSON keys."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import isclose
from typing import Any, Literal, Self

from core.i18n import N_, TranslatableText
from evaluation.calculation.sources import STUDENT, sort_sources
from evaluation.parsers.grades import GRADES
from grading.calculation.grade_scale import GradeScale, SettingError
from numerics import scoring

MIN_CLASS_SIZE = 3
MAX_APPEAL_DAYS = 365


@dataclass(frozen=True)
class Rule:
    trim: float = scoring.TRIM
    min_responses: int = scoring.MIN_RESPONSES
    min_response_rate: float = 0.5
    excludes_low_response_rate: bool = False
    points: Mapping[str, float] = field(default_factory=dict)
    """Points that replace the defaults, by the label of an answer option."""
    weighs_classes: bool = True
    """Whether a teacher's classes are weighted by their response counts, or equally."""

    source_weights: Mapping[str, float] = field(default_factory=lambda: {STUDENT: 1.0})
    source_trims: Mapping[str, float] = field(default_factory=dict)
    """The share dropped at each end, for the sources other than students that are trimmed."""
    if_missing: Mapping[str, str] = field(default_factory=dict)
    """The source that takes over the weight of a source from which a teacher has no score."""
    requires_students: bool = True
    """Whether a teacher has no score if the students' weight reaches no source with a score."""
    min_weight_share: float = 0
    """A teacher has no score if their sources carry less than this share of the weight."""

    type_weights: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """The weights that replace `source_weights`, by course type."""
    uncounted_types: tuple[str, ...] = ()
    uncounted_classes: tuple[tuple[str, str], ...] = ()
    """(course code, class name) pairs. A blank class name means every class of the course."""

    method: Literal["weighted", "steady", "fuzzy", "network"] = "weighted"
    fuzzy_operator: str = "weighted-average"
    network: int | None = None
    """The id of the `TrainedModel` to use when `method` is "network"."""

    scale: GradeScale = field(default_factory=GradeScale)
    group: Literal["college", "university"] = "college"
    """The group in which the share limits apply and a report ranks the teacher."""

    appeal_days: int = 7

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Return the rule of which `stored` is the `asdict`, after a round trip through JSON."""
        converted = {
            "scale": GradeScale.from_json(stored["scale"]),
            "uncounted_types": tuple(stored["uncounted_types"]),
            "uncounted_classes": tuple(map(tuple, stored["uncounted_classes"])),
        }
        return cls(**{**stored, **converted})

    @property
    def grades(self) -> tuple[str, ...]:
        return self.scale.names

    @property
    def sources(self) -> list[str]:
        """The sources that can carry weight, built-in ones first."""
        by_type = (source for weights in self.type_weights.values() for source in weights)
        return sort_sources([*self.source_weights, *by_type, *self.if_missing.values()])

    @property
    def course_types(self) -> list[str]:
        return sorted({*self.type_weights, *self.uncounted_types})

    @property
    def allows_direct_grades(self) -> bool:
        """Whether a method that outputs one of five grades, and no score, fits this rule."""
        has_five_grades = len(self.grades) == len(GRADES)
        return has_five_grades and not self.scale.has_limits and self.sources == [STUDENT]

    def find_errors(self) -> Iterator[SettingError]:
        """Yield the conflicts between settings. A form or a parser checks each value's range."""
        yield from self.scale.find_errors()
        all_weights: dict[tuple[str, ...], Mapping[str, float]] = {
            ("weights",): self.source_weights,
            **{("course_types", name, "weights"): own for name, own in self.type_weights.items()},
        }
        for path, weights in all_weights.items():
            if not isclose(sum(weights.values()), 1):
                yield SettingError(path, _describe_weight_sum(weights))
        for source, target in self.if_missing.items():
            if source == target:
                message = TranslatableText(N_("Name another of the rule's sources."))
                yield SettingError(("sources", source, "if_missing"), message)
        if self.method == "fuzzy" and not self.allows_direct_grades:
            yield SettingError(("method",), DIRECT_GRADES_CONFLICT)


def _describe_weight_sum(weights: Mapping[str, float]) -> TranslatableText:
    terms = " + ".join(f"{100 * weights[source]:g}" for source in sort_sources(weights))
    text = N_("The weights must add up to 100, but are %(terms)s.")
    return TranslatableText(text, {"terms": terms or "0"})


DIRECT_GRADES_CONFLICT = TranslatableText(
    N_(
        "This method gives one of five grades straight from students' responses, so it goes "
        "with no other source, cap or quota."
    )
)
