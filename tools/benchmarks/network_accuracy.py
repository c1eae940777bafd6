"""How accurate the networks are on generated data, and whether the swarm helps."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.stats import wilcoxon

from numerics.arrays import Floats
from numerics.learning import PRESETS, Recipe
from numerics.learning.grade_codes import build_grade_codes, find_nearest_code
from numerics.networks.fitting import fit_network
from tools.benchmarks.network_data import (
    generate_grades,
    generate_indicators,
    generate_marks,
    generate_ripples,
)

DATA_SETS = 20
SEEDS = 30
UNSEEN_ROWS = 500

DEFAULT_BP = Recipe(hidden=12, epochs=1000, goal=0)
"""The same as `BPRegressor(hidden=12)`."""

SWARM_STUDIES = (
    ("ahp-score, indicators", PRESETS["ahp-score"], generate_indicators, 20, 36),
    ("classroom-behaviour, marks", PRESETS["classroom-behaviour"], generate_marks, 300, 3),
    ("classroom-behaviour, ripples", PRESETS["classroom-behaviour"], generate_ripples, 300, 2),
    ("bayesian, indicators", Recipe("pso-bp", hidden=12), generate_indicators, 20, 36),
    ("bayesian, marks", Recipe("pso-bp", hidden=4), generate_marks, 300, 3),
    ("bayesian, ripples", Recipe("pso-bp", hidden=6), generate_ripples, 300, 2),
)


def report_accuracy(seed: int) -> Iterator[str]:
    yield from _report_weighted_sums(seed)
    yield ""
    yield from _report_grade_codings(seed)
    yield ""
    yield from _report_swarm_studies(seed)


def compute_worst_relative_error(recipe: Recipe, rows: int, seed: int) -> float:
    """Return the median, over data sets, of the worst relative error on 5 test rows."""
    rng, worst = np.random.default_rng(seed), []
    for _ in range(DATA_SETS):
        inputs, targets = generate_indicators(rows + 5, 36, rng)
        worst.append(
            np.abs(_compute_residuals(inputs, targets, rows, recipe) / targets[rows:]).max()
        )
    return float(np.median(worst))


def _report_weighted_sums(seed: int) -> Iterator[str]:
    yield f"36 indicators: worst relative error on 5 unseen rows, median of {DATA_SETS} data sets"
    recipes = {
        "BPRegressor(hidden=12)": DEFAULT_BP,
        "the same, scaling='range'": replace(DEFAULT_BP, scaling="range"),
        "AlgebraicRegressor()": Recipe("algebraic"),
        "ahp-score preset": PRESETS["ahp-score"],
        "the same without its swarm": replace(PRESETS["ahp-score"], model="bp"),
        "least squares": Recipe("least-squares"),
    }
    for name, recipe in recipes.items():
        few, many = (compute_worst_relative_error(recipe, rows, seed) for rows in (20, 200))
        yield f"  {name:30} 20 rows {few:.2%}   200 rows {many:.3%}"


def _report_grade_codings(seed: int) -> Iterator[str]:
    yield f"Three grades: share wrong on {UNSEEN_ROWS} unseen rows, mean of {DATA_SETS} data sets"
    recipes = {
        "bayesian, coding='order'": Recipe(hidden=12),
        "expert-grades preset": PRESETS["expert-grades"],
        "least squares": Recipe("least-squares"),
    }
    for name, recipe in recipes.items():
        few, many = (_compute_grade_error_rate(recipe, rows, seed) for rows in (15, 200))
        yield f"  {name:30} 15 rows {few:.1%}   200 rows {many:.1%}"


def _compute_grade_error_rate(recipe: Recipe, rows: int, seed: int) -> float:
    rng, codes, wrong = np.random.default_rng(seed), build_grade_codes(3, recipe), []
    for _ in range(DATA_SETS):
        inputs, grades = generate_grades(rows + UNSEEN_ROWS, 10, rng)
        network = fit_network(inputs[:rows], codes[grades[:rows]], recipe).network
        wrong.append(find_nearest_code(network.predict(inputs[rows:]), codes) != grades[rows:])
    return float(np.mean(wrong))


def _report_swarm_studies(seed: int) -> Iterator[str]:
    yield f"The swarm: median RMSE on {UNSEEN_ROWS} unseen rows over {SEEDS} seeds, out of 100"
    for name, recipe, generate, rows, width in SWARM_STUDIES:
        rng, errors = np.random.default_rng(seed), []
        for attempt in range(SEEDS):
            inputs, targets = generate(rows + UNSEEN_ROWS, width, rng)
            pair = (replace(recipe, model=model, seed=attempt) for model in ("bp", "pso-bp"))
            errors.append(
                [
                    _compute_rms(_compute_residuals(inputs, targets, rows, variant))
                    for variant in pair
                ]
            )
        without_swarm, with_swarm = 100 * np.array(errors).T
        yield (
            f"  {name:30} without {np.median(without_swarm):.2f}   "
            f"with {np.median(with_swarm):.2f}   "
            f"better with it in {np.sum(with_swarm < without_swarm)} of {SEEDS}   "
            f"Wilcoxon p = {wilcoxon(without_swarm, with_swarm).pvalue:.2g}"
        )


def _compute_residuals(inputs: Floats, targets: Floats, rows: int, recipe: Recipe) -> Floats:
    """Train on the first rows and return the errors on the rest."""
    network = fit_network(inputs[:rows], targets[:rows, None], recipe).network
    return network.predict(inputs[rows:])[:, 0] - targets[rows:]


def _compute_rms(residuals: Floats) -> float:
    return float(np.sqrt(np.square(residuals).mean()))
