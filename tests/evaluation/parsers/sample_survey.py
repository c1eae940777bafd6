"""A small made-up survey, and helpers that list the parsed responses."""

import numpy as np

from core.spreadsheets import ParseOptions
from evaluation.calculation.rating_sets import build_block
from evaluation.parsers.ratings import read_ratings
from evaluation.parsers.schemes import Indicator
from tests.core.spreadsheets.factories import make_book

SCHEME = [
    Indicator("a", ("态度", "备课充分，认真"), 0.25),
    Indicator("b", ("态度", "要求严格"), 0.25),
    Indicator("c", ("方法", "启发思维"), 0.5),
]
LEAVES = [indicator.path[-1] for indicator in SCHEME]
HEADER = ["学号", "教师工号", "教师姓名", "教学班", *LEAVES]
ROWS = [
    ["20240001", "0101", "示例甲", "一班", 5, 4, 3],
    ["20240002", "0101", "示例甲", "一班", 2, None, 1],
    ["20240001", "0102", "示例乙", "二班", 4, 4, 5],
]
RESPONSES = [
    ("0101", "一班", 100, 80, 60),
    ("0101", "一班", 40, None, 20),
    ("0102", "二班", 80, 80, 100),
]


def parse_ratings(source, scheme=SCHEME, columns=None, sheet="", **options):
    return read_ratings(make_book(source), scheme, ParseOptions(columns or {}, sheet), **options)


def list_responses(ratings):
    """Return (teacher, class, points...) for each response, by class and with the best first."""
    responses = []
    for index, points in zip(
        ratings.class_indexes, build_block(ratings).get_points({}), strict=True
    ):
        rated = ratings.classes[index]
        values = [None if np.isnan(value) else value for value in points.tolist()]
        responses.append((rated.teacher_id or rated.teacher_name, rated.class_name, *values))
    return responses


def make_answer_rows(*answers):
    """Return the rows of a file in which one teacher has these responses."""
    return [["教师工号", *LEAVES], *(["0101", *response] for response in answers)]


def list_points(ratings):
    return [response[2:] for response in list_responses(ratings)]
