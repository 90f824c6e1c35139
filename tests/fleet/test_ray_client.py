"""A head that fails to start the server which Ray Client needs for each connection."""

import re
from pathlib import Path

import pytest
import ray

from sweep.errors import SweepError
from sweep.fleet.connect import attach, session
from tests.fleet.hosts import Network
from tests.fleet.running import RELU, rows, write

# Ray gives its servers the ports from this one up.
FIRST_SERVER_DIES = "import sys\nif '--port=23000' in sys.argv: sys.exit(1)\n"
SERVER_DIED = """Initialization failure from server:
Traceback (most recent call last):
  File "ray/util/client/server/proxier.py", line 757, in Datapath
    raise RuntimeError(
RuntimeError: Starting Ray client server failed. See ray_client_server_23000.err for detailed logs.
"""


@pytest.mark.ray
@pytest.mark.usefixtures("default_build")
def test_a_run_connects_again_when_its_server_dies(tmp_path):
    program = Path(ray.__file__).parent / "util/client/server/__main__.py"
    spec, out = write(tmp_path / "relu.yaml", RELU), tmp_path / "out"
    with Network(["ash"]) as network:
        # As the docs advise, which leaves the planted fault as the only one.
        network.start_ray(network.head, env={"GRPC_ENABLE_FORK_SUPPORT": "0"})
        # `ray start` returns before Ray Client's port is open.
        network.head.run("bash", "-c", f"until : </dev/tcp/{network.head.address}/10001; do sleep 0.2; done")
        options = "--cluster", f"ray://{network.head.address}:10001", "--backend=native", "--out", out
        planted = write(tmp_path / "dies.py", FIRST_SERVER_DIES + program.read_text())
        network.head.run("mount", "--bind", planted, program)
        with network.sweep(tmp_path / "log", "run", spec, *options) as run:
            assert run.wait() == 0
    assert re.findall(r"attempt \d of 5", run.output) == ["attempt 2 of 5"]
    assert [(row["node"], row["status"]) for row in rows(out)] == [("ash", "pass")] * 9


@pytest.mark.parametrize(
    ("error", "attempts", "words"),
    [
        (ConnectionAbortedError(SERVER_DIED), 5, ["ray_client_server_23000.err", "GRPC_ENABLE_FORK_SUPPORT=0"]),
        (RuntimeError("Version mismatch: the cluster has Ray 2.44.1"), 1, ["2.44.1", "Use the same Ray"]),
    ],
)
def test_only_a_failed_start_is_tried_again_and_not_for_ever(monkeypatch, tmp_path, error, attempts, words):
    calls, notes = [], []

    def init(address, **_):
        calls.append(address)
        raise error

    monkeypatch.setattr(ray, "init", init)
    monkeypatch.setattr(session, "require_reachable", lambda _: None)
    with pytest.raises(SweepError) as raised:
        attach.attach("ray://head:10001", tmp_path, notes.append)
    assert (len(calls), len(notes)) == (attempts, attempts - 1)
    assert all(word in str(raised.value) for word in words)
    assert "Traceback" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f'Traceback:\n  File "a.py", line 1\nKeyError: 1\n\n{SERVER_DIED}', SERVER_DIED.splitlines()[-1]),
        ('Traceback:\n  File "a.py", line 1\n    f()\n    ^^^\nOSError: two\n    lines\n', "OSError: two\n    lines"),
        ("no traceback\n  but two lines\n", "no traceback\n  but two lines"),
    ],
)
def test_of_another_process_s_traceback_only_the_last_exception_is_shown(text, cause):
    assert session.cause(RuntimeError(text)) == cause
