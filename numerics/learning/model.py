"""A trained model that predicts scores or grades, and is stored as JSON."""

import json
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from numerics.arrays import Floats
from numerics.learning.dataset import ValidatedDataset, check_inputs
from numerics.learning.grade_codes import build_grade_codes, find_nearest_code
from numerics.learning.imputation import Imputer
from numerics.networks.network import Network, arrays_to_lists, lists_to_arrays
from numerics.networks.progress import ProgressCallback
from numerics.networks.recipe import Recipe
from numerics.networks.size_search import search_and_fit

FORMAT_VERSION = 1
"""Stored with every model, so that one written by a later release is refused."""


@dataclass(frozen=True)
class Model:
    input_names: tuple[str, ...]
    imputer: Imputer
    network: Network
    grades: tuple[str, ...] | None
    codes: Floats | None
    """A row of target outputs for each grade."""

    @classmethod
    def fit(
        cls, rows: ValidatedDataset, recipe: Recipe, watch: ProgressCallback | None = None
    ) -> Self:
        imputer = Imputer.fit(rows.inputs)
        codes = None if rows.grades is None else build_grade_codes(len(rows.grades), recipe)
        targets = encode_targets(rows.targets, codes)
        fitted = search_and_fit(imputer.impute(rows.inputs), targets, rows.groups, recipe, watch)
        return cls(rows.input_names, imputer, fitted.network, rows.grades, codes)

    def predict(self, inputs: ArrayLike) -> NDArray[Any]:
        """Return a score for each row, or an index into `grades`. NaN is a missing input."""
        outputs = self.compute_outputs(inputs)
        return outputs[:, 0] if self.codes is None else find_nearest_code(outputs, self.codes)

    def compute_outputs(self, inputs: ArrayLike) -> Floats:
        """Return the network's raw outputs for each row, before decoding as a grade."""
        rows = np.asarray(inputs, dtype=float)
        if rows.shape == (0,):
            rows = rows.reshape(0, len(self.input_names))
        check_inputs(rows, self.input_names)
        return self.network.predict(self.imputer.impute(rows))

    def to_json(self) -> str:
        stored = {
            "format": FORMAT_VERSION,
            "input_names": self.input_names,
            "gaps": arrays_to_lists(self.imputer),
            "network": self.network.to_dict(),
            "grades": self.grades,
            "codes": None if self.codes is None else self.codes.tolist(),
        }
        return json.dumps(stored, ensure_ascii=False, allow_nan=False)

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        if stored["format"] != FORMAT_VERSION:
            raise ValueError(
                f"This release reads model format {FORMAT_VERSION}, not {stored['format']}."
            )
        graded = stored["grades"] is not None
        return cls(
            tuple(stored["input_names"]),
            Imputer(**lists_to_arrays(stored["gaps"])),
            Network.from_dict(stored["network"]),
            tuple(stored["grades"]) if graded else None,
            np.array(stored["codes"]) if graded else None,
        )


def encode_targets(targets: Floats, codes: Floats | None) -> Floats:
    """Return the expected network outputs, with a row for each target."""
    return targets[:, None] if codes is None else codes[targets.astype(np.intp)]
