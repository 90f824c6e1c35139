"""Plants each kind of fault in each operator's results, and reports the share that the shipped specs catch.

    python -m benchmarks.planted [--every N] [OPERATOR | FAULT | model]...

A fault counts as caught when a case that passes without it fails with it, with the right symptom. Where MXNet's own
defect or refusal leaves no passing case that the fault could strike, there is nothing to plant it in. A fault that
needs integers, a NaN or very small results gets them by a change to the inputs of the shipped cases.

The part `model` plants faults in the middle of a deep model in training instead (see `planted_in_model.py`).
"""

import argparse
import itertools
import math
import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

from benchmarks.planted_in_model import plant_in_model
from sweep.judge.point import judge_point
from sweep.judge.runner import Settings
from sweep.model.case import Case, Point
from sweep.model.words import DType, Phase
from sweep.operators import records
from sweep.operators.record import Trait
from tests import support
from tests.judging import Planted, load


class Fault(NamedTuple):
    # The request that it needs, or None for a fault of the forward.
    request: str | None
    symptom: str
    # Whether a point has something for it to strike.
    suits: Callable[[Point], bool] = lambda point: point.order == point.backwards == 1
    # Its name in tests/planted, if that is another.
    planted_as: str = ""


def has(trait):
    return lambda point: (record := records().get(point.subject.nodes[0].op)) is not None and record.has(trait)


def is_sparse(point):
    return any(item.storage != "default" for item in point.subject.inputs)


FAULTS = {
    "add_overwrites": Fault("add", "add_overwrote"),
    "write_accumulates": Fault("write", "write_accumulated"),
    "one_unwritten": Fault("write", "not_written"),
    "null_touched": Fault("null", "null_written"),
    "input_modified": Fault("write", "input_modified"),
    "slightly_off": Fault("write", "wrong_value"),
    "segfault": Fault("add", "crash"),
    "hang": Fault("add", "timeout"),
    "head_changed": Fault("write", "head_modified"),
    "gradient_overrun": Fault("add", "crash"),
    "output_overrun": Fault("write", "crash"),
    "second_derivative_off": Fault("write", "wrong_value", lambda point: point.order == 2, "slightly_off"),
    "second_backward_off": Fault("write", "wrong_value", lambda point: point.backwards > 1),
    "wrong_dtype": Fault(None, "wrong_dtype"),
    "output_off": Fault(None, "wrong_value", lambda point: not has(Trait.SAMPLER)(point)),
    # Its inputs lie far outside a sampler's domain, where MXNet may never return.
    "wrong_tail": Fault(None, "wrong_value", lambda point: not has(Trait.SAMPLER)(point)),
    "integer_off": Fault(None, "wrong_value", lambda point: not has(Trait.SAMPLER)(point)),
    "nan_lost": Fault(None, "wrong_value"),
    "wrong_state": Fault(None, "wrong_value", has(Trait.NO_GRADIENT)),
    "malformed_sparse": Fault(None, "bad_structure", is_sparse),
    "wrong_storage": Fault(None, "wrong_storage", is_sparse),
    "out_ignored": Fault(None, "wrong_value", lambda point: bool(point.subject.out)),
    "view_overrun": Fault(None, "input_modified", lambda point: any(item.view for item in point.subject.inputs[:1])),
    "biased_sample": Fault(None, "wrong_value", has(Trait.SAMPLER)),
    "seed_ignored": Fault(None, "not_repeatable", has(Trait.SAMPLER)),
}
# For each spec and operator, how many points are looked at, and how many of a point's cases.
POINTS, CASES = 6, 4
# A fault that ends the process costs seconds, so it is planted in one operator of this many.
CRASHES_IN = 10


