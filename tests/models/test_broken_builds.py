"""What a model's owner is told about a build that cannot run the model, or runs it ever more wrongly."""

import json

import pytest

from sweep.analysis.gate.decide import gate
from sweep.launch.summary import summarize
from sweep.model.fingerprint import Fingerprint
from sweep.model.verdict import Verdict
from tests.analysis.judging import judged_run
from tests.analysis.planting import plant
from tests.judging import breaking

pytestmark = pytest.mark.build
GRAPH = {
    "nodes": [
        {"op": "null", "name": "data", "inputs": []},
        {"op": "tanh", "name": "first", "inputs": [[0, 0, 0]]},
        {"op": "sin", "name": "second", "inputs": [[1, 0, 0]]},
    ],
    "arg_nodes": [0],
    "heads": [[2, 0, 0]],
}
# It spares the model's layers, which are also run alone.
WHOLE_MODEL = """
import os
def forward(executor, outputs):
    if '"tanh"' in executor.graph and '"sin"' in executor.graph and os.environ.get("MXNET_MKLDNN_ENABLED") == "0":
        {}
    return outputs
"""


def run(folder, statement, **flags):
    path = folder.parent / "net-symbol.json"
    path.write_text(json.dumps(GRAPH))
    env = breaking(folder.parent, WHOLE_MODEL.format(statement))
    flags |= {"inputs": ["data=2,3"], "modes": ["executor"], "phases": ["inference"]}
    return judged_run(folder, path, backends=["mkldnn", "native"], env=env, **flags)


@pytest.mark.parametrize("exception", ["TypeError('unsupported operand type(s)')", "mx.MXNetError('not supported')"])
def test_a_model_that_raises_on_one_backend_is_wrong_there(tmp_path, exception):
    summary = summarize(run(tmp_path / "run", f"raise {exception}"))
    assert summary.exit_code == 1
    assert any("native local, inference: WRONG" in line for line in summary.models[0])


def test_a_model_that_one_target_could_not_judge_is_incomplete(tmp_path):
    folder = run(tmp_path / "run", "raise mx.MXNetError('float16 is not supported')", dtypes=["float16"])
    summary = summarize(folder)
    assert (summary.exit_code, gate([folder]).exit_code) == (3, 3)
    assert "the model 'net' was not judged for mxnet==1.9.1 on native" in summary.shortfalls[0]


def test_a_second_fault_in_a_model_that_was_wrong_already_is_new(tmp_path):
    old, same, worse = (
        run(tmp_path / str(n), f"return [y + {x} for y in outputs]") for n, x in enumerate([0.84, 0.84, 17.7])
    )
    assert gate([same], baselines=[old]).exit_code == 0
    verdict = gate([worse], baselines=[old])
    assert (verdict.exit_code, "went from 0.84 to 17.7" in verdict.worse[0]) == (1, True)


@pytest.mark.parametrize(("second", "outcome"), [(1.0, "breaks nothing in it"), (2.0, "is not known to be safe")])
def test_an_upgrade_that_is_wrong_in_another_way_is_not_called_harmless(tmp_path, second, outcome):
    def rule(case):
        fingerprint = Fingerprint("output", 0, (1,), "float32", (1.0 if case.build == "old" else second,), 0, 1e-6)
        return Verdict("mismatch", "reference", "wrong_value", "output", "Wrong.", fingerprints=(fingerprint,))

    (tmp_path / "net-symbol.json").write_text(json.dumps(GRAPH))
    spec = f"name: net\nmodel: {tmp_path}/net-symbol.json\ninputs: {{data: [2, 3]}}\nphases: [inference]\n"
    _, upgrade = summarize(plant(tmp_path / "run", rule, spec=spec, builds=("old", "new"))).models
    assert upgrade[0] == f"The upgrade of net from old to new {outcome}:"
