"""Lookups and conversions that several routes share."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.http import Http404
from django.utils.translation import gettext

from core.exceptions import InputError
from evaluation.models import Round
from evaluation.services.rounds import find_round
from xuejian.api.errors import ApiError, ErrorCode
from xuejian.api.schemas import RoundQuery


@contextmanager
def convert_input_error(code: ErrorCode) -> Iterator[None]:
    """Raise an `ApiError` with `code` for an `InputError` from the block."""
    try:
        yield
    except InputError as error:
        message = "\n".join(problem.explain(gettext) for problem in error.problems)
        raise ApiError(code, message) from None


def get_round_or_404(query: RoundQuery) -> Round:
    with convert_input_error(ErrorCode.AMBIGUOUS_ROUND):
        round_ = find_round(query.term, query.round)
    if round_ is None:
        raise Http404
    return round_
