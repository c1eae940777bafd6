import pytest
from django.urls import reverse
from django.utils import translation

from core.campus.models import AuditEvent
from core.i18n import TranslatableText
from evaluation.models import Scheme
from evaluation.services import rounds, scheme_assignments, schemes
from tests.support.helpers import get_text
from tests.support.ratings import TERM

URL = reverse("evaluation:scheme-new")


def test_a_new_scheme_has_the_typed_indicators_with_equal_weights(office):
    response = office.post(URL, {"name": "实验课", "indicators": " 准备 \r\n\r\n指导\r\n"})
    scheme = Scheme.objects.get(builtin="")
    assert (response.url, str(scheme)) == (scheme.get_absolute_url(), "实验课")
    weights = [(leaf.name, leaf.weight) for leaf in scheme.latest.tree.leaves]
    assert weights == [("准备", 0.5), ("指导", 0.5)]


@pytest.mark.parametrize(
    ("indicators", "message"),
    [("准备\n准备", "must differ"), ("准备\n合计", "a total"), ("长" * 201, "at most 200")],
)
def test_invalid_indicators_create_no_scheme(office, indicators, message):
    response = office.post(URL, {"name": "实验课", "indicators": indicators})
    assert message in get_text(response)
    assert not Scheme.objects.filter(builtin="").exists()


@pytest.mark.parametrize(("language", "reader_language"), [("zh-hans", "en"), ("en", "zh-hans")])
def test_the_audit_log_names_a_builtin_scheme_in_the_readers_language(
    users, language, reader_language
):
    version = schemes.get_builtin_scheme("flipped").latest
    with translation.override(language):
        schemes.copy_scheme(version, "Copy", users.office)
        scheme_assignments.assign_scheme(rounds.open_round(TERM), "peer", version, users.office)
    expected, unexpected = map(version.tree.get_label, (reader_language, language))
    events = AuditEvent.objects.filter(actor=users.office)
    with translation.override(reader_language):
        texts = [TranslatableText.from_json(e.action).render(translation.gettext) for e in events]
    assert [(expected in text, unexpected in text) for text in texts] == [(True, False)] * 2
    assert ("Teaching evaluation" in texts[0]) == (reader_language == "en")
