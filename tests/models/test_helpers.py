"""Idle workers check the pieces of a model. Whatever becomes of them, the rows are those of one worker."""

import pytest

from tests import support
from tests.fleet.running import rows, write

pytestmark = [pytest.mark.ray, pytest.mark.xdist_group("models")]
# Each process notes the pieces that it checks. A helper then meets its fate, and the task waits until one has begun.
WATCHED = """
import os, sys, time, traceback

class Patch:
    def find_spec(self, name, *_):
        if name == "sweep.store.rows":
            import sweep.oracles.stepwise as module
            real = module.compare_output
            def compare_output(*arguments):
                helps = any(frame.name == "_help" for frame in traceback.extract_stack())
                with open({folder!r} + ("/helper" if helps else "/task"), "a") as log:
                    log.write(".")
                if helps:
                    {fate}
                while {waits} and not os.path.exists({folder!r} + "/helper"):
                    time.sleep(0.05)
                return real(*arguments)
            module.compare_output = compare_output

sys.meta_path.insert(0, Patch())
"""


def run(folder, exported, workers, fate="pass"):
    write(folder / "sitecustomize.py", WATCHED.format(folder=str(folder), fate=fate, waits=workers > 1))
    ways = "phases: [train]\nmodes: [executor]\ngrad_req: {data: null, params: write}"
    spec = write(folder / "tower.yaml", f"model: {exported}/tower-symbol.json\ninputs: {{data: [2, 3, 6, 6]}}\n{ways}")
    flags = "--backend", "native", "--workers", workers, "--out", folder / "run"
    done = support.sweep("run", spec, *flags, env={"PYTHONPATH": f"{folder}:{support.ROOT}"})
    assert done.returncode == 0, done.stdout + done.stderr
    assert (folder / "helper").exists() == (workers > 1)
    return [[row[key] for key in ("case_id", "status", "reason", "tensors")] for row in rows(folder / "run")]


@pytest.fixture(scope="module")
def alone(exported, tmp_path_factory):
    return run(tmp_path_factory.mktemp("alone"), exported, 1)


@pytest.mark.parametrize("fate", ["pass", "os._exit(1)", "time.sleep(1000)"], ids=["helps", "dies", "hangs"])
def test_a_second_worker_changes_no_row(exported, alone, tmp_path, fate):
    assert run(tmp_path, exported, 2, fate) == alone
    assert alone[0][1:3] == ["pass", "anchored"]
