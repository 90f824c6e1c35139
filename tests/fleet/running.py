"""Starting a sweep in the background, finding its processes, and reading what it stored."""

import contextlib
import json
import os
import subprocess
import sys
import time
from collections import Counter

import psutil
import pyarrow.parquet as pq

SWEEP = [sys.executable, "-m", "sweep"]
# A corner of the convolution sweep that lasts long enough to be disturbed: 48 points and 864 cases.
CORNER = "channels == 16 and size == 32 or channels == 1 and dim == 1 and size == 7"
SMALL = ["convolution", "--backend", "mkldnn", "--where", CORNER]
SMALL_CASES = 864
# Three points and nine cases.
RELU = "op: relu\naxes: {n: [2, 3, 4]}\ninputs: {data: ['${n}', 3]}\n"
WAITING = """
import os, time, mxnet as mx

class Waits(mx.gluon.Block):
    def forward(self, x):
        time.sleep(0 if os.path.exists(%r) else 0.2)
        return x * 2

def make():
    return Waits()
"""


def waiting_spec(folder, points):
    """Its cases sleep until the folder has a file `go`, so there is a backlog for as long as a test needs one."""
    write(folder / "waits.py", WAITING % str(folder / "go"))
    spec = {"block": "waits.py:make", "axes": {"n": list(range(1, points + 1))}, "inputs": {"data": ["${n}"]}}
    ways = {"grad_req": ["write"], "modes": ["imperative"], "backends": ["native"]}
    return write(folder / "waits.yaml", json.dumps(spec | ways))


def rows(folder):
    return pq.read_table(folder / "cases").to_pylist()


def manifest(folder):
    return json.loads((folder / "run.json").read_text())


def verdicts(folder):
    """By case and backend, each of which must be there once."""
    found = rows(folder)
    assert set(Counter((row["case_id"], row["backend"], row["pool"]) for row in found).values()) == {1}
    return {(row["case_id"], row["backend"]): (row["status"], row["symptom"], row["tensor"]) for row in found}


def write(path, text):
    path.write_text(text)
    return path


def until(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "what the test waited for never happened"
        time.sleep(0.1)
    return found


def named(processes, text):
    found = []
    for process in processes:
        with contextlib.suppress(psutil.Error):
            if text in " ".join(process.cmdline()):
                found.append(process)
    return found


def serving_probes(processes):
    """The children that probes have forked to run cases. While there is one, its worker has a batch."""
    probes, found = named(processes, "sweep.probe.server"), []
    for probe in probes:
        with contextlib.suppress(psutil.Error):
            if probe.parent() in probes:
                found.append(probe)
    return found


def alive(processes):
    found = []
    for process in processes:
        with contextlib.suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


class Background:
    def __init__(self, command, log, env=None, **options):
        self.log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                list(map(str, command)),
                stdout=output,
                stderr=output,
                env=os.environ | (env or {}),
                start_new_session=True,
                **options,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            os.killpg(self.process.pid, 9)
            self.process.wait()
        print(self.output)

    @property
    def output(self):
        return self.log.read_text()

    def family(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def until(self, condition):
        def check():
            ended, found = self.process.poll() is not None, condition()
            assert found or not ended, self.output
            return found

        return until(check)

    def wait(self):
        return self.process.wait(600)
