import os
import re

import pytest
from django.templatetags.static import static
from django.urls import reverse


@pytest.mark.parametrize("query", ["q=a%00b", "college=%00", "sort=a%00", "q=a%00&q=b", "%00=1"])
def test_a_nul_in_a_query_parameter_is_a_bad_request(office, query):
    assert office.get(f"{reverse('roster:people')}?{query}").status_code == 400


def test_a_nul_in_a_path_or_in_posted_data_is_a_bad_request(client, db):
    data = {"username": "a\0b", "password": "x"}
    assert client.post(reverse("accounts:sign-in"), data).status_code == 400
    assert client.get("/setup/a%00b/").status_code == 400


def test_static_urls_are_versioned_and_served(office):
    urls = re.findall(r'"(/static/[^"#]+)', office.get("/").text)
    assert urls
    for url in set(urls):
        assert "?v=" in url
        assert office.head(url).status_code == 200


def test_a_static_url_changes_with_the_content_only(settings, tmp_path):
    settings.STATICFILES_DIRS = [tmp_path]
    path, urls = tmp_path / "example.css", []
    for modified, content in enumerate(["a {}", "a {}", "b {}"]):
        path.write_text(content)
        os.utime(path, (modified, modified))
        urls.append(static(path.name))
    assert urls[0] == urls[1] != urls[2]
