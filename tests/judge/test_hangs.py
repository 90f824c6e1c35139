"""A case is suspected of hanging after a short wait, and only the full wait ever makes it a `timeout` or `flaky`."""

import json

import pytest

from sweep.builds.supervise import Probe, ProbeEnded
from tests import support
from tests.judging import breaking, judge, written

SPEC = "op: tanh\ninputs: {data: [4, 5]}\ngrad_req: [write, add]\n"
SHORT, FULL = 0.3, 3
# `calls` counts the backwards of the process. The case with `add` is the second, unless its process is fresh.
BACKWARD = """
import ctypes, os, time
calls = []
def backward(executor):
    calls.append(executor.adds)
    if executor.adds:
        {}
"""


@pytest.fixture
def outcome(default_build, tmp_path, monkeypatch):
    """Gives the verdict of the case with `add`, which runs a statement, and each wait that ran out."""
    monkeypatch.setattr("sweep.judge.runner._SHORTEST_WAIT", SHORT)
    monkeypatch.setattr("sweep.judge.runner._TIMES_THE_SLOWEST", 0)
    waits, real = [], Probe.replies

    def replies(probe, calls, timeout):
        try:
            yield from real(probe, calls, timeout)
        except ProbeEnded as ended:
            if ended.no_result.status == "timeout":
                waits.append("full" if timeout >= FULL else "short")
            raise

    def run(statement, more="", suspects_hangs=True):
        env = breaking(tmp_path, BACKWARD.format(statement) + more)
        rows = judge(written(tmp_path, SPEC), default_build, env=env, timeout=FULL, suspects_hangs=suspects_hangs)
        assert rows[0].verdict.status == "pass"
        return rows[1].verdict, waits

    monkeypatch.setattr(Probe, "replies", replies)
    return run


@pytest.mark.parametrize(("condition", "status"), [("True", "timeout"), ("calls[1:]", "flaky")])
def test_a_hang_is_waited_out_only_once(outcome, condition, status):
    verdict, waits = outcome(f"time.sleep(1000 if {condition} else 0)")
    assert (verdict.status, verdict.symptom, verdict.attempts) == (status, "timeout", 2)
    assert "no result within 3 s" in verdict.message
    assert (waits[-2:], waits.count("full")) == (["short", "full"], 1)


def test_a_slow_case_passes_as_if_it_had_not_been_suspected(outcome):
    verdict, waits = outcome("time.sleep(0.7)")
    assert (verdict.status, verdict.reason, verdict.attempts, set(waits)) == ("pass", None, 1, {"short"})


def test_a_slow_case_still_meets_what_the_case_before_it_left(outcome):
    wrong_later = "def forward(executor, outputs):\n    return [x + len(calls) for x in outputs]\n"
    verdict, waits = outcome("time.sleep(0.7)", wrong_later)
    assert (verdict.status, verdict.symptom, set(waits)) == ("flaky", "wrong_value", {"short"})


def test_a_crash_in_the_fresh_process_of_a_suspect_counts(outcome):
    verdict, waits = outcome("time.sleep(1000) if calls[1:] else ctypes.string_at(0)")
    assert (verdict.status, set(waits)) == ("crash", {"short"})


def test_a_timeout_that_was_given_is_never_cut_short(outcome):
    verdict, waits = outcome("time.sleep(0.7)", suspects_hangs=False)
    assert (verdict.status, waits) == ("pass", [])


@pytest.mark.ray
@pytest.mark.parametrize(("flags", "starts"), [((), 2), (("--timeout", "60"), 1)])
def test_a_run_suspects_hangs_unless_it_is_given_a_timeout(default_build, tmp_path, flags, starts):
    log = tmp_path / "starts"
    slow_once = f"print(file=open({str(log)!r}, 'a'), flush=True); time.sleep(4 * (os.path.getsize({str(log)!r}) == 1))"
    pool = {"name": "slow", "backends": ["native"], "env": breaking(tmp_path, BACKWARD.format(slow_once))}
    (cluster := tmp_path / "cluster.yaml").write_text(json.dumps({"address": "local", "pools": [pool]}))
    (spec := tmp_path / "tanh.yaml").write_text(SPEC.replace("write, ", ""))
    assert support.sweep("run", spec, "--cluster", cluster, "--out", tmp_path / "run", *flags).returncode == 0
    assert log.stat().st_size == starts


def test_a_hang_that_a_shuffled_heap_ends_is_not_waited_out_in_a_spec_that_has_crashed(
    outcome, default_build, tmp_path
):
    hang = "time.sleep(1000) if calls[1:] else None"
    spec = "op: tanh\naxes: {n: [1, 4]}\ninputs: {data: ['${n}', 5]}\ngrad_req: [write, add]\n"
    crash = "def forward(executor, outputs):\n    return outputs if len(outputs[0]) > 1 else ctypes.string_at(0)\n"
    env = breaking(tmp_path, BACKWARD.format(hang) + crash)
    rows = judge(written(tmp_path, spec), default_build, env=env, timeout=FULL, suspects_hangs=True)
    assert [row.verdict.status for row in rows] == ["crash", "crash", "pass", "pass"]
