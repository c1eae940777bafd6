"""The Jinja2 environment of the charts and of a report's body. Pages use Django's templates."""

from collections.abc import Callable
from typing import Any

from django.utils.translation import gettext
from jinja2 import Environment, StrictUndefined, pass_context

from core.ui import templatetags
from grading.templatetags import grades


def create_environment(**options: Any) -> Environment:
    options["undefined"] = StrictUndefined
    environment = Environment(**options)
    filters = templatetags.register.filters | grades.register.filters
    environment.filters |= {name: _prevent_folding(function) for name, function in filters.items()}
    environment.globals |= {"_": gettext, "chart": templatetags.render_chart}
    return environment


def _prevent_folding(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return `function` as a filter that Jinja2 calls on every render, even for a literal.

    Constant folding would otherwise fix the result in the first reader's language.
    """
    return pass_context(lambda _context, *arguments: function(*arguments))
