"""Plants each kind of fault in each operator's results, and reports the share that the shipped specs catch.

    python -m benchmarks.planted [OPERATOR...]

A fault counts as caught when a case that passes without it fails with it, with the right symptom. Where MXNet's own
defect or refusal leaves no passing case that the fault could strike, there is nothing to plant it in.
"""

import itertools
import os
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from sweep.judge.point import judge_point
from sweep.judge.runner import Settings
from tests import support
from tests.judging import Planted, load

# The request that each fault needs, and the symptom that it must get.
FAULTS = {
    "add_overwrites": ("add", "add_overwrote"),
    "write_accumulates": ("write", "write_accumulated"),
    "one_unwritten": ("write", "not_written"),
    "null_touched": ("null", "null_written"),
    "input_modified": ("write", "input_modified"),
    "slightly_off": ("write", "wrong_value"),
    "segfault": ("add", "crash"),
    "hang": ("add", "timeout"),
}
# For each spec, how many points are looked at, and how many of a point's cases.
POINTS, CASES = 6, 4


def candidates(spec, request):
    indices = list(spec.indices())
    for index in indices[:: -max(1, len(indices) // POINTS)]:
        point = spec.point(index)
        cases = [
            case
            for case in point.cases
            if case.dtype == "float32" and request in case.grad_req.values() and case.mode in ("executor", "imperative")
        ]
        # Fewest other requests first, as those are the least likely to meet a defect of MXNet's own.
        cases.sort(key=lambda case: sum(asked not in (request, "write") for asked in case.grad_req.values()))
        yield from (replace(point, cases=(case,)) for case in cases[:CASES])


def caught(specs, fault, planted):
    """None where no case passes to begin with."""
    request, symptom = FAULTS[fault]
    outcome = None
    for backend, spec in itertools.product(("native", "mkldnn"), specs):
        settings = Settings(backend)
        for point in candidates(spec, request) if backend in spec.backends else ():
            planted.plant("none")
            if judge_point(point, planted.build, settings)[0].status != "pass":
                continue
            planted.plant(fault)
            (verdict,) = judge_point(
                point, planted.build, replace(settings, timeout=0.2) if fault == "hang" else settings
            )
            if symptom in (verdict.symptom, *(tensor.symptom for tensor in verdict.tensors)):
                return True
            outcome = False
    return outcome


def main(only):
    by_operator = defaultdict(list)
    for spec in load("all"):
        subject = spec.point(next(iter(spec.indices()))).subject
        if len(subject.nodes) == 1 and (not only or subject.label in only):
            by_operator[subject.label].append(spec)
    counts = {fault: Counter() for fault in FAULTS}
    with tempfile.TemporaryDirectory() as folder:
        planted = Planted(support.build(support.DEFAULT_BUILD), Path(folder))
        for (operator, specs), fault in itertools.product(by_operator.items(), FAULTS):
            outcome = caught(specs, fault, planted)
            counts[fault][outcome] += 1
            if outcome is False:
                print(f"missed: {fault} in {operator}")
    counts["all"] = sum(counts.values(), Counter())
    print(f"{len(by_operator)} operators")
    for fault, count in counts.items():
        total = count[True] + count[False]
        share = count[True] / max(total, 1)
        print(f"{fault:18} {count[True]} of {total} caught ({share:.1%}), {count[None]} not plantable")


if __name__ == "__main__":
    main(sys.argv[1:])
