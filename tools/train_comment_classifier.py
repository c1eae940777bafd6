"""Fit the comment classifier to the sample comments, and write its weights into the package."""

import random
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from evaluation.calculation.comments import classifier, screening
from evaluation.calculation.comments.rule_engine import RuleEngine
from evaluation.calculation.comments.text import normalize_comment

SAMPLE_DIRECTORY = Path(__file__).parents[1] / "tests" / "fixtures" / "comments"
_LABELS = ("abuse", "allegation", "other")
_REGULARIZATION = 0.6
_MIN_ABSOLUTE_WEIGHT = 0.03

type Sample = tuple[str, str]
"""The label and the text of a comment."""


def read_samples() -> list[Sample]:
    return [
        (label, text)
        for label in _LABELS
        for text in (SAMPLE_DIRECTORY / f"{label}.txt").read_text("utf-8").splitlines()
    ]


def add_long_samples(samples: list[Sample]) -> list[Sample]:
    """Add each sample joined with harmless ones, so that length is no evidence for a label."""
    generator = random.Random(0)
    harmless_texts = [text for label, text in samples if label == "other"]
    long_samples = []
    for label, text in samples:
        candidates = [other for other in harmless_texts if other.isascii() == text.isascii()]
        parts = [text, *generator.sample(candidates, generator.randint(1, 4))]
        generator.shuffle(parts)
        long_samples.append((label, ", ".join(parts)))
    return samples + long_samples


def fit_weights(samples: list[Sample]) -> dict[str, tuple[float, float]]:
    """Return each feature's weights for holding, and for abuse against allegation."""
    engine = RuleEngine({"exception": screening.get_builtin_words("exception")})
    rows = []
    for _, comment in samples:
        text = normalize_comment(comment)
        matches, found_mask = engine.find_terms(text)
        text = engine.remove_harmless_phrases(text, matches, found_mask)
        _, found_mask = engine.remove_ignored_terms(matches, found_mask)
        rows.append(classifier.extract_features(text, found_mask))
    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform(rows)
    labels = [label for label, _ in samples]
    held_indexes = [index for index, label in enumerate(labels) if label != "other"]
    model = LogisticRegression(alpha=_REGULARIZATION, fit_intercept=False, max_iter=1000)
    hold_weights = model.fit(matrix, [label != "other" for label in labels]).coef_[0].tolist()
    model.fit(matrix[held_indexes], [labels[index] == "abuse" for index in held_indexes])
    weights = zip(hold_weights, model.coef_[0].tolist(), strict=True)
    return dict(zip(vectorizer.feature_names_, weights, strict=True))


def write_weights(weights: dict[str, tuple[float, float]]) -> None:
    lines = [
        f"{feature}\t{hold_weight:.2f}\t{abuse_weight:.2f}\n"
        for feature, (hold_weight, abuse_weight) in weights.items()
        if max(abs(hold_weight), abs(abuse_weight)) >= _MIN_ABSOLUTE_WEIGHT
        or feature == classifier.BIAS_FEATURE
    ]
    output_path = Path(classifier.__file__).with_name(classifier.WEIGHTS_FILE_NAME)
    output_path.write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    write_weights(fit_weights(add_long_samples(read_samples())))
