"""Cases that raise one after another share processes, and no error is recorded unless a fresh process raised it."""

import pytest

from tests.judging import breaking, judge, written

SPEC = "op: elemwise_mul\ninputs: {lhs: [3], rhs: [3]}\ngrad_req: {lhs: [write, add], rhs: [write, add]}\n"
# Each backward notes its process, and raises if the condition holds. Only the first case has no request `add`.
BACKWARD = """
import os
raised = []
def backward(executor):
    with open({log!r}, "a") as log:
        print(os.getpid(), file=log)
    if {condition}:
        raised.append(True)
        raise mx.MXNetError("Check failed: planted")
"""


@pytest.fixture
def outcome(default_build, tmp_path):
    """Gives each case's status and attempts, and the process of each run."""

    def run(condition):
        log = tmp_path / "processes"
        env = breaking(tmp_path, BACKWARD.format(log=str(log), condition=condition))
        rows = judge(written(tmp_path, SPEC), default_build, env=env)
        return [(row.verdict.status, row.verdict.attempts) for row in rows], log.read_text().split()

    return run


def test_each_error_runs_twice_and_has_one_process_to_itself(outcome):
    verdicts, runs = outcome("True")
    assert verdicts == [("error", 2)] * 4
    assert [runs.count(process) for process in dict.fromkeys(runs)] == [4, 1, 1, 1, 1]


def test_an_error_that_lingers_in_its_process_fails_no_other_case(outcome):
    verdicts, _ = outcome("raised or not executor.adds")
    assert verdicts == [("error", 2), ("pass", 1), ("pass", 1), ("pass", 1)]


def test_an_error_that_only_a_fresh_process_raised_is_run_again(outcome):
    verdicts, runs = outcome("not raised")
    assert verdicts == [("error", 2)] * 4
    assert len(set(runs)) == 8
