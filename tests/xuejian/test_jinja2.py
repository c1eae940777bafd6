import pytest
from django.template import engines
from django.utils import translation
from jinja2 import UndefinedError


def test_a_filtered_literal_follows_the_readers_language():
    template = engines["jinja2"].from_string('{{ "withheld"|grade_badge }}')
    with translation.override("en"):
        assert ">Withheld<" in template.render()
    with translation.override("zh-hans"):
        assert ">不予计分<" in template.render()


def test_a_missing_variable_is_an_error():
    with pytest.raises(UndefinedError):
        engines["jinja2"].from_string("{{ score }}").render()
