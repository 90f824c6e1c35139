"""Measures how many rows one launcher can take in and store, and whether its memory grows with the sweep.

    python benchmarks/launcher.py [CASES...]

Everything is real but the judging: workers expand points, make rows and send them through Ray, and the launcher stores
them. The workers share the machine with it. "Launcher" is the command's process and its controller together.
"""

import itertools
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
import types
from pathlib import Path

SIZES = [100_000, 1_000_000]
# Batches this small show what a task costs apart from its rows.
SMALL_BATCH_POINTS = 3_000
SPEC = """
name: idle
op: Convolution
axes: {{channels: {channels}, size: {sizes}, kernel: [3], stride: [1], pad: [0], no_bias: [false]}}
params: {{kernel: ["${{kernel}}"], num_filter: "${{channels}}"}}
inputs: {{data: [1, "${{channels}}", "${{size}}"]}}
"""
CASES_A_POINT = 27
# Python runs this as `sitecustomize` in each process of a measurement. It replaces the judge in Ray's workers,
# and in the controller, from which the first workers are forked.
PATCH_WORKERS = """
import sys
if any(word.endswith(("sweep.fleet.controller", "standin.py")) for word in sys.orig_argv):
    import launcher
    launcher.patch_worker({variant!r})
"""
# A core judges so many cases in a second: first for small cases, then for those of the audit.
CASE_RATES = (300, 120)
# The driver asks each node about its tasks every 3 s, by a task. This takes a node to have 16 cores.
QUESTIONS_A_CORE = 1 / 16 / 3


def no_work(point, *_):
    """Stands in for `judge_point`. Its numbers are random, since constants would be too easy to compress."""
    from sweep.model.verdict import TensorResult, Verdict

    names, kernel = ("output", "grad:data", "grad:weight", "grad:bias"), "convolution:jit:avx2"
    tensors = tuple(TensorResult(name, random.random(), random.random()) for name in names)
    return [
        Verdict("pass", "reference", None, None, None, random.random(), tensors, kernel, kernel, random.random())
        for _ in point.cases
    ]


def patch_worker(variant: str) -> None:
    """Makes this Ray worker judge with `no_work`, and changes how it hands back its batches to suit the variant."""
    from sweep.fleet.worker import batch
    from sweep.judge import point

    point.judge_point = no_work
    if variant == "no_own_files":
        # The launcher has to make every file, as it does on a small fleet.
        batch.OWN_FILE_ROWS = math.inf
    elif variant == "one_point_tasks":
        # The worker's clock leaps, so it hands each batch back after the first point.
        batch.time = types.SimpleNamespace(monotonic=itertools.count(step=60).__next__)


def measure(cases: int, folder: Path) -> dict[str, float]:
    """Runs a sweep of about so many cases, and returns the launcher's rows, tasks, time, CPU time and peak memory."""
    import psutil

    from sweep.fleet.cluster import EMBEDDED
    from sweep.fleet.link import Link
    from sweep.launch.collect import collect
    from sweep.launch.options import Progress, RunOptions
    from sweep.launch.prepare import prepare
    from sweep.store.lock import Lock

    class Meter(Progress):
        def __init__(self) -> None:
            self.processes = [psutil.Process(), *psutil.Process().children()]
            self.first = self.peak = None
            self.tasks = self.done = 0

        def cpu(self) -> float:
            return sum(sum(process.cpu_times()[:2]) for process in self.processes)

        def update(self, done: int, total: int, failing: int) -> None:
            self.tasks += done > self.done
            self.done = done
            if done and not self.first:
                self.first = time.monotonic(), self.cpu(), done
            if done == total:
                self.peak = [peak_megabytes(process.pid) for process in self.processes]
                self.controller_cpu = sum(self.processes[1].cpu_times()[:2])

    sides = round((cases / CASES_A_POINT) ** 0.5 + 0.5)
    spec = folder / "idle.yaml"
    spec.write_text(SPEC.format(channels=list(range(1, sides + 1)), sizes=list(range(3, sides + 3))))
    with Link(EMBEDDED) as link:
        meter = Meter()
        manifest, work = prepare(RunOptions([str(spec)], backends=["native"]), EMBEDDED, link, meter)
        collect(folder, Lock(), manifest, work, link, meter)
        began, cpu, done = meter.first
        seconds, cpu = time.monotonic() - began, time.process_time() + meter.controller_cpu - cpu
    assert manifest.complete, manifest.stopped
    megabytes = peak_megabytes(os.getpid()) + meter.peak[1]
    return {"rows": meter.done - done, "tasks": meter.tasks - 1, "seconds": seconds, "cpu": cpu, "megabytes": megabytes}


