"""Screening a term's comments, and the page on which they are reviewed."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from django.urls import reverse

from core.campus.models import Role
from core.jobs.registry import run_jobs_in_foreground
from evaluation.models import Comment, RatingBatch, Round
from evaluation.services.comment_screening import screen_round
from tools.benchmarks.client import create_client
from tools.benchmarks.context import BenchmarkContext
from tools.benchmarks.data_loading import TERM, get_demo_user, load_table
from tools.benchmarks.timing import Timing, measure_seconds
from tools.train_comment_classifier import read_samples

_ROUND_NAME = "示例评语"


def run_suite(context: BenchmarkContext) -> Iterator[Timing]:
    university = replace(context.university, class_size=10)
    ratings = university.build_ratings_table()
    # Nearly every pair of samples is distinct, so that no result comes from a cache. About
    # three in five are held, far more than in real use.
    texts = np.array([text for _label, text in read_samples()], dtype=object)
    first, second = np.random.default_rng(context.seed).choice(texts, (2, len(ratings)))
    ratings["评语"] = first + "，" + second
    with context.demo.copy().use_database():
        with run_jobs_in_foreground():
            load_table("ratings", ratings, round=_ROUND_NAME)
        round_ = Round.objects.get(term__code=TERM, name=_ROUND_NAME)
        comments = Comment.objects.filter(ratings__batch__assignment__round=round_)
        comments.update(digest=0, flags=0, topics="")
        RatingBatch.objects.filter(assignment__round=round_).update(screening_digest="")
        seconds = measure_seconds(partial(screen_round, round_))
        assert comments.exclude(flags=0).exists()
        yield Timing(f"Flag, tag and store {len(ratings):,} comments", seconds, target_seconds=10)

        office, url = (
            create_client(get_demo_user(Role.OFFICE)),
            reverse("grading:comments", args=[round_.pk]),
        )
        assert office.get(url).status_code == 200
        seconds = measure_seconds(partial(office.get, url), repeats=2)
        yield Timing(f"The review page of {len(ratings):,} comments", seconds, target_seconds=0.1)
