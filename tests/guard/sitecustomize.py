"""Keeps a test from installing a build or starting Ray, unless the test has the marker that says so.

tests/conftest.py imports this file. It also puts this folder on PYTHONPATH, so that every Python process that a test
starts, such as the `sweep` command, loads the file too.
"""

import os
import sys

# This variable lists the markers that the running test lacks.
LACKING = "SWEEP_TEST_LACKS"
# This variable names a file in which refusals are noted, because a test may expect its child to fail.
REFUSALS = "SWEEP_TEST_REFUSALS"

_DEEDS = {"build": "installs or uses a build of MXNet", "ray": "starts Ray"}


def require(marker):
    """Raises an error that names the marker, if the running test lacks it."""
    if marker in os.environ.get(LACKING, "").split():
        message = f"This test {_DEEDS[marker]}. Add @pytest.mark.{marker} to it."
        with open(os.environ[REFUSALS], "a") as refusals:
            print(message, file=refusals)
        raise RuntimeError(message)


def _check_new_process(event, arguments):
    if event != "subprocess.Popen":
        return
    program = os.path.basename(os.fsdecode(arguments[0]))
    words = [os.fsdecode(word) for word in arguments[1]]
    if program == "uv" and ("venv" in words or "install" in words):
        require("build")
    if program in ("ray", "raylet", "gcs_server") or "sweep.fleet.controller" in words:
        require("ray")


# A build may run on Python 3.7, which has no audit hooks.
if hasattr(sys, "addaudithook"):
    sys.addaudithook(_check_new_process)
