from django import template
from django.utils.html import format_html

from core.ui.badges import render_badge
from evaluation.models.labels import get_grade_badge_style
from grading import charts
from grading.models.labels import get_flag_labels, get_grade_label

register = template.Library()
register.filter("flag_labels", get_flag_labels)
register.filter("radar_chart", charts.build_indicator_chart)
register.filter("history_chart", charts.build_history_chart)


@register.filter("grade_badge")
def render_grade_badge(grade: str) -> str:
    return render_badge(get_grade_label(grade), get_grade_badge_style(grade))


@register.filter("css_string")
def format_css_string(value: object) -> str:
    """Return `value` as a quoted CSS string, with every character escaped."""
    escaped = "".join(f"\\{ord(character):06x}" for character in str(value))
    return format_html('"{}"', escaped)
