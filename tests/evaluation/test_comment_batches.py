from evaluation.calculation.comments import batches
from evaluation.calculation.comments.screening import CommentScreener
from evaluation.queries.word_lists import get_word_lists
from tools.train_comment_classifier import read_samples


def test_several_interpreters_give_the_results_of_one(db, monkeypatch):
    monkeypatch.setattr(batches, "MIN_TEXTS_PER_INTERPRETER", 100)
    monkeypatch.setattr("os.process_cpu_count", lambda: 2)
    texts = {text for _label, text in read_samples()[::10]} | {"講課太快", "很好"}
    word_lists = get_word_lists()
    screener = CommentScreener(word_lists)
    expected = {text: screener.screen_comment(text) for text in texts}
    assert len(texts) >= 200
    assert batches.screen_comments(texts, word_lists) == expected
