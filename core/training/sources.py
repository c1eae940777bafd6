"""The interface that an app implements in its `training_sources` module to have models trained."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from django_stubs_ext import StrOrPromise

from core.campus.models import Role, User
from core.training.models import TrainedModel
from numerics import learning
from numerics.learning import Assessment, Dataset, ProgressCallback, Recipe


@dataclass(frozen=True)
class FitResult:
    method: str
    serialized_model: str
    assessment: Assessment
    recipe: Recipe | None = None


class TrainingSource(ABC):
    """A kind of training data. A subject is one dataset of that kind, identified by a slug."""

    name: str
    title: StrOrPromise
    description: StrOrPromise
    roles: tuple[Role, ...]
    default_recipes: tuple[Recipe | None, ...] = (Recipe("bp"), Recipe("pso-bp"))
    """The recipes that a run trains if the user sets nothing."""

    @abstractmethod
    def get_subjects(self, user: User) -> dict[str, str]:
        """Return the label of each subject that `user` may train on, by slug."""

    @abstractmethod
    def get_dataset(self, subject: str) -> Dataset: ...

    def fit(self, subject: str, recipe: Recipe | None, watch: ProgressCallback) -> FitResult:
        """Train one model. Raise `Unlearnable` or `JobFailedError` if the data do not allow it."""
        recipe = recipe or Recipe()
        model, assessment = learning.train(self.get_dataset(subject), recipe, watch)
        return FitResult(recipe.model, model.to_json(), assessment, recipe)

    def get_input_names(self, model: TrainedModel) -> list[str]:
        """Return the display names of the model's inputs."""
        return model.input_names

    def get_grade_label(self, grade: str) -> str:
        """Return the display name of one of a dataset's `grades`."""
        return grade

    @abstractmethod
    def apply_model(self, model: TrainedModel) -> None:
        """Queue the jobs that update stored outputs after `model` has become active."""

    @abstractmethod
    def get_output_url(self, subject: str) -> str:
        """Return the URL of the page that shows the active model's outputs."""


TRAINING_SOURCES: dict[str, TrainingSource] = {}


def register_source[S: type[TrainingSource]](source_class: S) -> S:
    TRAINING_SOURCES[source_class.name] = source_class()
    return source_class
