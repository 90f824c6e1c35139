"""Measures what one command costs, together with every process that it starts, and prints such figures."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    # This has the largest resident size that each kind of process reached, in MB.
    peaks: dict
    output: str


def report(what, figure, target=None, met=None):
    verdict = "" if target is None else f"  (target {target}: {'met' if met else 'MISSED'})"
    print(f"  {what:<58}{figure}{verdict}", flush=True)


def busy_seconds():
    """Returns the seconds that our cores have worked so far, for any process but this one.

    Nothing waits for Ray's processes when they end, so no parent could add up their time.
    """
    times = psutil.cpu_times(percpu=True)
    ours = [times[core] for core in os.sched_getaffinity(0)]
    return sum(core.user + core.nice + core.system + core.irq + core.softirq for core in ours) - time.process_time()


def measure(*command, env=None, cwd=None, watch_memory=False, statuses=(0,)):
    """Runs a command and returns its cost, or exits if its status is not among `statuses`.

    `watch_memory` polls every process of the command. That takes from the cores, so leave it off to measure wall time.
    """
    with tempfile.TemporaryFile("w+") as output:
        peaks, started, busy = {}, time.perf_counter(), busy_seconds()
        variables = os.environ | (env or {})
        child = subprocess.Popen(list(map(str, command)), env=variables, cwd=cwd, stdout=output, stderr=output)
        while watch_memory and child.poll() is None:
            note_peaks(child.pid, peaks)
            time.sleep(0.05)
        if not watch_memory:
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode, peaks = os.waitstatus_to_exitcode(status), {"command": usage.ru_maxrss * 1024 / 1e6}
        seconds, cpu_seconds = time.perf_counter() - started, busy_seconds() - busy
        output.seek(0)
        text = output.read()
    if child.returncode not in statuses:
        sys.exit(f"{' '.join(child.args)} ended with status {child.returncode}:\n{text[-4000:]}")
    return Cost(seconds, cpu_seconds, peaks, text)


def note_peaks(pid, peaks):
    """Updates `peaks` with the peak memory of a process and of its descendants, by kind of process."""
    with suppress(psutil.Error):
        for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
            with suppress(psutil.Error, OSError, IndexError):
                kilobytes = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
                kind = "launcher" if process.pid == pid else kind_of(process)
                peaks[kind] = max(peaks.get(kind, 0), kilobytes * 1024 / 1e6)


def kind_of(process):
    for sign, kind in (("sweep.probe.server", "probe"), ("sweep.fleet.controller", "controller")):
        if sign in " ".join(process.cmdline()):
            return kind
    return "worker" if process.name().startswith("ray::") else process.name()
