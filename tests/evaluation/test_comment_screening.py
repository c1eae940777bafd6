"""The flags and topics that the built-in word lists give."""

from pathlib import Path

import pytest

from evaluation.calculation.comments import screening
from evaluation.calculation.comments.screening import HOLDING_FLAGS, CommentFlag

SAMPLE_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "comments"


@pytest.fixture(scope="module")
def screen_comment():
    keys = screening.FLAG_LIST_KEYS + screening.TOPIC_KEYS
    return screening.CommentScreener(
        {key: screening.get_builtin_words(key) for key in keys}
    ).screen_comment


def read_sample(label):
    return (SAMPLE_DIRECTORY / f"{label}.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize("label", ["contact", "abuse", "allegation"])
def test_at_least_90_percent_of_the_sample_get_their_flag(screen_comment, label):
    texts = read_sample(label)
    missed = [
        text for text in texts if CommentFlag[label.upper()] not in screen_comment(text).flags
    ]
    assert len(missed) <= 0.1 * len(texts), missed


def test_at_most_2_percent_of_the_other_comments_are_held(screen_comment):
    texts = read_sample("other")
    held = [text for text in texts if screen_comment(text).flags & HOLDING_FLAGS]
    assert len(held) <= 0.02 * len(texts), held


def test_the_held_out_sample_meets_both_targets(screen_comment):
    def compute_held_share(*labels):
        texts = [text for label in labels for text in read_sample(f"held_out/{label}")]
        return sum(bool(screen_comment(text).flags & HOLDING_FLAGS) for text in texts) / len(texts)

    assert compute_held_share("contact", "abuse", "allegation") >= 0.9
    assert compute_held_share("other") <= 0.02


def test_a_harmless_phrase_overrides_the_rules_and_the_classifier(screen_comment):
    word_lists = {key: screening.get_builtin_words(key) for key in screening.FLAG_LIST_KEYS}
    screener = screening.CommentScreener(word_lists | {"exception": ["收了购物卡"]})
    assert screen_comment("老师收了购物卡").flags == CommentFlag.ALLEGATION
    assert not screener.screen_comment("老师收了购物卡").flags


@pytest.mark.parametrize(
    ("text", "flag", "topics"),
    [
        ("讲得很差", None, []),
        ("课件太垃圾", None, ["slides"]),
        ("给分太低", None, ["marking"]),
        ("受贿罪讲得很清楚", None, ["clarity"]),
        ("老师从不收礼", None, []),
        ("知识容易吸收，礼貌待人", None, []),
        ("老師 受.賄", "ALLEGATION", []),
        ("傻\u200b逼", "ABUSE", []),
        ("People who re-take it do well", None, []),
        ("参考 ISBN 9787040396638 和 www.icourse163.org", None, []),
        ("Ｆ u c k", "ABUSE", []),
        ("幺三八 一二三四 零零零一", "CONTACT", []),
        ("[对作业的建议] 很好！！", "FILLER", []),
        ("Too fast, and the projector is broken", None, ["pace", "facilities"]),
        ("老师" + "纯" * 2000 + "猪肉", None, []),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_comment_gets_exactly_its_flags_and_topics(screen_comment, text, flag, topics):
    assert screen_comment(text) == (CommentFlag[flag] if flag else 0, topics)
