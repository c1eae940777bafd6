import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from numerics.learning import MODELS, PRESETS, Dataset, Model, Recipe, train
from tools.benchmarks.network_data import generate_grades, generate_indicators

NAMES = ["备课", "讲解", "启发"]
GRADES = ("优秀", "良好", "一般")
QUICK = Recipe(hidden=3, epochs=30, iterations=10)


def create_score_dataset(rows=60, **fields):
    inputs, targets = generate_indicators(rows, 3, np.random.default_rng(0))
    return replace(Dataset(100 * inputs, 100 * targets, NAMES), **fields)


def create_grade_dataset(rows=120):
    return Dataset(*generate_grades(rows, 3, np.random.default_rng(0)), NAMES, grades=GRADES)


def test_score_figures_describe_the_held_out_rows():
    result = train(create_score_dataset(), replace(QUICK, pca=True)).assessment
    actual, residuals = np.array(result.actual), np.subtract(result.predicted, result.actual)
    rmse = np.sqrt(np.mean(residuals**2))
    assert (result.train_rows, result.held_out_rows, len(actual)) == (48, 12, 12)
    assert (result.hidden, result.components, result.agreement) == (3, 2, None)
    assert result.least_squares_error == pytest.approx(0, abs=1e-9)
    assert [result.error, result.rmse, result.mae, result.worst_relative_error, result.r2] == (
        pytest.approx(
            [
                rmse,
                rmse,
                abs(residuals).mean(),
                abs(residuals / actual).max(),
                1 - rmse**2 / actual.var(),
            ]
        )
    )


@pytest.mark.parametrize(("coding", "outputs"), [("order", 1), ("binary", 3)])
def test_grade_figures_count_the_held_out_rows(coding, outputs):
    model, result = train(create_grade_dataset(), replace(QUICK, coding=coding))
    pairs = list(zip(result.actual, result.predicted, strict=True))
    assert result.confusion == [[pairs.count((a, p)) for p in range(3)] for a in range(3)]
    assert result.agreement == pytest.approx(1 - result.error)
    assert result.agreement == np.trace(result.confusion) / 24 > 0.75
    assert (result.grades, result.rmse) == (list(GRADES), None)
    assert model.network.layers.outputs == outputs
    assert model.predict([[0.92] * 3, [0.75] * 3, [0.58] * 3]).tolist() == [0, 1, 2]


def test_five_grades_are_learnt_in_their_order():
    dataset = create_score_dataset(200)
    levels = np.digitize(dataset.targets, [90, 80, 70, 60])
    model, _ = train(replace(dataset, targets=levels, grades="ABCDE"), QUICK)
    assert model.predict([[mark] * 3 for mark in (95, 85, 75, 65, 55)]).tolist() == [0, 1, 2, 3, 4]


def test_importance_ranks_the_inputs_that_make_the_target():
    inputs = np.random.default_rng(0).random((200, 3))
    result = train(Dataset(inputs, inputs @ [1, 0, 3], NAMES), QUICK).assessment
    # Shuffling a uniform input of weight w adds an error of w/√6.
    assert result.importance == pytest.approx(np.array([1, 0, 3]) / np.sqrt(6), rel=0.2, abs=0.01)


def test_a_teacher_effect_cannot_leak_into_the_held_out_error():
    rng, teachers = np.random.default_rng(0), np.repeat(np.arange(20), 5)
    dataset = Dataset(rng.random((20, 3))[teachers], rng.normal(size=20)[teachers], NAMES)
    memoriser = Recipe("algebraic", ridge=0)
    assert train(dataset, memoriser).assessment.error < 1e-6
    assert train(replace(dataset, groups=teachers), memoriser).assessment.error > 0.5


def test_the_returned_model_has_learnt_from_the_held_out_rows_too():
    dataset = create_score_dataset(targets=np.random.default_rng(1).random(60))
    model, _ = train(dataset, Recipe("algebraic", ridge=0))
    assert model.predict(dataset.inputs) == pytest.approx(dataset.targets)


@pytest.mark.parametrize("grouped", [False, True])
def test_row_order_changes_nothing(grouped):
    dataset, order = create_score_dataset(), np.random.default_rng(1).permutation(60)
    inputs, groups = dataset.inputs.round(-1), np.array([f"T{row % 17}" for row in range(60)])
    inputs[::7, 1] = np.nan
    first, second = (
        train(
            Dataset(inputs[rows], dataset.targets[rows], NAMES, groups[rows] if grouped else None),
            Recipe(epochs=5),
        )
        for rows in (np.arange(60), order)
    )
    assert (first.model.to_json(), first.assessment) == (second.model.to_json(), second.assessment)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("pca", [False, True])
@pytest.mark.parametrize(
    "dataset", [create_score_dataset(), create_grade_dataset()], ids=["scores", "grades"]
)
def test_a_model_and_its_assessment_survive_json(kind, pca, dataset):
    inputs = dataset.inputs.copy()
    inputs[::5, 0] = inputs[:, 2] = inputs[3] = np.nan
    model, result = train(replace(dataset, inputs=inputs), replace(QUICK, model=kind, pca=pca))
    loaded = Model.from_json(model.to_json())
    assert loaded.predict(inputs).tolist() == model.predict(inputs).tolist()
    assert (loaded.input_names, loaded.grades) == (tuple(NAMES), dataset.grades)
    assert json.loads(json.dumps(asdict(result), allow_nan=False)) == asdict(result)


def test_figures_that_are_not_defined_are_none():
    results = (
        train(create_score_dataset(10, targets=[0] * 9 + [1]), replace(QUICK, seed=seed)).assessment
        for seed in range(9)
    )
    result = next(result for result in results if result.actual == [0, 0])
    assert (result.r2, result.worst_relative_error) == (None, None)


def test_the_chart_gets_at_most_a_thousand_points():
    result = train(create_score_dataset(5100), Recipe("least-squares")).assessment
    assert (result.held_out_rows, len(result.actual), len(result.predicted)) == (1020, 1000, 1000)


def test_progress_runs_through_the_stages_to_the_end():
    seen = []
    train(create_score_dataset(), Recipe("pso-bp", iterations=10), seen.append)
    fractions = [progress.fraction for progress in seen]
    curve = [progress.step for progress in seen if progress.stage in ("swarm", "gradient")]
    assert list(dict.fromkeys(progress.stage for progress in seen)) == [
        "search",
        "swarm",
        "gradient",
        "refit",
    ]
    assert (fractions, fractions[-1]) == (sorted(fractions), 1)
    assert (curve, set(curve)) == (sorted(curve), set(range(1, curve[-1] + 1)))


@pytest.mark.parametrize("stage", ["search", "swarm", "gradient", "refit"])
def test_a_callback_cancels_by_raising(stage):
    def cancel(progress):
        if progress.stage == stage:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        train(create_score_dataset(), Recipe("pso-bp", iterations=2, epochs=2), cancel)


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_survives_json_and_learns(name):
    recipe = Recipe(**json.loads(json.dumps(asdict(PRESETS[name]))))
    assert recipe == PRESETS[name]
    assert train(create_score_dataset(), recipe).assessment.r2 > 0.9
