"""`xuejian survey`: opens and closes a round's online survey, and prints its sign-in links."""

from argparse import ArgumentParser, ArgumentTypeError
from datetime import date
from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction
from django.utils import timezone, translation

from core.exceptions import ActionNotAllowedError, InputError, Problem
from core.i18n import N_, TranslatableText
from core.jobs.registry import run_jobs_in_foreground
from evaluation import signals
from evaluation.models import Round
from evaluation.services import rounds
from surveys import queries
from surveys.models import Survey, SurveyState
from surveys.services import links, scheduling
from xuejian import arguments, terminal
from xuejian.management.base import DatabaseCommand


class Command(DatabaseCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        subparsers = parser.add_subparsers(
            dest="action", metavar="ACTION", required=True, parser_class=ArgumentParser
        )
        summaries = {
            "open": "open the survey today",
            "extend": "move its last day",
            "links": "print a new sign-in link for each student",
            "close": "close it, and score the round",
        }
        for name, summary in summaries.items():
            subparser = subparsers.add_parser(name, help=summary, description=summary)
            arguments.add_round_arguments(subparser)
            if name in {"open", "extend"}:
                subparser.add_argument(
                    "--closes", type=_parse_day, required=True, metavar="DAY", help="its last day"
                )
            if name == "links":
                arguments.add_output_argument(subparser)

    def handle(self, *, action: str, term: str, **options: Any) -> None:
        try:
            with run_jobs_in_foreground() as jobs:
                _run_action(action, term, options)
        except ActionNotAllowedError as error:
            raise terminal.build_input_error("%(reason)s", reason=str(error)) from None
        if errors := [job.error for job in jobs if job.error]:
            raise InputError(Problem(TranslatableText.from_json(error)) for error in errors)
        totals = queries.count_totals(
            queries.get_participations(get_survey(term, options["round"]))
        )
        text = N_("Questionnaires submitted: %(done)s of %(due)s.")
        terminal.print_note(text, done=totals["done"], due=totals["due"])

    def execute(self, *args: Any, **options: Any) -> str | None:
        with translation.override(terminal.get_terminal_language()):
            return super().execute(*args, **options)


def get_survey(term: str, round_name: str) -> Survey:
    round_ = rounds.find_round(term, round_name)
    if round_ and (survey := Survey.objects.filter(round=round_).first()):
        return survey
    text = N_("There is no survey for %(term)s.")
    raise terminal.build_input_error(text, term=f"{term} {round_name}".strip())


def _run_action(action: str, term: str, options: dict[str, Any]) -> None:
    if action == "open":
        _open_survey(term, options["round"], options["closes"])
        return
    survey = get_survey(term, options["round"])
    if action == "extend":
        scheduling.extend_survey(survey, options["closes"], None)
    elif action == "links":
        rows = links.issue_survey_links(survey, None)
        terminal.write_table(options["output"], "links", ["student_id", "url"], rows)
    elif survey.state == SurveyState.CLOSED:  # an interrupted command may not have scored it
        signals.round_changed.send(Round, round_=survey.round)
    else:
        scheduling.close_survey(survey, None)


@transaction.atomic
def _open_survey(term: str, round_name: str, closes: date) -> None:
    """Open the round's draft with its questions, or else a new survey."""
    round_ = rounds.find_round(term, round_name)
    drafts = Survey.objects.filter(round=round_, state=SurveyState.DRAFT)
    survey = drafts.first() or Survey()
    survey.opens, survey.closes = timezone.localdate(), closes
    if survey.pk:
        scheduling.update_draft(survey, None)
    else:
        scheduling.create_draft(survey, term, round_name, None)
    scheduling.open_survey(survey, None)


def _parse_day(text: str) -> date:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError("a day is written like 2027-01-15") from None
    if day.year > 2099:
        raise ArgumentTypeError("the year is after 2099")
    return day
