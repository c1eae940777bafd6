"""Training a model on a table, assessing it on held-out rows, and comparing methods."""

from numerics.exceptions import Unlearnable, UnlearnableReason
from numerics.learning.assessment import Assessment
from numerics.learning.comparison import MethodComparison, compare
from numerics.learning.dataset import Dataset
from numerics.learning.model import Model
from numerics.learning.presets import PRESETS
from numerics.learning.training import TrainingResult, train
from numerics.networks.progress import Progress, ProgressCallback
from numerics.networks.recipe import MODELS, TRAINERS, Recipe

__all__ = [
    "MODELS",
    "PRESETS",
    "TRAINERS",
    "Assessment",
    "Dataset",
    "MethodComparison",
    "Model",
    "Progress",
    "ProgressCallback",
    "Recipe",
    "TrainingResult",
    "Unlearnable",
    "UnlearnableReason",
    "compare",
    "train",
]
