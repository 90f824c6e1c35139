"""Mutates the Python of gluon.nn, gluon.loss and gluon.rnn in a copy of 1.9.1, and runs the shipped specs on it.

    python -m benchmarks.mutants [--sample N] [--seed N] [WORD]...

A word keeps the mutants whose description has it, such as `loss.py`, `LayerNorm` or `constant`. Whether a mutant
changes a result is decided on bare MXNet, by mutant_witness.py. It counts as caught if a case fails in a way in which
it does not on the unchanged build. The exit status is 1 if fewer than 90% of those that change a result are caught.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from benchmarks.mutations import mutants_of
from sweep.builds.install import info
from sweep.framework.switches import switches
from sweep.judge.point import Judge
from sweep.judge.runner import Runner, Settings
from sweep.model.words import DEFECT_STATUSES
from sweep.operators.blocks.use import record_of, with_nested
from tests import judging, support

TARGET = 0.9
FILES = (
    "nn/activations.py",
    "nn/basic_layers.py",
    "nn/conv_layers.py",
    "loss.py",
    "rnn/rnn_cell.py",
    "rnn/rnn_layer.py",
)


class MutableCopy:
    """Makes a build whose Gluon is a copy in `folder`, which can be changed. The rest of MXNet is linked there."""

    def __init__(self, build, folder):
        self._original, self._gluon = Path(info(build).package, "gluon"), folder / "mxnet" / "gluon"
        shutil.copytree(self._original, self._gluon, ignore=shutil.ignore_patterns("__pycache__"))
        for item in self._original.parent.iterdir():
            if item != self._original:
                (self._gluon.parent / item.name).symlink_to(item)
        # Python takes bytecode to be fresh if its source has the same size and second, which two mutants may share.
        self.build = replace(build, env=build.env | {"PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": "1"})

    def original(self, file):
        return (self._original / file).read_text()

    def write(self, file, source):
        (self._gluon / file).write_text(source)


def failures(point, runner):
    """Judges a point, and returns each failure as a case's id and status, with the tensor and symptom if any."""
    found = set()
    for case, verdict in zip(point.cases, Judge(point, runner).verdicts(point.cases), strict=True):
        if verdict.status in DEFECT_STATUSES:
            wrong = [(tensor.name, tensor.symptom) for tensor in verdict.tensors if tensor.symptom]
            found.update((case.id, verdict.status, *each) for each in wrong or [()])
    return found


class Catcher:
    """Runs the points of the shipped specs that use certain blocks, until one fails as the healthy build does not."""

    def __init__(self, healthy):
        specs = judging.load("all", tags=["gluon"])
        self._points = [(spec, spec.point(index)) for spec in specs for index in spec.indices()]
        self._healthy = {backend: self._runner(healthy, backend) for backend in info(healthy).backends[::-1]}
        self._known = cache(lambda backend, place: failures(self._points[place][1], self._healthy[backend]))

    @staticmethod
    def _runner(build, backend):
        settings = Settings(backend, timeout=20)
        return Runner(lambda: settings.probe(build), settings)

    def catch(self, build, paths):
        """Returns the name of the first spec that catches what is wrong with these blocks in `build`, or None."""
        places = [
            place
            for place, (_, point) in enumerate(self._points)
            if any({*record_of(each).paths} & {*paths} for each in with_nested(point.subject.block))
        ]
        for backend in self._healthy:
            runner = self._runner(build, backend)
            try:
                for place in places:
                    spec, point = self._points[place]
                    found = failures(point, runner) if backend in spec.backends else set()
                    if found and found - self._known(backend, place):
                        return spec.name
            finally:
                runner.close()
        return None

    def close(self):
        for runner in self._healthy.values():
            runner.close()


def start_witness(build):
    # MKLDNN is on, since some layers need it. Its recurrent kernels ignore some arguments, so they are off.
    env = (
        os.environ | build.env | switches("mkldnn") | {"MXNET_USE_MKLDNN_RNN": "0", "MXNET_ENGINE_TYPE": "NaiveEngine"}
    )
    command = [build.python, str(Path(__file__).with_name("mutant_witness.py"))]
    witness = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env, text=True)
    print(f"The witness compares {int(witness.stdout.readline())} uses of blocks.")
    return witness


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("words", nargs="*")
    parser.add_argument("--sample", type=int, help="try only this many, chosen at random")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    healthy, tally = support.build(support.DEFAULT_BUILD), Counter()
    with tempfile.TemporaryDirectory(prefix="mutants-") as folder:
        copy, catcher = MutableCopy(healthy, Path(folder)), Catcher(healthy)
        every = [mutant for file in FILES for mutant in mutants_of(file, copy.original(file))]
        chosen = [mutant for mutant in every if not given.words or any(word in str(mutant) for word in given.words)]
        random.Random(given.seed).shuffle(chosen)
        with start_witness(copy.build) as witness:
            for mutant in chosen[: given.sample]:
                copy.write(mutant.file, mutant.applied_to(copy.original(mutant.file)))
                print(json.dumps([mutant.file, mutant.owner]), file=witness.stdin, flush=True)
                paths, changes = json.loads(witness.stdout.readline())
                outcome = "harmless" if not changes else "caught" if catcher.catch(copy.build, paths) else "MISSED"
                tally[outcome] += 1
                print(f"{outcome:8} {mutant}", flush=True)
                copy.write(mutant.file, copy.original(mutant.file))
        catcher.close()
    changing = tally["caught"] + tally["MISSED"]
    if not changing:
        sys.exit("No mutant that was tried changes a result.")
    print(f"Of {len(every)} mutants, {tally.total()} were tried, and {changing} of those change a result.")
    print(f"The shipped specs catch {tally['caught']} of them: {tally['caught'] / changing:.1%}.")
    sys.exit(tally["caught"] < TARGET * changing)


if __name__ == "__main__":
    main()
