"""The scales of a questionnaire, and the pool in which a class's responses lose their order."""

import re
from bisect import insort
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from core.spreadsheets.masking import MASK
from evaluation.calculation.rating_sets import CODE_DTYPE, EncodedRatings
from evaluation.calculation.tree import IndicatorNode
from evaluation.parsers.answers import DEFAULT_SCALE, AnswerOption, AnswerScale, parse_answer

MAX_SCALE_LENGTH = 7  # targets of 44 px in one row of a 360 px screen


def list_scale_values(full_marks: float | None = None) -> list[str]:
    """Return an indicator's answers in ascending order.

    They are every whole number of its scale if those fit one row, and else fifths of `full_marks`.
    """
    scale = _get_scale(full_marks)
    if scale.top == int(scale.top) and scale.top - scale.bottom < MAX_SCALE_LENGTH:
        return [str(value) for value in range(scale.bottom, int(scale.top) + 1)]
    return [f"{scale.top * step / DEFAULT_SCALE:g}" for step in range(1, DEFAULT_SCALE + 1)]


def mask_author(text: str, *identifiers: str) -> str:
    """Return `text` without the name and number in `identifiers`, except inside a longer word."""
    for identifier in identifiers:
        if len(identifier) > 1:
            pattern = r"\s*".join(map(re.escape, identifier.split()))
            if identifier.isascii():
                pattern = f"(?<![0-9a-z]){pattern}(?![0-9a-z])"
            text = re.sub(pattern, MASK, text, flags=re.IGNORECASE)
    return text


@dataclass(frozen=True)
class SurveyResponse:
    """One student's answers for one class. It exists only in memory."""

    ratings: Mapping[str, list[str]]
    """By teacher id, a scale value for each leaf of the questionnaire."""
    comments: Sequence[tuple[str, str]]
    """Pairs of a teacher id, or "" in a feedback survey, and a text."""
    course_answers: Mapping[str, str]
    """By the index of each answered course question, its scale value."""


@dataclass
class ResponsePool:
    """A class's responses, with the keys of `SurveyResponse`. Every list and key is sorted."""

    ratings: dict[str, list[list[str]]] = field(default_factory=dict)
    comments: dict[str, list[str]] = field(default_factory=dict)
    course_answers: dict[str, list[str]] = field(default_factory=dict)

    def add_response(self, response: SurveyResponse) -> None:
        for teacher_id, values in response.ratings.items():
            insort(self.ratings.setdefault(teacher_id, []), values)
        for teacher_id, text in response.comments:
            insort(self.comments.setdefault(teacher_id, []), text)
        for index, value in response.course_answers.items():
            insort(self.course_answers.setdefault(index, []), value)

    def to_json(self) -> dict[str, object]:
        # SQLite keeps the order of an object's keys, which would show what was answered first.
        return {name: dict(sorted(values.items())) for name, values in vars(self).items()}


@dataclass
class CollectedRatings:
    """The responses about one teacher in one class."""

    teacher_id: int
    course: str
    course_name: str
    class_name: str
    responses: list[list[str]] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)


def encode_collected_ratings(
    classes: Sequence[CollectedRatings], asked_tree: IndicatorNode, stored_tree: IndicatorNode
) -> EncodedRatings:
    """Return `classes` as an uploaded file of the same answers is encoded.

    Responses are in the leaf order of `asked_tree`, and the result is in that of `stored_tree`.
    """
    option_codes: dict[AnswerOption, int] = {}
    codes_by_leaf = []
    for leaf in asked_tree.leaves:
        codes = {}
        for value in list_scale_values(leaf.full_marks):
            answer = parse_answer(value, _get_scale(leaf.full_marks))
            assert answer, f"scale value {value!r} was parsed as blank"
            codes[value] = option_codes.setdefault(answer.option, len(option_codes) + 1)
        codes_by_leaf.append(codes)
    asked_keys = [leaf.key for leaf in asked_tree.leaves]
    columns = [asked_keys.index(leaf.key) for leaf in stored_tree.leaves]

    def encode_responses(responses: list[list[str]]) -> bytes:
        rows = ([codes_by_leaf[index][row[index]] for index in columns] for row in responses)
        return np.array(sorted(rows), CODE_DTYPE).tobytes()

    return EncodedRatings(
        keys=[(rated.course, rated.class_name) for rated in classes],
        course_names=[rated.course_name for rated in classes],
        response_counts=[len(rated.responses) for rated in classes],
        answers=[encode_responses(rated.responses) for rated in classes],
        options=[[option.label, option.points] for option in option_codes],
        comments=[
            (index, text) for index, rated in enumerate(classes) for text in sorted(rated.comments)
        ],
    )


def _get_scale(full_marks: float | None) -> AnswerScale:
    return AnswerScale(full_marks or DEFAULT_SCALE, full_marks is not None, reverse=False)
