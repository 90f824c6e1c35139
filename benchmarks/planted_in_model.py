"""Plants faults in the middle of a narrow ResNet-50 in training, for `python -m benchmarks.planted model`.

A deep model is judged on the build's own results at its nodes, so these show that a fault cannot hide in those. Each
fault is a thousandth in one node's value, or in its gradient. It counts as caught if the model passes without it, and
is a `mismatch` with it.
"""

import itertools
import json
import os
import subprocess
import tempfile
from pathlib import Path

from tests import support
from tests.judging import breaking, judge, written
from tests.planted.in_a_graph import off_at

EXPORT = """
import mxnet as mx
from mxnet.gluon.model_zoo.vision import BottleneckV1, ResNetV1
net = ResNetV1(BottleneckV1, [3, 4, 6, 3], [8, 16, 32, 64, 128], classes=10)
net.initialize(); net.hybridize(); net(mx.nd.zeros((1, 3, 64, 64))); net.export("deep")
"""
SPEC = """
model: deep-symbol.json
inputs: {data: [2, 3, 64, 64]}
modes: [executor]
phases: [train]
grad_req: {data: null, params: write}
"""
# The middle node of each of these operators gets the faults, on that backend.
PLACES = {"Convolution": "mkldnn", "Activation": "native", "elemwise_add": "mkldnn"}


def plant_in_model():
    build, caught = support.build(support.DEFAULT_BUILD), []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        subprocess.run([build.python, "-c", EXPORT], cwd=folder, env=os.environ | build.env, check=True)
        spec, nodes = written(folder, SPEC), json.loads((folder / "deep-symbol.json").read_text())["nodes"]
        for backend in sorted(set(PLACES.values())):
            [(_, _, verdict)] = judge(spec, build, backend)
            if verdict.status != "pass":
                raise SystemExit(f"Without a fault, the model is {verdict.status} on {backend}: {verdict.message}")
        for (op, backend), direction in itertools.product(PLACES.items(), ("forward", "backward")):
            names = [node["name"] for node in nodes if node["op"] == op]
            name = names[len(names) // 2]
            [(_, _, verdict)] = judge(spec, build, backend, env=breaking(folder, off_at(name, direction)))
            caught.append(verdict.status == "mismatch")
            located = "located" if name in (verdict.subgraph or ()) else "not located"
            print(f"{direction} of {name}, on {backend}: {verdict.status}, {located}", flush=True)
    print(f"{'in a deep model':22} {sum(caught)} of {len(caught)} caught")
