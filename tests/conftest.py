import gc
import os
import shutil

import pytest
from django.utils import translation
from hypothesis import settings
from playwright.sync_api import expect, sync_playwright

from tests.support import users as people
from tests.support.clock import synchronized_database_clock  # noqa: F401
from tests.support.installation import InProcessCommand, Installation
from tests.support.skip_markers import skip_missing_program

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
expect.set_options(timeout=30_000)  # a page can take over the default 5 s under load

# The headless shell has no browser interface to draw, and so takes half the CPU time.
CHROMIUM_COMMANDS = ("chromium-headless-shell", "chromium", "chromium-browser")


def pytest_xdist_auto_num_workers():
    """Return one more than the number of cores, since tests also wait for servers and timeouts."""
    return os.process_cpu_count() + 1


def pytest_collection_finish():
    """Make garbage collection cheaper: it otherwise scans every module and test again and again."""
    gc.freeze()
    gc.set_threshold(100_000)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The slow tests start first, so that no core is left waiting for one at the end."""
    slow_fixtures = {"installation", "page", "release", "sample", "site"}
    items.sort(key=lambda item: slow_fixtures.isdisjoint(item.fixturenames))


@pytest.fixture(autouse=True)
def reset_language():
    """A request leaves its language active, which would affect the next test."""
    yield
    translation.deactivate()


@pytest.fixture
def users(db):
    return people.create_users()


@pytest.fixture
def create_client():
    return people.create_client


@pytest.fixture
def office(users, create_client):
    return create_client(users.office)


@pytest.fixture
def installation(tmp_path):
    """An empty installation, used from outside through the `xuejian` command."""
    with Installation(tmp_path) as empty:
        yield empty


@pytest.fixture
def command(db, tmp_path, monkeypatch, capsys):
    """The same command in this process and on the tests' database, which is far quicker."""
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.chdir(tmp_path)
    return InProcessCommand(tmp_path, capsys)


@pytest.fixture
def page():
    """A page in Chromium that reads English, and fails the test if its console shows an error."""
    if not (chromium := next(filter(None, map(shutil.which, CHROMIUM_COMMANDS)), None)):
        skip_missing_program("chromium")
    errors = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        page = browser.new_page(locale="en-GB", reduced_motion="reduce")  # drawing is slow
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
        browser.close()
    assert errors == []
