"""Installing the project into a clean environment, and running it from another directory."""

import subprocess
import sys
import venv

import pytest
from playwright.sync_api import expect

from tests.support.installation import ROOT, Installation

pytestmark = pytest.mark.installs


def build_wheel(directory):
    subprocess.run(
        [sys.executable, "-m", "build", "--outdir", directory / "dist", ROOT], check=True
    )
    return next((directory / "dist").glob("*.whl"))


def get_git_url(directory):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("get_source", [build_wheel, get_git_url])
def test_the_demo_has_its_styles_charts_and_chinese(get_source, tmp_path, page):
    venv.create(tmp_path / "env", with_pip=True)
    bin_directory = tmp_path / "env" / "bin"
    subprocess.run([bin_directory / "pip", "install", "--quiet", get_source(tmp_path)], check=True)
    with Installation(tmp_path, [bin_directory / "xuejian"]) as installation:
        page.goto(installation.serve("--demo"))
        page.get_by_role("button", name="Teacher", exact=True).click()
        page.get_by_role("button", name="中文").click()
        page.locator("#menu").get_by_role("link", name="我的评价结果").click()
        expect(page.get_by_role("heading", name="计算过程")).to_be_visible()
        expect(page.locator(".radar polygon")).to_have_count(2)
        expect(page.locator(".top-bar")).to_have_css("background-color", "rgb(20, 50, 77)")
        expect(page.locator(".btn").last).to_have_css("border-radius", "4px")
        page.goto("about:blank")
