"""Blocks that have no record: their trace, and the user's formula for all of one."""

import pytest

from tests import support
from tests.judging import judge, written

pytestmark = pytest.mark.build
BLOCKS = """
import mxnet as mx
from mxnet import gluon

class Scaled(gluon.HybridBlock):
    def __init__(self, factor=1, sign=1):
        super().__init__()
        self.factor = factor * sign
        self.dense = gluon.nn.Dense(3, in_units=4)
        self.shift = self.params.get("shift", shape=(1, 3))

    def hybrid_forward(self, F, x, shift):
        return F.broadcast_add(self.dense(x) * self.factor, shift)

class Table(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.w = self.params.get("w", shape=(3,))

    def hybrid_forward(self, F, x, w):
        return w

class Indexed(gluon.Block):
    def forward(self, x, rows, cols):
        return x[rows, cols]

class Winner(gluon.Block):
    def forward(self, x):
        return x.argmax(1).astype("int64")

class WithLengths(gluon.Block):
    def __init__(self):
        super().__init__()
        self.gru = gluon.rnn.GRU(2, use_sequence_length=True)

    def forward(self, data, lengths):
        return self.gru(data, sequence_length=lengths)

def under_set_np():
    mx.npx.set_np()
    return gluon.nn.Dense(3)
"""
FORMULAS = """
import numpy as np

def scaled(x, shift, weight, bias, factor, sign=1):
    return (x @ weight.T + bias) * factor + shift

def indexed(x, rows, cols):
    return x[rows.astype(int), cols.astype(int)]

def winner(x, **params):
    return np.argmax(x, 1)

def narrow_winner(x):
    return np.argmax(x, 1).astype("int32")
"""


@pytest.fixture
def outcomes(tmp_path):
    (tmp_path / "own.py").write_text(BLOCKS)
    (tmp_path / "formulas.py").write_text(FORMULAS)

    def outcomes(text, release=support.DEFAULT_BUILD):
        rows = judge(written(tmp_path, text), support.build(release))
        return [(row.verdict.status, row.verdict.symptom or row.verdict.oracle) for row in rows]

    return outcomes


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ("params: {factor: 2, sign: -1}", ("pass", "traced")),
        ("params: {factor: 2, sign: -1}\nreference: formulas.py:scaled", ("mismatch", "wrong_value")),
        ("params: {factor: 2}\nreference: formulas.py:scaled", ("pass", "reference")),
        ("params: {factor: 2}\nreference: formulas.py:scaled\napplications: 2", ("pass", "reference")),
    ],
)
def test_only_a_formula_sees_a_fault_in_a_blocks_own_python(outcomes, more, expected):
    assert set(outcomes(f"block: own.py:Scaled\ninputs: {{x: [2, 4]}}\ngrad_req: [write]\n{more}")) == {expected}


@pytest.mark.parametrize(("release", "status"), [("mxnet==1.9.1", "pass"), ("mxnet-mkl==1.6.0", "mismatch")])
def test_a_formula_judges_a_block_that_has_no_trace(outcomes, release, status):
    text = """
block: own.py:Indexed
reference: formulas.py:indexed
inputs: {x: [4, 5], rows: {values: [1, 2, 3], integers: true}, cols: {values: [-1, 0, -2], integers: true}}
modes: [imperative]
phases: [inference]"""
    assert [found for found, _ in outcomes(text, release)] == [status]


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        ("block: own.py:Winner\nreference: formulas.py:winner", ("pass", "reference")),
        ("block: own.py:Winner\nreference: formulas.py:narrow_winner", ("mismatch", "wrong_dtype")),
        ("op: np.argmax\nparams: {axis: 1}\nreference: formulas.py:winner", ("pass", "reference")),
    ],
)
def test_an_integer_result_has_the_formulas_own_dtype(outcomes, subject, expected):
    assert outcomes(subject + "\ninputs: {a: [3, 4]}\nmodes: [imperative]\nphases: [inference]") == [expected]


def test_a_block_that_returns_its_weight_is_judged(outcomes):
    text = "block: own.py:Table\ninputs: {x: [3]}\ngrad_req: {x: [null], params: [write]}\nmodes: [imperative, hybrid]"
    assert outcomes(text) == [("pass", "traced"), ("error", "error")]


def test_a_block_that_fails_in_the_words_of_a_wrong_shape_is_an_error(outcomes):
    text = "block: own.py:WithLengths\ninputs: {data: [3, 1, 2], lengths: {values: [2], dtype: int32}}"
    assert outcomes(text + "\nmodes: [imperative]\nphases: [inference]") == [("error", "error")]


def test_a_block_that_turns_to_numpy_arrays_gets_them(outcomes):
    text = "block: own.py:under_set_np\ninputs: {x: [2, 4]}\nmodes: [imperative, exported]\ngrad_req: [write]"
    assert outcomes(text) == [("pass", "traced")] * 2
