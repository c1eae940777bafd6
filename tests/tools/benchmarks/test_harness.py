import os
import subprocess
import sys

from tests.support.installation import ROOT


def run_benchmarks(*arguments, **settings):
    command = [sys.executable, "-m", "tools.benchmarks", *arguments]
    environment = os.environ | settings
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, encoding="utf-8")


def test_a_suite_prints_its_table_and_leaves_the_real_installation_alone(tmp_path):
    real_settings = {
        "XUEJIAN_DATA_DIR": str(tmp_path / "data"),
        "DATABASE_URL": f"sqlite:///{tmp_path}/db",
    }
    process = run_benchmarks("mail", "--small", "--seed", "7", **real_settings)
    assert process.returncode == 0, process.stderr
    preface, title, table = process.stdout.strip().split("\n\n")
    assert (preface.split(".")[0], title) == ("Seed 7", "### Mail")
    assert [line.split("|")[1].strip() for line in table.splitlines()] == [
        "Work",
        "---",
        "`outbox --send-now`, 100 messages",
    ]
    assert list(tmp_path.iterdir()) == []


def test_an_unknown_suite_is_named():
    process = run_benchmarks("mail", "post")
    assert (process.returncode, process.stdout) == (2, "")
    assert process.stderr.endswith("no such suite: post\n")
