"""Injects random faults into real Ray nodes while they sweep a correct operator: python -m benchmarks.soak

Each host has its own network and processes. A run that ends early is resumed, and a finished one must have every case
once, and all of them passed. Exits 1 otherwise.
"""

import argparse
import contextlib
import json
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import psutil

from scripts.offline import is_offline, leave_the_network
from tests.fleet.hosts import Network
from tests.fleet.running import manifest, named, rows, serving_probes

CASES = 3456
WORKERS = ("birch", "cedar", "damson")
# A node stays broken for one of these numbers of seconds. Some end before the driver notices, some after, and some
# after Ray has declared the node dead.
LENGTHS = (2, 2, 5, 5, 10, 10, 35, 70)


class Faults:
    """Injects faults. Each fault's method returns whether it found something to strike.

    A fault that lasts is undone later by `mend`, so several can overlap.
    """

    def __init__(self, network, disk, chance):
        self.network, self.disk, self.chance = network, disk, chance
        self.hosts = [network.hosts[name] for name in WORKERS]
        self.run = None
        # `broken` tells when and how to mend each broken thing. `starting` has the thread that last started each node.
        self.broken, self.starting = {}, {}

    def signal_one(self, find, number):
        """Sends a signal to a random process among those that `find` chooses on the hosts that are not broken."""
        victims = [found for host in self.hosts if host not in self.broken for found in find(host.processes())]
        with contextlib.suppress(psutil.Error, IndexError):
            self.chance.choice(victims).send_signal(number)
            return True
        return False

    def break_node(self, strike, mend):
        # One node is spared, so that the sweeps go on.
        if not (whole := [host for host in self.hosts if self.is_up(host)])[1:]:
            return False
        strike(host := self.chance.choice(whole))
        self.broken[host] = time.monotonic() + self.chance.choice(LENGTHS), lambda: mend(host)
        return True

    def is_up(self, host):
        busy = host in self.broken or (host in self.starting and self.starting[host].is_alive())
        return not busy and named(host.processes(), "raylet/raylet")

    def mend(self, everything=False):
        """Undoes the faults whose time is up, or all of them, and restarts Ray where it has died."""
        for thing, (when, mend) in list(self.broken.items()):
            if everything or time.monotonic() > when:
                mend()
                del self.broken[thing]
        # A real host's supervisor would restart Ray too.
        for host in self.hosts:
            idle = host not in self.broken and not (host in self.starting and self.starting[host].is_alive())
            if idle and not self.is_up(host):
                host.kill_ray()
                self.starting[host] = threading.Thread(target=self.start, args=[host])
                self.starting[host].start()

    def start(self, host):
        # On a busy machine it may time out, and `mend` then tries again.
        with contextlib.suppress(AssertionError):
            self.network.start_ray(host)

    def kill_probe(self):
        return self.signal_one(lambda processes: named(processes, "sweep.probe.server"), signal.SIGKILL)

    def freeze_probe(self):
        return self.signal_one(serving_probes, signal.SIGSTOP)

    def kill_worker(self):
        return self.signal_one(lambda processes: named(processes, "ray::judge_batch"), signal.SIGKILL)

    def freeze_worker(self):
        return self.signal_one(lambda processes: named(processes, "ray::judge_batch"), signal.SIGSTOP)

    def kill_node(self):
        return self.break_node(lambda host: host.kill_ray(), lambda host: None)

    def freeze_node(self):
        return self.break_node(lambda h: h.signal_all(signal.SIGSTOP), lambda h: h.signal_all(signal.SIGCONT))

    def cut_link(self):
        return self.break_node(lambda h: self.network.plug(h, "down"), lambda h: self.network.plug(h, "up"))

    def kill_launcher(self):
        for launcher in named(self.run.family(), "-m sweep "):
            launcher.kill()
        return True

    def fill_disk(self):
        ballast = self.network.launcher.path(self.disk / "ballast")
        with contextlib.suppress(OSError), ballast.open("wb", buffering=0) as file:
            while file.write(bytes(4096)):
                pass
        self.broken[ballast] = time.monotonic() + 8, ballast.unlink
        return True


WEIGHTS = {
    Faults.kill_probe: 25,
    Faults.freeze_probe: 8,
    Faults.kill_worker: 20,
    Faults.freeze_worker: 12,
    Faults.kill_node: 6,
    Faults.freeze_node: 12,
    Faults.cut_link: 12,
    Faults.kill_launcher: 2,
    Faults.fill_disk: 2,
}


def soak(network, scratch, count, seed):
    """Runs sweeps until `count` faults have struck. Returns the faults by kind, and what became of the cases."""
    disk, chance = scratch / "disk", random.Random(seed)
    disk.mkdir()
    network.launcher.run("mount", "-t", "tmpfs", "-o", "size=16m", "none", disk)
    network.start_ray(network.head, "--num-cpus=0", "--include-dashboard=false")
    cluster = scratch / "cluster.yaml"
    cluster.write_text(json.dumps({"address": network.address, "pools": [{"name": "all", "backends": ["mkldnn"]}]}))
    faults, struck, totals = Faults(network, disk, chance), Counter(), Counter()
    planned = chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=count)
    while planned:
        out = disk / f"run-{totals['sweeps']}"
        seen, status = network.launcher.path(out), None
        while status not in (0, 1):
            command = ["run", "convolution", "--cluster", cluster, "--timeout", 15, "--out", out]
            command = ["resume", out] if (seen / "run.json").exists() else command
            totals["starts"] += 1
            faults.run = network.sweep(scratch / f"log-{totals['starts']}", *command, "--wait", 300)
            while (status := faults.run.process.poll()) is None:
                time.sleep(chance.uniform(0.5, 4))
                faults.mend(everything=not planned)
                working = any(serving_probes(host.processes()) for host in faults.hosts if host not in faults.broken)
                with contextlib.suppress(psutil.Error):
                    # A fault that finds nothing to strike goes to the end of the queue.
                    if planned and working and (fault := planned.pop(0))(faults):
                        struck[fault.__name__] += 1
                    elif planned and working:
                        planned.append(fault)
            print(f"{struck.total()} faults so far; `{command[0]}` exited {status}", flush=True)
        found = rows(seen)
        cases = len({row["case_id"] for row in found})
        wrong = [row for row in found if row["status"] != "pass"]
        for row in wrong:
            print(f"{row['status']}: {row['message']}")
        totals.update(sweeps=1, cases=cases, lost=CASES - cases, doubled=len(found) - cases, not_passed=len(wrong))
        totals.update(retried=sum(row["attempts"] > 1 for row in found), incomplete=not manifest(seen)["complete"])
    faults.mend(everything=True)
    for thread in faults.starting.values():
        thread.join()
    return struck, totals


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder for the runs' logs")
    options = parser.parse_args()
    if not is_offline():
        leave_the_network()
    # Ray lowers its workers' priority, and here they share the cores with every host's daemons.
    os.environ.setdefault("RAY_worker_niceness", "0")
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as temporary, Network(["ash", *WORKERS]) as network:
        (scratch := options.keep or Path(temporary)).mkdir(exist_ok=True)
        struck, totals = soak(network, scratch.resolve(), options.faults, options.seed)
    print(f"{struck.total()} faults in {time.monotonic() - began:.0f} s:", dict(struck.most_common()))
    print(dict(totals))
    sys.exit(any(totals[name] for name in ("lost", "doubled", "not_passed", "incomplete")))


if __name__ == "__main__":
    main()
