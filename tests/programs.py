"""System programs that some tests need."""

import os
import shutil

import pytest


def lacking(reason):
    """Skip the test, except in CI, where nothing may be skipped."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def need(program):
    return shutil.which(program) or lacking(f"{program} is not installed")
