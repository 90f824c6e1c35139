"""A recorded block's script runs on bare MXNet, and fails only where its case did."""

import duckdb
import pytest

from tests.analysis.judging import judged_run, run_script
from tests.support import sweep

pytestmark = pytest.mark.build
SPECS = """
name: summed
block: gluon.loss.KLDivLoss
inputs: {pred: [3, 4], label: [3, 4], sample_weight: [3, 1]}
grad_req: [write]
---
name: unrolled
block: gluon.rnn.SequentialRNNCell
params:
  add: [{block: gluon.rnn.ResidualCell, params: {base_cell: {block: gluon.rnn.GRUCell, params: {hidden_size: 2}}}}]
  unroll: {layout: TNC}
inputs: {data: [3, 2, 2], valid_length: {values: [3, 1], integers: true}}
grad_req: [write]
---
name: raising
block: gluon.rnn.GRU
params: {hidden_size: 2, use_sequence_length: true}
inputs: {data: [3, 2, 2], sequence_length: {shape: [2], dtype: int32}}
phases: [inference]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return judged_run(tmp_path_factory.mktemp("gluon") / "run", SPECS, modes=["imperative"])


@pytest.mark.parametrize(
    ("spec", "status", "words"),
    [("summed", 1, "output is WRONG"), ("unrolled", 0, "all is right"), ("raising", 1, "Deferred initialization")],
)
def test_a_script_agrees_with_its_case(folder, tmp_path, spec, status, words):
    ((case_id,),) = duckdb.sql(f"SELECT case_id FROM '{folder}/cases/*.parquet' WHERE spec = '{spec}'").fetchall()
    assert sweep("repro", folder, case_id, "-o", tmp_path / "script.py").returncode == 0
    done = run_script(tmp_path / "script.py")
    assert (done.returncode, words in done.stdout + done.stderr) == (status, True), done.stdout + done.stderr
