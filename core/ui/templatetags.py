"""Template tags that every template has."""

from collections.abc import Mapping
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from django import template
from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from django.utils.translation import gettext

from core.i18n import TranslatableText
from core.ui.charts import Figure

register = template.Library()


@register.filter
def render_message(message: TranslatableText | Mapping[str, Any]) -> str:
    """Return a `TranslatableText`, or its JSON form, in the active language."""
    if not isinstance(message, TranslatableText):
        message = TranslatableText.from_json(dict(message))
    return message.render(gettext)


@register.filter("percent")
def format_percent(fraction: float | None, decimal_places: int = 0) -> str:
    return "—" if fraction is None else f"{fraction:.{decimal_places}%}"


@register.filter("decimals")
def format_decimals(value: float | None, decimal_places: int) -> str:
    """Return `value` rounded half up, or a dash for None."""
    if value is None:
        return "—"
    return f"{Decimal(str(value)).quantize(Decimal(10) ** -decimal_places, ROUND_HALF_UP):f}"


@register.simple_tag(name="include_jinja")
def render_jinja_template(template_name: str, **context: Any) -> SafeString:
    """Render a Jinja2 template. Unlike `{% include %}`, it sees only `context`."""
    return SafeString(render_to_string(template_name, context, using="jinja2"))


@register.simple_tag(name="chart")
def render_chart(figure: Figure, description: str) -> SafeString:
    """Render a figure from `core.ui.charts`, with `description` as its text for screen readers."""
    return render_jinja_template("ui/chart.html", figure=figure, description=description)
