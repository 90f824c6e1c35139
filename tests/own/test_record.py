"""`sweep record`, on programs as people write them."""

import os
import signal
import subprocess
import sys

import pytest

from tests import support
from tests.judging import judge, load, statuses

pytestmark = pytest.mark.build
GLUON = """
import sys
import mxnet as mx
from mxnet.gluon import nn
mx.random.seed(1)
net = nn.HybridSequential()
net.add(nn.Conv2D(4, 3), nn.BatchNorm(), nn.Activation("relu"), nn.Dropout(0.25), nn.MaxPool2D(), nn.Dense(23))
net.initialize(); net.hybridize()
trainer, loss = mx.gluon.Trainer(net.collect_params(), "adam"), mx.gluon.loss.SoftmaxCrossEntropyLoss()
data, label = mx.nd.random.uniform(3, 7.654321, (6, 2, 8, 8)), mx.nd.array([0, 22, 3, 4, 5, 6])
for _ in range(3):
    with mx.autograd.record():
        value = loss(net(data), label)
    value.backward(); trainer.step(6)
print(sys.argv[1:], value.asnumpy())
sys.exit(7)
"""
MODULE = """
import mxnet as mx, numpy as np
ids = mx.sym.Embedding(mx.sym.var("data"), input_dim=30, output_dim=4)
net = mx.sym.SoftmaxOutput(mx.sym.FullyConnected(mx.sym.tanh(ids), num_hidden=3), name="softmax")
batches = mx.io.NDArrayIter(np.arange(60).reshape(12, 5) % 30, np.arange(12) % 3, batch_size=4)
mx.mod.Module(net).fit(batches, num_epoch=2)
"""


def specs_in(path, build):
    specs = load(path)
    for spec in specs:
        assert statuses(judge(spec, build)) == {"pass"}, spec.name
    return {source.spec.body["op"]: source for source in specs}


def test_a_gluon_loop_runs_as_it_would_alone_and_its_specs_pass(default_build, tmp_path):
    (script := tmp_path / "train.py").write_text(GLUON)
    done = support.sweep("record", "-o", tmp_path / "calls.yaml", "--", script, "--epochs", "3")
    command = [default_build.python, script, "--epochs", "3"]
    alone = subprocess.run(command, env=os.environ | default_build.env, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (7, alone.stdout), done.stderr
    assert done.stderr.startswith(alone.stderr) and "MXNET_" not in done.stderr
    assert "of _copyto: it only writes into an array" in done.stderr

    specs = specs_in(tmp_path / "calls.yaml", default_build)
    assert {"Convolution", "BatchNorm", "Dropout", "Pooling", "FullyConnected", "log_softmax", "pick"} <= specs.keys()
    assert specs["adam_update"].spec.body["out"] == "weight"
    assert specs["Convolution"].spec.body["inputs"]["data"] == {"shape": [6, 2, 8, 8], "range": [3.0, 7.7]}
    assert (specs["Convolution"].spec.modes, specs["pick"].spec.modes, specs["pick"].spec.phases) == (
        ("hybrid",),
        ("imperative",),
        ("train",),
    )


def test_module_fit(default_build, tmp_path):
    (tmp_path / "fit.py").write_text(MODULE)
    assert support.sweep("record", "-o", tmp_path / "calls.yaml", "--", tmp_path / "fit.py").returncode == 0
    specs = specs_in(tmp_path / "calls.yaml", default_build)
    assert {specs[op].spec.modes for op in ("Embedding", "tanh", "FullyConnected", "SoftmaxOutput")} == {("executor",)}


def test_ctrl_c_keeps_what_was_seen(tmp_path):
    endless = "import mxnet as mx, time\nmx.nd.sin(mx.nd.array([1, 2]))\nprint('begun', flush=True)\ntime.sleep(600)"
    (tmp_path / "long.py").write_text(endless)
    command = [sys.executable, "-m", "sweep", "record", "-o", tmp_path / "calls.yaml", "--", tmp_path / "long.py"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, start_new_session=True, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)
    ) as recording:
        assert recording.stdout.readline() == b"begun\n"
        os.killpg(recording.pid, signal.SIGINT)
    assert recording.returncode == 128 + signal.SIGINT
    assert [source.spec.body["op"] for source in load(tmp_path / "calls.yaml")] == ["sin"]


@pytest.mark.parametrize(("output", "words"), [("taken.yaml", "exists already"), ("new.yaml", "no such script")])
def test_nothing_runs_or_is_lost_after_a_mistake(tmp_path, output, words):
    (tmp_path / "taken.yaml").write_text("mine")
    done = support.sweep("record", "-o", output, "--", "absent.py", cwd=tmp_path)
    assert (done.returncode, words in done.stderr) == (2, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"taken.yaml": "mine"}
