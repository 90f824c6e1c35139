"""Times sweep on two cores, beside its peers or beside an earlier commit. It needs a quiet machine.

python -m benchmarks.speed [--against COMMIT] [MEASURE...]
"""

import argparse
import functools
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from uv import find_uv_bin

from benchmarks.against import Comparison
from benchmarks.timing import measure, report
from scripts.offline import is_offline, leave_the_network
from sweep.builds.indexes import uv_settings
from sweep.builds.install import DEFAULT_BUILD, ensure, info
from sweep.fleet.hardware import describe
from sweep.shipped import shipped

SWEEP = Path(sys.executable).with_name("sweep")
CASES = 3456
# A longer sweep is the grid this many times over. What it costs beyond a single grid includes no start-up.
GRIDS = 3
FURTHER_CASES = CASES * (GRIDS - 1)


class Measures:
    """Has a method for each name in `NAMES`, whose docstring is printed as the title of its figures."""

    NAMES = ("loop", "standing", "xdist", "cpu", "workers", "start", "help", "plan", "memory")

    def __init__(self, scratch, repeats):
        self.scratch, self.repeats = scratch, repeats
        self.build = ensure(DEFAULT_BUILD)
        info(self.build)
        # The peers are copied out of the project, so that pytest finds none of its settings.
        self.peers = shutil.copy(Path(__file__).with_name("peers.py"), scratch)
        self.numbers = itertools.count()
        self.grids = functools.cache(self._grids)
        self.whole_loop = functools.cache(lambda: self.peer(self.peers, "loop"))

    def install_pytest(self):
        env, flags = uv_settings()
        command = [find_uv_bin(), "pip", "install", "--quiet", "--compile-bytecode", "--python", self.build.python]
        command += [*flags, *(["--offline"] if is_offline() else []), "--target", self.scratch / "pytest"]
        subprocess.run([*command, "pytest", "pytest-xdist"], env=env, check=True)

    def median(self, run, repeats=None):
        costs = sorted((run() for _ in range(repeats or self.repeats)), key=lambda cost: cost.seconds)
        return costs[len(costs) // 2]

    def write(self, spec):
        path = self.scratch / f"spec-{next(self.numbers)}.yaml"
        path.write_text(json.dumps(spec))
        return path

    def sweep(self, spec, cases, *flags, watch_memory=False):
        """Measures one `sweep run`, and exits unless exactly `cases` cases passed."""
        out = self.scratch / f"run-{next(self.numbers)}"
        cost = measure(SWEEP, "run", spec, "--backend", "mkldnn", "--out", out, *flags, watch_memory=watch_memory)
        sql = "select count(*) from cases where status = 'pass'"
        passed = int(measure(SWEEP, "query", out, "--sql", sql, "--format", "csv").output.split()[-1])
        if passed != cases:
            sys.exit(f"{passed} cases passed, and not {cases}.")
        return cost

    def _grids(self, count, workers):
        """Measures a sweep of the convolution grid, repeated `count` times."""
        if count == 1:
            run = functools.partial(self.sweep, "convolution", CASES, "--workers", workers)
            return self.median(run) if workers == 2 else run()
        spec = yaml.safe_load(shipped("specs/convolution.yaml").read_text())
        spec["axes"] = {"grid": list(range(count)), **spec["axes"]}
        return self.sweep(self.write(spec), CASES * count, "--workers", workers)

    def peer(self, *arguments, **env):
        # Without this switch each bind would print a line, which would slow the peer and flatter sweep.
        return measure(self.build.python, *arguments, env=self.build.env | {"MXNET_SUBGRAPH_VERBOSE": "0"} | env)

    def against(self, name, peer, times, ours=None):
        """Prints how much faster sweep is than a peer. The target is that it be `times` times as fast."""
        ours = (ours or self.grids(1, 2)).seconds
        report("sweep run convolution --backend mkldnn", f"{ours:.2f} s")
        report(name, f"{peer.seconds:.2f} s")
        report("times faster", f"{peer.seconds / ours:.2f}", times, peer.seconds / ours >= times)

    def loop(self):
        """The convolution sweep, start-up included, against a loop in one process"""
        self.against("one process, 15,552 runs", self.whole_loop(), 7)

    def standing(self):
        """The same, on a cluster that is already up"""
        cluster = self.write({"address": "local", "pools": [{"name": "local"}]})
        measure(SWEEP, "cluster", "up", cluster)
        try:
            ours = self.median(lambda: self.sweep("convolution", CASES, "--cluster", cluster))
        finally:
            measure(SWEEP, "cluster", "down", cluster)
        self.against("one process, 15,552 runs", self.whole_loop(), 10, ours)

    def xdist(self):
        """The same, against that loop split by point under pytest-xdist"""
        cost = self.peer("-m", "pytest", "-q", "-n", 2, self.peers, PYTHONPATH=str(self.scratch / "pytest"))
        self.against("pytest -n 2", cost, 2)

    def cpu(self):
        """CPU time for each further case, all processes together"""
        ours = (self.grids(GRIDS, 2).cpu_seconds - self.grids(1, 2).cpu_seconds) / FURTHER_CASES
        each_grid = self.peer(self.peers, "bare", GRIDS, OMP_NUM_THREADS="1").output.split()[-GRIDS:]
        bare = sum(map(float, each_grid[1:])) / FURTHER_CASES
        report("sweep", f"{ours * 1000:.2f} ms")
        report("bare bind, forward and backward", f"{bare * 1000:.2f} ms")
        report("ratio", f"{ours / bare:.2f}", "at most 1.4", ours / bare <= 1.4)

    def workers(self):
        """Two workers against one"""
        rates = [FURTHER_CASES / (self.grids(GRIDS, n).seconds - self.grids(1, n).seconds) for n in (1, 2)]
        report("further cases a second, with one and with two", f"{rates[0]:.0f}, {rates[1]:.0f}")
        report("ratio", f"{rates[1] / rates[0]:.2f}", 1.8, rates[1] / rates[0] >= 1.8)
        whole = self.grids(GRIDS, 1).seconds / self.grids(GRIDS, 2).seconds
        report(f"ratio over {CASES * GRIDS:,} cases, start-up included", f"{whole:.2f}")

    def start(self):
        """A run of one case, against starting and stopping Ray"""
        spec = {"op": "FullyConnected", "params": {"num_hidden": 3}, "inputs": {"data": [2, 4]}, "grad_req": ["write"]}
        ours = self.median(lambda: self.sweep(self.write(spec), 1)).seconds
        report("sweep run", f"{ours:.2f} s")
        if not is_offline():
            sys.exit("Stock Ray calls outside addresses, and no network namespace could be made to stop it.")
        code = "import ray; ray.init(); ray.shutdown()"
        with tempfile.TemporaryDirectory() as short:
            env = {"RAY_ADDRESS": "local", "RAY_TMPDIR": short, "RAY_USAGE_STATS_ENABLED": "0", "HOME": short}
            bare = self.median(lambda: measure(sys.executable, "-c", code, env=env)).seconds
        report("ray.init() and ray.shutdown()", f"{bare:.2f} s")
        report("ratio", f"{ours / bare:.2f}", "at most 1", ours <= bare)

    def help(self):
        """sweep --help"""
        seconds = self.median(lambda: measure(SWEEP, "--help"), repeats=9).seconds
        report("time", f"{seconds:.3f} s", "0.3 s", seconds <= 0.3)

    def plan(self):
        """sweep plan of 1,080,000,000 cases"""
        axes = {"batch": 200, "features": 200, "hidden": 1000}
        spec = {
            "op": "FullyConnected",
            "axes": {name: list(range(1, size + 1)) for name, size in axes.items()},
            "params": {"num_hidden": "${hidden}"},
            "inputs": {"data": "${[batch, features]}"},
        }
        cost = self.median(lambda: measure(SWEEP, "plan", self.write(spec)))
        if "1080000000" not in cost.output.replace(",", ""):
            sys.exit(f"The count is wrong:\n{cost.output}")
        report("time", f"{cost.seconds:.2f} s", "2 s", cost.seconds <= 2)
        report("memory", f"{cost.peaks['command']:.0f} MB", "200 MB", cost.peaks["command"] <= 200)

    def memory(self):
        """The peak memory of each kind of process in the convolution sweep"""
        peaks = self.sweep("convolution", CASES, watch_memory=True).peaks
        for kind, peak in sorted(peaks.items(), key=lambda entry: -entry[1]):
            report(kind, f"{peak:.0f} MB", "1,000 MB", peak <= 1000)


def listed(kind):
    return "\n".join(f"  {name:<13}{getattr(kind, name).__doc__}" for name in kind.NAMES)


def main():
    listing = f"measures:\n{listed(Measures)}\n\nmeasures with --against:\n{listed(Comparison)}"
    parser = argparse.ArgumentParser(description=__doc__, epilog=listing, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help="default: all")
    parser.add_argument("--repeats", type=int, default=3, help="the median of this many, for the short runs")
    parser.add_argument("--against", metavar="COMMIT", help="compare with this commit, in place of the peers")
    options = parser.parse_args()
    names = (Comparison if options.against else Measures).NAMES
    chosen = options.measures or names
    if unknown := set(chosen) - set(names):
        parser.error(f"no such measure: {', '.join(unknown)}")

    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as scratch:
        # As on users' machines, Python keeps the bytecode of a checkout.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        if options.against:
            bench = Comparison(Path(scratch), options.repeats, options.against)
        else:
            bench = Measures(Path(scratch), options.repeats)
        if "xdist" in chosen:
            bench.install_pytest()
        try:
            leave_the_network()
        except OSError as error:
            print(f"Staying on the network: {error.strerror}", file=sys.stderr)
        machine = describe()
        print(f"{machine['processor']}, {machine['cores']} cores, load {os.getloadavg()[0]:.1f}; {DEFAULT_BUILD}")
        for name in chosen:
            print(f"{getattr(bench, name).__doc__}:", flush=True)
            getattr(bench, name)()


if __name__ == "__main__":
    main()
