"""Screening many comments at once, on every core."""

import os
from collections.abc import Collection, Mapping, Sequence
from itertools import batched, chain, repeat
from math import ceil
lazy from concurrent.futures import InterpreterPoolExecutor

from evaluation.calculation.comments.screening import CommentFlag, CommentScreener, ScreeningResult

MIN_TEXTS_PER_INTERPRETER = 10_000
"""These take about 1 s, and starting an interpreter with its screener 0.4 s."""
_MAX_INTERPRETERS = 8


def screen_comments(
    texts: Collection[str], word_lists: Mapping[str, Sequence[str]]
) -> dict[str, ScreeningResult]:
    """Return the result for each of the distinct `texts`."""
    worker_count = min(
        len(texts) // MIN_TEXTS_PER_INTERPRETER, os.process_cpu_count() or 1, _MAX_INTERPRETERS
    )
    if worker_count < 2:
        rows = _screen_chunk(texts, word_lists)
    else:
        # Interpreters, because a Celery pool process may not have a `multiprocessing` child.
        chunks = batched(texts, ceil(len(texts) / worker_count), strict=False)
        with InterpreterPoolExecutor(worker_count) as executor:
            rows = list(chain(*executor.map(_screen_chunk, chunks, repeat(word_lists))))
    return {
        text: ScreeningResult(CommentFlag(flags), topics)
        for text, (flags, topics) in zip(texts, rows, strict=True)
    }


def _screen_chunk(
    texts: Collection[str], word_lists: Mapping[str, Sequence[str]]
) -> list[tuple[int, list[str]]]:
    """Return each text's flags and topics as plain values, which are quick to pickle."""
    results = map(CommentScreener(word_lists).screen_comment, texts)
    return [(flags.value, topics) for flags, topics in results]
