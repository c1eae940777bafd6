"""The networks as scikit-learn regressors, with one output or several."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from numerics.arrays import Floats
from numerics.networks.progress import ProgressCallback
from numerics.networks.recipe import Recipe
from numerics.networks.size_search import search_and_fit

Seed = int | np.random.RandomState | None


class NetworkRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Parameters are the fields of `Recipe`, with `random_state` for its seed.

    Fitting sets `network_`, `hidden_`, `loss_curve_` (mean squared errors on targets scaled to
    0…1, the swarm's first) and `n_iter_`.
    """

    model: ClassVar[str]

    def fit(self, X: ArrayLike, y: ArrayLike, watch: ProgressCallback | None = None) -> Self:
        """Fit the network. `watch` receives each step's `Progress`, and cancels by raising."""
        inputs, raw_targets = validate_data(
            self, X, y, dtype=np.float64, multi_output=True, y_numeric=True
        )
        targets = np.asarray(raw_targets, dtype=np.float64).reshape(len(inputs), -1)
        fitted = search_and_fit(
            inputs, targets, np.arange(len(inputs)), self._build_recipe(), watch
        )
        self.network_ = fitted.network
        self.hidden_ = fitted.network.layers.hidden
        self.loss_curve_ = fitted.curve
        self.n_iter_ = len(fitted.curve)
        self._target_shape = raw_targets.shape[1:]
        return self

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        inputs = validate_data(self, X, dtype=np.float64, reset=False)
        return self.network_.predict(inputs).reshape(len(inputs), *self._target_shape)

    def _build_recipe(self) -> Recipe:
        settings: dict[str, Any] = self.get_params()
        seed = settings.pop("random_state")
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        return Recipe(model=self.model, seed=int(seed), **settings)


class BPRegressor(NetworkRegressor):
    """A back-propagation network. By default it trains until the error stops falling."""

    model = "bp"

    def __init__(
        self,
        hidden: int | None = 10,
        *,
        trainer: str = Recipe.trainer,
        epochs: int = 1000,
        goal: float = 0.0,
        rate: float = Recipe.rate,
        activation: str = Recipe.activation,
        output: str = Recipe.output,
        scaling: str = Recipe.scaling,
        pca: bool = False,
        variance: float = Recipe.variance,
        random_state: Seed = 0,
    ) -> None:
        self.hidden = hidden
        self.trainer = trainer
        self.epochs = epochs
        self.goal = goal
        self.rate = rate
        self.activation = activation
        self.output = output
        self.scaling = scaling
        self.pca = pca
        self.variance = variance
        self.random_state = random_state


class PSOBPRegressor(BPRegressor):
    """A swarm finds the weights that the trainer starts from. With `epochs=0`, the swarm alone."""

    model = "pso-bp"

    def __init__(
        self,
        hidden: int | None = 10,
        *,
        particles: int = Recipe.particles,
        iterations: int = Recipe.iterations,
        pull: float = Recipe.pull,
        inertia_start: float = Recipe.inertia_start,
        inertia_end: float = Recipe.inertia_end,
        mutation_start: float = Recipe.mutation_start,
        mutation_end: float = Recipe.mutation_end,
        bound: float | None = Recipe.bound,
        trainer: str = Recipe.trainer,
        epochs: int = 1000,
        goal: float = 0.0,
        rate: float = Recipe.rate,
        activation: str = Recipe.activation,
        output: str = Recipe.output,
        scaling: str = Recipe.scaling,
        pca: bool = False,
        variance: float = Recipe.variance,
        random_state: Seed = 0,
    ) -> None:
        super().__init__(
            hidden,
            trainer=trainer,
            epochs=epochs,
            goal=goal,
            rate=rate,
            activation=activation,
            output=output,
            scaling=scaling,
            pca=pca,
            variance=variance,
            random_state=random_state,
        )
        self.particles = particles
        self.iterations = iterations
        self.pull = pull
        self.inertia_start = inertia_start
        self.inertia_end = inertia_end
        self.mutation_start = mutation_start
        self.mutation_end = mutation_end
        self.bound = bound


class AlgebraicRegressor(NetworkRegressor):
    """Random hidden units and one linear solve. With `ridge=0` it fits distinct rows exactly."""

    model = "algebraic"

    def __init__(
        self,
        hidden: int | None = None,
        *,
        ridge: float | None = None,
        activation: str = Recipe.activation,
        scaling: str = Recipe.scaling,
        pca: bool = False,
        variance: float = Recipe.variance,
        random_state: Seed = 0,
    ) -> None:
        self.hidden = hidden
        self.ridge = ridge
        self.activation = activation
        self.scaling = scaling
        self.pca = pca
        self.variance = variance
        self.random_state = random_state