def inputs_for(fault, inputs):
    """The ways to change a case's inputs that give the fault something to strike."""
    count = math.prod(inputs[0].shape) if inputs and inputs[0].shape else 0

    def holding(values):
        return replace(inputs[0], range=None, values=values.reshape(inputs[0].shape).tolist()), *inputs[1:]

    if fault == "integer_off":
        yield inputs
        yield tuple(replace(item, range=(1, 2), values=None, dtype=DType.INT32) for item in inputs)
    elif fault not in ("wrong_tail", "nan_lost"):
        yield inputs
    elif not count or inputs[0].dtype or inputs[0].integers:
        return
    elif fault == "wrong_tail":
        yield holding(np.geomspace(1e-12, 0.9, count))
        yield holding(np.linspace(-30, 30, count))
    else:
        yield holding(np.where(np.arange(count) == count // 2, np.nan, np.linspace(0.1, 0.9, count)))


def candidates(points, name):
    fault = FAULTS[name]
    points = list(filter(fault.suits, points))
    for point in points[:: -max(1, len(points) // POINTS)]:
        if fault.request is None:
            dtypes = [case.dtype for case in point.cases]
            dtype = DType.FLOAT32 if DType.FLOAT32 in dtypes else dtypes[0]
            # Some samplers draw only in training.
            phase = point.cases[0].phase if has(Trait.SAMPLER)(point) else Phase.INFERENCE
            forward = Case("forward", "imperative", phase, dtype, {})
            for inputs in inputs_for(name, point.subject.inputs):
                yield replace(point, subject=replace(point.subject, inputs=inputs), cases=(forward,))
            continue
        modes = ("executor",) if name == "output_overrun" else ("executor", "imperative")
        cases = [c for c in point.cases if c.dtype == "float32" and c.mode in modes]
        cases = [case for case in cases if fault.request in case.grad_req.values()]
        # Fewest other requests first, as those are the least likely to meet a defect of MXNet's own.
        cases.sort(key=lambda case: sum(asked not in (fault.request, "write") for asked in case.grad_req.values()))
        yield from (replace(point, cases=(case,)) for case in cases[:CASES])


def caught(by_spec, name, planted):
    """None where no case passes to begin with. `by_spec` has each spec with its points of one operator."""
    fault, outcome = FAULTS[name], None
    for backend, (spec, points) in itertools.product(("native", "mkldnn"), by_spec):
        settings = Settings(backend)
        for point in candidates(points, name) if backend in spec.backends else ():
            planted.plant("none")
            (verdict,) = judge_point(point, planted.build, settings)
            if verdict.status != "pass" or (fault.request and has(Trait.NO_GRADIENT)(point)):
                continue
            planted.plant(fault.planted_as or name)
            (verdict,) = judge_point(
                point, planted.build, replace(settings, timeout=0.2) if name == "hang" else settings
            )
            if fault.symptom in (verdict.symptom, *(tensor.symptom for tensor in verdict.tensors)):
                return True
            outcome = False if planted.struck else outcome
    return outcome


def shipped_points(only):
    """For each operator that some spec has to itself, those specs with its points."""
    by_operator = defaultdict(list)
    for spec in load("all"):
        own = defaultdict(list)
        for point in map(spec.point, spec.indices()):
            if len(point.subject.nodes) == 1 and not point.subject.block and point.cases:
                own[point.subject.label].append(point)
        for operator in own.keys() & (only or own.keys()):
            by_operator[operator].append((spec, own[operator]))
    return dict(sorted(by_operator.items()))


def plant_in_operators(named, every):
    only, faults = set(named) - set(FAULTS), [name for name in named if name in FAULTS] or FAULTS
    by_operator = dict(list(shipped_points(only).items())[::every])
    counts = {fault: Counter() for fault in faults}
    with tempfile.TemporaryDirectory() as folder:
        planted = Planted(support.build(support.DEFAULT_BUILD), Path(folder))
        for (number, operator), fault in itertools.product(enumerate(by_operator), faults):
            if not only and number % CRASHES_IN and FAULTS[fault].symptom in ("crash", "timeout"):
                continue
            outcome = caught(by_operator[operator], fault, planted)
            counts[fault][outcome] += 1
            if outcome is False:
                print(f"missed: {fault} in {operator}", flush=True)
    counts["all"] = sum(counts.values(), Counter())
    print(f"{len(by_operator)} operators")
    for fault, count in counts.items():
        total = count[True] + count[False]
        share = count[True] / max(total, 1)
        print(f"{fault:22} {count[True]} of {total} caught ({share:.1%}), {count[None]} not plantable")


def main(named, every):
    of_operators = [name for name in named if name != "model"]
    if of_operators or not named:
        plant_in_operators(of_operators, every)
    if "model" in named or not named:
        plant_in_model()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("named", nargs="*", metavar="OPERATOR | FAULT | model")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="Only every Nth operator, by name.")
    main(**vars(parser.parse_args()))
