"""Counts how many of MXNet's past bugs the shipped specs and `explore` find, when nobody points them at one.

    python -m benchmarks.history [--budget 5m] [--jobs 2] [--keep DIR] [BUILD]...

On each build that has a bug of tests/cases/history, it runs the shipped specs at strength 2 and then explores, with
one worker, on the backends where the bugs are. Specs that have none of the bugs' operators could not count, and are
left out. Run it where Ray has no route out: scripts/offline.py.
"""

import argparse
import csv
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sweep.model.words import DEFECT_STATUSES
from sweep.spec.builds import catalog_of
from sweep.spec.filter import Overrides
from sweep.spec.load import load_specs
from sweep.store.reader import literals, open_results
from tests import support


def wrong(tensor, *symptoms):
    """Returns the SQL condition that a tensor whose name is LIKE `tensor` has one of these symptoms."""
    return f"len([t FOR t IN tensors IF t.name LIKE '{tensor}' AND t.symptom IN ({literals(symptoms)})]) > 0"


BAD = ("wrong_value", "not_written", "add_overwrote", "write_accumulated")
STATIC = "mode LIKE 'static%'"
# Each bug has the operators that a failing case must contain, and SQL that tells its failure from their other ones.
BUGS = {
    "batch-norm-add": ("BatchNorm", f"{wrong('grad:data', 'add_overwrote')} OR {wrong('grad:beta', 'add_overwrote')}"),
    "convolution-3d-then-batch-norm": ("Convolution BatchNorm", "message LIKE '%is_view%'"),
    "convolution-bias-without-weight": ("Convolution", f"grad_req['weight'] = 'null' AND {wrong('grad:bias', *BAD)}"),
    "convolution-reshape-transpose": ("Convolution Reshape", f"calls = 1 AND {wrong('output%', 'wrong_value')}"),
    "convolution-then-concat": ("Convolution Concat", "status = 'error' AND message LIKE '%size%'"),
    "deconvolution-stride-and-dilate": (
        "Deconvolution",
        "regexp_matches(params['stride'], '[2-9]') AND regexp_matches(params['dilate'], '[2-9]')"
        f" AND {wrong('output', *BAD)}",
    ),
    "elemwise-add-static-alloc": ("elemwise_add", f"{STATIC} AND status = 'error'"),
    "elemwise-add-then-identity": ("elemwise_add identity", f"{STATIC} AND {wrong('grad:%', *BAD)}"),
    # Any operators will do, so all the specs of graphs are run.
    "fan-out-add": ("", f"op LIKE '%,%' AND map_values(grad_req) = ['add'] AND {wrong('grad:%', *BAD)}"),
    "fully-connected-bias-without-weight": (
        "FullyConnected",
        f"grad_req['weight'] = 'null' AND {wrong('grad:bias', *BAD)}",
    ),
    "gelu-approximated": ("LeakyReLU", f"params['act_type'] = 'gelu' AND {wrong('output', 'wrong_value')}"),
    "lstm-three-layers-bidirectional": (
        "RNN",
        "params['mode'] = 'lstm' AND params['num_layers'] = '3' AND params['bidirectional'] = 'true'"
        f" AND list_distinct(map_values(grad_req)) = ['write'] AND {wrong('grad:data', 'wrong_value')}",
    ),
    "max-pooling-backward-in-predict": ("Pooling", "phase = 'predict' AND params['pool_type'] = 'max'"),
    "rnn-backward-in-predict": ("RNN", "phase = 'predict' AND status = 'error'"),
    "rnn-frozen-parameters": ("RNN", f"grad_req['parameters'] = 'null' AND {wrong('grad:data', 'wrong_value')}"),
    "rnn-stale-weights": ("RNN", f"calls > 1 AND {wrong('output%', 'wrong_value')}"),
    "split-float64": ("SliceChannel", "dtype = 'float64' AND status = 'error'"),
    "svm-output-add": ("SVMOutput", wrong("grad:%", "add_overwrote")),
    "take-write-accumulates": ("take", f"params['axis'] != '0' AND {wrong('grad:%', 'write_accumulated')}"),
}


def bugs_by_build():
    """Lists each build's bugs with their backends. A bug that is only `unsupported` is no failure, and is left out."""
    found = defaultdict(list)
    with (support.ROOT / "tests/cases/history/expected.csv").open() as file:
        for row in csv.DictReader(file):
            if row["status"] in DEFECT_STATUSES:
                found[row["build"]].append((row["spec"], row["backend"]))
    return found


def operators_by_spec():
    with catalog_of([], asks_builds=False) as catalog:
        specs = load_specs(["all"], Overrides(), catalog)
    return {spec.name: [set(label.split(",")) for label in spec.labels().values()] for spec in specs}


def spec_showing(folder, bug, backend):
    """Returns the name of a spec in which the run shows this bug, or None."""
    ops, condition = BUGS[bug]
    has = "".join(f" AND list_contains(split(op, ','), '{op}')" for op in ops.split())
    with open_results([folder]) as results:
        failing = f"status IN ({literals(DEFECT_STATUSES)}) AND backend = '{backend}'"
        [(spec,)] = results.db.sql(f"SELECT min(spec) FROM cases WHERE {failing}{has} AND ({condition})").fetchall()
    return spec


def try_build(build, bugs, shipped, budget, folder):
    """Runs the specs and `explore` on one build. Returns, for each bug, the spec in which each of them found it."""
    wanted = [set(BUGS[bug][0].split()) for bug, _ in bugs]
    specs = [
        name
        for name, labels in shipped.items()
        if any(ops <= has and (ops or len(has) > 1) for ops in wanted for has in labels)
    ]
    flags = [
        "--build",
        build,
        "--workers",
        "1",
        *(f"--backend={backend}" for backend in {backend for _, backend in bugs}),
    ]
    commands = {"specs": ["run", *specs, "--strength", "2"], "explore": ["explore", "--budget", budget]}
    for name, command in commands.items():
        if not (folder / build / name).exists():
            support.sweep(*command, *flags, "--out", folder / build / name, timeout=None)
    return [
        (bug, build, *(spec_showing(folder / build / name, bug, backend) for name in commands)) for bug, backend in bugs
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("builds", nargs="*", metavar="BUILD")
    parser.add_argument("--budget", default="5m")
    parser.add_argument("--jobs", type=int, default=2, help="How many builds are tried at once.")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="For the runs. Those that are there are not made again."
    )
    arguments = parser.parse_args()
    chosen = {build: bugs for build, bugs in bugs_by_build().items() if build in (arguments.builds or [build])}
    shipped, found = operators_by_spec(), []
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(arguments.jobs) as pool:
        folder = arguments.keep or Path(scratch)
        for rows in pool.map(lambda build: try_build(build, chosen[build], shipped, arguments.budget, folder), chosen):
            found += rows
            for bug, build, by_specs, by_explore in rows:
                print(f"{bug:36} {build:20} {by_specs or '-':32} {by_explore or '-'}", flush=True)
    for name, places in (("the shipped specs", (2,)), ("explore", (3,)), ("together", (2, 3))):
        print(f"{name}: {sum(any(row[place] for place in places) for row in found)} of {len(found)}")


if __name__ == "__main__":
    main()
