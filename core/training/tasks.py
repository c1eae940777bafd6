"""The job that executes a manual training run."""

from dataclasses import asdict

from core.i18n import TranslatableText
from core.jobs.attempts import JobAttempt, JobFailedError
from core.jobs.models import Queue
from core.jobs.registry import task
from core.training.curves import ErrorCurveRecorder
from core.training.models import TrainingMethod, TrainingRun
from core.training.services import versions
from core.training.sources import TRAINING_SOURCES
from numerics import learning
from numerics.learning import Progress, Recipe, Unlearnable


@task("training.execute_training_run", Queue.TRAINING, minutes=120, is_manual=True)
def execute_training_run(attempt: JobAttempt, run_id: int) -> None:
    run = TrainingRun.objects.get(pk=run_id)
    try:
        if run.is_comparison:
            _compare_methods(attempt, run)
        else:
            _train_models(attempt, run)
    except Unlearnable as error:
        raise JobFailedError(TranslatableText(error.get_template(), error.params)) from error


def _train_models(attempt: JobAttempt, run: TrainingRun) -> None:
    """Train and store a model for each recipe, and activate the best unless it is far worse."""
    source = TRAINING_SOURCES[run.source]
    recipes = (Recipe(**run.recipe),) if run.recipe else source.default_recipes
    recorders: list[ErrorCurveRecorder] = []

    def report_progress(progress: Progress) -> None:
        recorders[-1].record_progress(progress)
        fraction = (len(recorders) - 1 + progress.fraction) / len(recipes)
        curves = [curve for recorder in recorders for curve in recorder.to_json()]
        attempt.report_progress(fraction, curves=curves)

    fits = []
    for recipe in recipes:
        recorders.append(ErrorCurveRecorder(recipe.model if recipe else TrainingMethod.AUTO))
        fits.append(source.fit(run.subject, recipe, report_progress))
    with attempt.finish_atomically():
        models = [
            versions.save_model_version(
                run.source, run.subject, fit, run=run, curves=recorder.to_json()
            )
            for fit, recorder in zip(fits, recorders, strict=True)
        ]
        best_model = min(models, key=lambda model: model.error)
        if obstacle := versions.find_activation_obstacle(best_model, run.owner):
            run.activation_obstacle = obstacle.to_json()
            run.save(update_fields=["activation_obstacle"])
        else:
            versions.activate_model(best_model, run.owner)


def _compare_methods(attempt: JobAttempt, run: TrainingRun) -> None:
    dataset = TRAINING_SOURCES[run.source].get_dataset(run.subject)
    rows = learning.compare(
        dataset, watch=lambda progress: attempt.report_progress(progress.fraction)
    )
    run.comparison = {"of_grades": dataset.grades is not None, "rows": list(map(asdict, rows))}
    with attempt.finish_atomically():
        run.save(update_fields=["comparison"])
