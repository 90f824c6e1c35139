"""A want of memory is called that, wherever it strikes, and is neither the build's defect nor sweep's."""

import pytest

from sweep.probe.channel import Channel
from tests import support
from tests.fleet.running import rows, write
from tests.judging import judge, written

pytestmark = pytest.mark.usefixtures("default_build")
ONE_CASE = "op: relu\ninputs: {data: [3]}\nphases: [inference]\n"
# Once it has run, the probe can hold its result of 200 MB and NumPy's copy, but not the bytes that are to be sent.
LIMITED = """
import resource, mxnet as mx

class Limited(mx.gluon.Block):
    def forward(self, x):
        y = mx.nd.zeros(50_000_000)
        y.wait_to_read()
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 300_000_000, -1))
        return y
"""
# A worker that has memory for one case at a time, and never for the request `add`.
SHORT_OF_MEMORY = """
import sys

class Patch:
    def find_spec(self, name, *_):
        if name == "sweep.store.rows":
            import numpy, sweep.judge.baseline as module
            real = module.judge_point
            def judge_point(point, *rest):
                if len(point.cases) > 1 or point.cases[0].grad_req["data"] == "add":
                    numpy.empty(1 << 58, "uint8")
                return real(point, *rest)
            module.judge_point = judge_point

sys.meta_path.insert(0, Patch())
"""


def is_for_memory(status, reason, message):
    return (status, reason, "ran out of memory" in message, "smaller shapes" in message) == (
        "inconclusive",
        "memory",
        True,
        True,
    )


def test_a_result_that_the_probe_cannot_send(default_build, tmp_path):
    write(tmp_path / "limited.py", LIMITED)
    spec = written(tmp_path, "block: limited.py:Limited\ninputs: {x: [3]}\nphases: [inference]\nmodes: [imperative]")
    [(_, _, verdict)] = judge(spec, default_build)
    assert is_for_memory(verdict.status, verdict.reason, verdict.message), verdict


def test_a_result_that_the_worker_cannot_receive(default_build, tmp_path, monkeypatch):
    spec = written(tmp_path, ONE_CASE)

    def unpack(self, packed):
        raise MemoryError

    with monkeypatch.context() as patch:
        unpack.__qualname__ = "Channel.unpack"
        patch.setattr(Channel, "unpack", unpack)
        [(_, _, verdict)] = judge(spec, default_build)
    assert is_for_memory(verdict.status, verdict.reason, verdict.message), verdict
    assert judge(spec, default_build)[0].verdict.status == "pass"


@pytest.mark.ray
def test_only_the_case_that_the_worker_cannot_hold_goes_unjudged(tmp_path):
    write(tmp_path / "sitecustomize.py", SHORT_OF_MEMORY)
    spec = write(tmp_path / "relu.yaml", "op: relu\ninputs: {data: [3]}\n")
    env = {"PYTHONPATH": f"{tmp_path}:{support.ROOT}"}
    done = support.sweep("run", spec, "--backend", "native", "--out", tmp_path / "run", env=env)
    assert "bug to report" not in done.stdout + done.stderr
    found = {dict(row["grad_req"])["data"]: row for row in rows(tmp_path / "run")}
    assert {request: row["status"] for request, row in found.items()} == {
        "null": "pass",
        "write": "pass",
        "add": "inconclusive",
    }
    assert "ran out of memory" in found["add"]["message"]


@pytest.mark.ray
def test_rays_kill_for_memory_is_called_that(tmp_path):
    """Under this threshold, Ray takes any node for one that is out of memory."""
    env = {"RAY_memory_usage_threshold": "0.00001", "RAY_memory_monitor_refresh_ms": "100"}
    write(tmp_path / "waits.py", "import time\ndef make():\n    time.sleep(600)\n")
    spec = write(
        tmp_path / "waits.yaml", "block: waits.py:make\ninputs: {x: [3]}\nphases: [inference]\nmodes: [imperative]"
    )
    done = support.sweep("run", spec, "--backend", "native", "--workers", 1, "--out", tmp_path / "run", env=env)
    output = done.stdout + done.stderr
    assert (done.returncode, "ran out of memory" in done.stdout, "fewer --workers" in done.stdout) == (3, True, True), (
        output
    )
    assert "died" not in output
