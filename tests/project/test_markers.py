"""A test that lacks the marker `build` or `ray` fails, and is told which one to add."""

import re
import subprocess
import sys

import pytest

from tests.support import ROOT

UNMARKED = """
import contextlib
from sweep.builds.install import ensure
from tests import support

def test_names_a_build():
    support.need(support.DEFAULT_BUILD)

def test_installs_a_build_and_hides_the_error():
    with contextlib.suppress(Exception):
        ensure(support.DEFAULT_BUILD)

def test_starts_ray_in_a_child(tmp_path):
    support.sweep("run", "absent.yaml", cwd=tmp_path)

def test_needs_neither():
    pass
"""


@pytest.mark.slow
def test_the_guard_names_the_missing_marker(tmp_path):
    (tmp_path / "test_unmarked.py").write_text(UNMARKED)
    options = "-c", ROOT / "pyproject.toml", "-p", "tests.conftest", "-p", "no:cacheprovider", "-rN"
    command = [sys.executable, "-m", "pytest", *options, tmp_path / "test_unmarked.py"]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert "3 failed, 1 passed" in report, report
    assert re.findall(r"Add @pytest\.mark\.(\w+)", report) == ["build", "build", "ray"]
