"""Skip markers for tests that need data or programs from outside the repository."""

import os
from pathlib import Path

import pytest

SHARED_DIRECTORY = Path(__file__).resolve().parents[3] / "shared"
IS_CI = os.environ.get("CI") == "true"

needs_shared = pytest.mark.skipif(
    not (IS_CI or SHARED_DIRECTORY.is_dir()),
    reason="the public data and sample files are not at ../shared",
)


def skip_missing_program(program):
    """Skip the test because `program` is not installed, or fail it in CI."""
    (pytest.fail if IS_CI else pytest.skip)(f"{program} is not installed")
