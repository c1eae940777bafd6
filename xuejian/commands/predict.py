"""`xuejian predict`: from gradebooks to forecasts, with no database."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from core.exceptions import InputError, Problem
from core.i18n import N_
from core.spreadsheets import ParseOptions
from numerics.forecasting import Forecaster
from numerics.grades import round_half_up
from predictor.calculation import forecast
from predictor.calculation.history import (
    HistoricalGradebooks,
    NoForecastError,
    fit_forecaster,
    get_headers,
)
from predictor.calculation.marks import ClassMarks
from predictor.calculation.other_courses import fit_from_other_courses, summarize_work
from predictor.calculation.plausibility import describe_scales, find_implausible_inputs
from predictor.parsers.gradebook import MarkColumn, ParsedGradebook, read_gradebook
from xuejian import progress, terminal

_HEADERS = (
    "student_id",
    "student_name",
    "predicted",
    "low",
    "high",
    "fail_probability",
    "alert",
    "predicted_points",
    "risk_rank",
)


class _FittedModel(NamedTuple):
    inputs: ClassMarks
    forecaster: Forecaster
    target: MarkColumn


def run(options: Namespace) -> None:
    gradebook = _read_gradebook_file(options.file, options)
    due = ClassMarks.from_gradebook(gradebook).select_due_columns()
    try:
        model = _fit_model(due, options)
    except NoForecastError as error:
        raise InputError([Problem(error.message)]) from None
    if model is None:
        terminal.print_note(N_("No history was given, so students are ranked without forecasts."))
        result = forecast.build_result_without_forecast(due)
        points, metadata = result.predicted, []
    else:
        inputs, forecaster, past_target = model
        result = forecast.compute_forecast(due, inputs, forecaster, forecast.AlertThresholds())
        target = gradebook.target or past_target
        points = round_half_up(result.predicted * target.full_marks / 100, 1)
        metadata = [
            ("target", target.header),
            ("inputs", ", ".join(get_headers(inputs))),
            ("model", _format_blend(forecaster)),
            ("error", f"{forecaster.accuracy.rmse:.2f}"),
        ]
    rows = zip(
        [student.student_id for student in gradebook.students],
        [student.name for student in gradebook.students],
        *(result.predicted, result.low, result.high, result.fail_probability, result.alerts),
        points,
        forecast.compute_risk_ranks(due, result),
        strict=True,
    )
    terminal.write_table(options.output, "forecasts", _HEADERS, rows, metadata)


def _fit_model(due: ClassMarks, options: Namespace) -> _FittedModel | None:
    """Fit the course's own history if it suffices, or else the other courses'. None means none."""
    if options.history:
        try:
            model = _fit_own_history(due, options)
        except NoForecastError as error:
            if not (options.other_history and error.allows_other_courses):
                raise
            terminal.print_messages(error.message)
        else:
            forecast.check_scales(model.inputs, model.forecaster)
            return model
    return _fit_other_history(due, options) if options.other_history else None


def _fit_own_history(due: ClassMarks, options: Namespace) -> _FittedModel:
    past = _read_history(options.history, options)
    inputs = due.select_columns(past.select_input_keys(due))
    history = past.build_history(inputs.keys)
    with progress.show_progress(N_("Learning from past terms")) as report_progress:
        forecaster = fit_forecaster(
            history, options.model, lambda step: report_progress(step.fraction)
        )
    _print_model_summary(
        due, inputs, forecaster, omitted_count=int(np.isnan(history.targets).sum())
    )
    return _FittedModel(inputs, forecaster, past.target)


def _fit_other_history(due: ClassMarks, options: Namespace) -> _FittedModel:
    past = _read_history(options.other_history, options)
    inputs = summarize_work(due)
    forecaster = fit_from_other_courses(past.gradebooks)
    text = N_("Forecast from %(count)s past students of other courses, so the ranges are wider.")
    terminal.print_note(text, count=forecaster.student_count)
    # Another course's full marks say nothing about this one's.
    return _FittedModel(inputs, forecaster, replace(past.target, full_marks=options.full_marks))


def _read_history(paths: list[Path], options: Namespace) -> HistoricalGradebooks:
    finished = [_read_finished_marks(path, options) for path in paths]
    return HistoricalGradebooks(finished, range(len(finished))).filter_by_target(options.target)


def _read_gradebook_file(path: Path, options: Namespace) -> ParsedGradebook:
    parse_options = ParseOptions(terminal.build_column_roles(options.column), options.sheet)
    try:
        gradebook = read_gradebook(
            terminal.read_workbook(path),
            parse_options,
            target=options.target,
            full_marks=options.full_marks,
            weighted=options.weighted,
        )
    except InputError:
        terminal.print_note(N_("In %(file)s:"), file=path.name)
        raise
    terminal.print_parse_report(gradebook.report)
    marks = ClassMarks.from_gradebook(gradebook)
    terminal.print_messages(*describe_scales(marks, gradebook.full_marks_sources))
    if implausible_reason := find_implausible_inputs(marks):
        terminal.print_messages(implausible_reason)
    return gradebook


def _read_finished_marks(path: Path, options: Namespace) -> ClassMarks:
    marks = ClassMarks.from_gradebook(_read_gradebook_file(path, options))
    if marks.target is None:
        text = N_("%(file)s has no column for the target. Name the right one with --target.")
        raise terminal.build_input_error(text, file=path.name)
    if not marks.is_finished:
        text = N_(
            "%(file)s is not a finished gradebook: its target must be filled for over half the "
            "students, and not be the same for all."
        )
        raise terminal.build_input_error(text, file=path.name)
    return marks.select_due_columns()


def _print_model_summary(
    due: ClassMarks, inputs: ClassMarks, forecaster: Forecaster, omitted_count: int
) -> None:
    used = due.select_columns([key for key in due.keys if key in inputs.keys])
    terminal.print_note(N_("Inputs: %(columns)s"), columns=get_headers(used))
    if unused := [key for key in due.keys if key not in inputs.keys]:
        text = N_("Not inputs, since past terms lack them: %(columns)s")
        terminal.print_note(text, columns=get_headers(due.select_columns(unused)))
    text = N_("Past students learnt from: %(count)s. Left out for having no result: %(left_out)s.")
    terminal.print_note(text, count=forecaster.student_count, left_out=omitted_count)
    terminal.print_note(N_("Model: %(blend)s"), blend=_format_blend(forecaster))
    text = N_("Held-out error (root mean square): %(error).2f points; least squares: %(line).2f.")
    terminal.print_note(
        text, error=forecaster.accuracy.rmse, line=forecaster.accuracy.least_squares_rmse
    )


def _format_blend(forecaster: Forecaster) -> str:
    return ", ".join(f"{model} {share:.0%}" for model, share in forecaster.weights.items())