def peak_megabytes(pid: int) -> float:
    """Returns the most memory that the process has held. psutil does not report that on Linux."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


def in_new_process(cases: int, variant: str) -> dict[str, float]:
    """Calls `measure` in a new process, whose Ray workers call `patch_worker` when they start."""
    here = Path(__file__).resolve().parent
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sitecustomize.py").write_text(PATCH_WORKERS.format(variant=variant))
        env = os.environ | {"PYTHONPATH": os.pathsep.join([folder, str(here), str(here.parent)])}
        return json.loads(subprocess.check_output([sys.executable, __file__, "--one", str(cases)], env=env))


def main() -> None:
    if sys.argv[1:2] == ["--one"]:
        with tempfile.TemporaryDirectory() as folder:
            print(json.dumps(measure(int(sys.argv[2]), Path(folder))))
        return
    sizes = [int(word) for word in sys.argv[1:]] or SIZES
    runs = [in_new_process(cases, "no_work") for cases in sizes]
    for cases, run in zip(sizes, runs, strict=True):
        print(f"{cases:>10,} cases: {run['rows'] / run['seconds']:,.0f} rows a second, {run['megabytes']:.0f} MB")
    print(f"memory, largest over smallest: {runs[-1]['megabytes'] / runs[0]['megabytes']:.2f}")

    small = in_new_process(min(SMALL_BATCH_POINTS * CASES_A_POINT, sizes[0]), "one_point_tasks")
    per_task, per_row = costs(in_new_process(sizes[-1], "no_own_files"), small)
    per_filed_row = (runs[-1]["cpu"] - per_task * runs[-1]["tasks"]) / runs[-1]["rows"]
    print(f"the launcher's CPU: {per_task * 1e3:.2f} ms a task, and {per_row * 1e6:.1f} microseconds a row,")
    print(f"or {per_filed_row * 1e6:.2f} in a batch that comes as a file")
    for rate in CASE_RATES:
        loads = {n: n * core_cost(n, rate, per_task, per_row, per_filed_row) for n in range(10, 20_010, 10)}
        fed = min((n for n, load in loads.items() if load >= 1), default=20_010) - 10
        each = f"{loads[2000] / 2:.2f} ms for each busy core-second of 2,000"
        print(f"worked out from that, at {rate} cases a second on each core: {each}, and up to {fed:,} cores")


def costs(large: dict[str, float], small: dict[str, float]) -> tuple[float, float]:
    """Works out the launcher's CPU time for a task and for a row, from two runs that mix them differently."""
    determinant = large["rows"] * small["tasks"] - small["rows"] * large["tasks"]
    per_task = (small["cpu"] * large["rows"] - large["cpu"] * small["rows"]) / determinant
    return per_task, (large["cpu"] * small["tasks"] - small["cpu"] * large["tasks"]) / determinant


def core_cost(cores: int, rate: float, per_task: float, per_row: float, per_filed_row: float) -> float:
    """Returns the launcher's CPU time for each second of one busy core. A batch is cut to half of its limit."""
    from sweep.fleet.driver.backlog import batch_seconds
    from sweep.fleet.worker.batch import OWN_FILE_ROWS

    seconds = batch_seconds(cores) / 2
    rows = rate * (per_filed_row if rate * seconds >= OWN_FILE_ROWS else per_row)
    return (1 / seconds + QUESTIONS_A_CORE) * per_task + rows


if __name__ == "__main__":
    main()
