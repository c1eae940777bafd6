import numpy as np

from core.spreadsheets import ParseOptions
from predictor.parsers.gradebook import read_gradebook
from tests.core.spreadsheets.factories import make_book


def parse_gradebook(source, columns=None, sheet="", **options):
    return read_gradebook(make_book(source), ParseOptions(columns or {}, sheet), **options)


def to_list(values):
    return [None if np.isnan(value) else round(value, 6) for value in values.tolist()]


def get_marks(gradebook):
    keys = [column.key for column in gradebook.columns]
    return dict(zip(keys, map(to_list, gradebook.marks.T), strict=True))
