"""The commands that read results work where there is no glibc and no /proc, as on macOS or Alpine."""

import subprocess
import sys

import pytest

from tests.analysis.planting import bias_without_weight, plant
from tests.support import ROOT

WITHOUT_LINUX = """
import ctypes, importlib, os, pkgutil, sys

def refuse_proc(event, arguments):
    if event == "open" and str(arguments[0]).startswith("/proc/"):
        raise FileNotFoundError(arguments[0])

def look_up(self, name, real=ctypes.CDLL.__getitem__):
    if name in ("dlvsym", "mallopt", "mallinfo", "prctl"):
        raise AttributeError(name)
    return real(self, name)

ctypes.CDLL.__getitem__ = look_up
del os.sched_getaffinity, os.memfd_create
sys.addaudithook(refuse_proc)

import sweep.analysis
from sweep.cli.app import make_app

for module in pkgutil.walk_packages(sweep.analysis.__path__, "sweep.analysis."):
    importlib.import_module(module.name)
run = sys.argv[1]
for command in (
    ["query", run, "--named", "slowest"], ["explain", run], ["gate", run, "--baseline", run], ["compare", run, run],
    ["trend", run], ["report", run, "-o", run + ".html"], ["plan", "convolution"],
):
    assert not make_app()(command, standalone_mode=False) or command[0] == "explain", command
"""


@pytest.mark.slow
def test_the_reading_commands_need_nothing_of_linux(tmp_path):
    folder = plant(tmp_path / "run", bias_without_weight)
    done = subprocess.run([sys.executable, "-c", WITHOUT_LINUX, folder], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    assert "This script exits non-zero" in (tmp_path / "run.html").read_text()
