import json
from dataclasses import replace
from pathlib import Path

import pytest

from tests.judging import judge, written


@pytest.fixture(scope="session")
def judge_replaced(default_build, tmp_path_factory):
    """Judges a spec on a real build in which an operator is replaced, as planted/sitecustomize.py describes."""
    folder = tmp_path_factory.mktemp("replaced")
    control = folder / "replacement.json"
    env = {"PYTHONPATH": str(Path(__file__).parent / "planted"), "REPLACEMENT": str(control)}
    build = replace(default_build, env=default_build.env | env)

    def run(text, op, result="real", gradients=None):
        control.write_text(json.dumps([op, result, gradients]))
        # The replacement is an autograd.Function, and MXNet 1 ignores the request add for those.
        kind = "grad_req: [write]" if gradients else "phases: [inference]"
        return judge(written(folder, f"{text}\nmodes: [imperative]\n{kind}"), build)

    return run
