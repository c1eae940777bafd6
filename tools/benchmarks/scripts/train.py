"""Train and assess a network on 100,000 rows, generated from the seed that is given."""

import sys

import numpy as np

from numerics.learning import Dataset, Recipe, train
from tools.benchmarks.network_data import generate_indicators

if __name__ == "__main__":
    seed = int(sys.argv[1])
    inputs, targets = generate_indicators(100_000, 36, np.random.default_rng(seed))
    dataset = Dataset(inputs, targets, [str(column) for column in range(36)])
    assert train(dataset, Recipe(seed=seed)).assessment.error < targets.std() / 10
