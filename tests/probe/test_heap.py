"""Writes past the end of an array, on a host whose glibc does not check the heap."""

import json
import os
import signal
import subprocess
import sys

import pytest

from sweep.builds.build import HeapCheck, Loaded
from sweep.builds.checkup import check_process
from sweep.model.case import Target
from sweep.probe.allocator import with_heap_check
from sweep.store.runs import read_manifest
from tests import support
from tests.analysis.judging import judged_run, run_script
from tests.analysis.scripts import scripts_of
from tests.fleet.running import write
from tests.judging import judge, statuses, written

# glibc then leaves the checking library idle, as if it were not installed.
UNCHECKED = {"GLIBC_TUNABLES": "glibc.malloc.check=0"}
DENSE = "op: FullyConnected\nparams: {num_hidden: 4}\ninputs: {data: [3, 5]}\n"


@pytest.mark.parametrize("fault", ["gradient_overrun:weight", "output_overrun"])
def test_guard_bytes_notice_an_overrun(planted, tmp_path, fault):
    spec = written(tmp_path, f"{DENSE}grad_req: [add]")
    planted.plant(fault)
    [(_, _, verdict)] = judge(spec, planted.build, env=UNCHECKED)
    planted.plant("none")
    assert (verdict.status, "a write past the end of an array" in verdict.message) == ("crash", True)


def test_the_script_checks_the_guard_bytes_too(planted, tmp_path):
    planted.plant("output_overrun")
    env = {name: planted.build.env[name] for name in ("PYTHONPATH", "PLANTED_FAULT")}
    [(_, path)] = scripts_of(judged_run(tmp_path / "run", f"{DENSE}grad_req: [add]", env=env | UNCHECKED))
    broken = run_script(path, env=env)
    planted.plant("none")
    assert (broken.returncode, "guard bytes" in broken.stderr) == (-6, True)
    assert run_script(path, env=env).returncode == 0


@pytest.mark.build
@pytest.mark.parametrize("name", [support.DEFAULT_BUILD, "mxnet==2.0.0b1"])
def test_guard_bytes_accuse_no_sound_graph(tmp_path, name):
    """An executor gives the small output a part of the block that the larger result before it had."""
    text = """
graph:
  - {name: wide, op: FullyConnected, inputs: [x], params: {num_hidden: "${n + 1}"}}
  - {name: same, op: relu, inputs: [wide]}
  - {name: narrow, op: FullyConnected, inputs: [same], params: {num_hidden: "${n}"}}
axes: {n: [1, 2, 3, 4, 9]}
inputs: {x: [1, 3]}
grad_req: [write]
modes: [executor, imperative, static_shape, quantized]
"""
    rows = judge(written(tmp_path, text), support.build(name), "mkldnn", env=UNCHECKED)
    assert statuses(row for row in rows if row.case.mode != "quantized") == {"pass"}
    assert not statuses(rows) & {"crash", "flaky"}


@pytest.mark.build
@pytest.mark.parametrize(
    ("name", "env", "state", "words"),
    [
        (support.DEFAULT_BUILD, {}, "ok", "was noticed"),
        (support.DEFAULT_BUILD, UNCHECKED, "skipped", "but for guard bytes"),
        # Its blocks are not aligned beyond what malloc gives anyway, so their spare bytes are never filled.
        ("mxnet==1.4.0", UNCHECKED, "skipped", "unnoticed"),
        # The pool frees nothing, and fills nothing that it hands out again.
        ("mxnet==2.0.0b1", {"MXNET_CPU_MEM_POOL_TYPE": "Naive"}, "skipped", "the heap went unchecked"),
    ],
)
def test_the_doctor_tries_the_check(name, env, state, words):
    _, heap = check_process(support.build(name), [env])
    assert (heap.state, words in heap.text) == (state, True), heap


@pytest.mark.ray
def test_a_run_records_each_pools_check(default_build, tmp_path):
    pools = [{"name": "checked", "backends": ["native"]}, {"name": "bare", "backends": ["native"], "env": UNCHECKED}]
    cluster = write(tmp_path / "cluster.yaml", json.dumps({"address": "local", "pools": pools}))
    spec = write(tmp_path / "dense.yaml", f"{DENSE}grad_req: [write]")
    assert support.sweep("run", spec, "--cluster", cluster, "--out", tmp_path / "run").returncode == 0
    manifest = read_manifest(tmp_path / "run")
    assert {entry.pool: entry.heap_check for entry in manifest.processes} == {"checked": "all", "bare": "results"}
    (sentence,) = manifest.not_checked()
    assert "the heap went unchecked" in sentence and "glibc-utils" in sentence
    assert manifest.not_checked([Target(default_build.name, "native", "checked")]) == []

    target = manifest.processes[0].key
    manifest.note_process(target, "birch", Loaded("/fork/libmxnet.so", "0" * 64, False, HeapCheck.ALL))
    assert [line.partition(",")[0] for line in manifest.not_checked()[1:]] == [
        "On birch",
        "mxnet==1.9.1 ran as 2 different libraries: see `processes` in run.json",
    ]


@pytest.mark.slow
def test_free_blocks_that_are_linked_in_a_circle_are_a_crash_and_no_hang():
    source = """
import ctypes
from sweep.probe.allocator import _malloc_function, walk_heap
malloc, free = _malloc_function("malloc", ctypes.c_void_p), _malloc_function("free", None)
walk_heap()
block = malloc(100)
pointer, place = ctypes.c_void_p(block), ctypes.c_size_t.from_address(block)
free(pointer)
# The block becomes its own successor. glibc mixes a link with its address.
place.value = (block - 16) ^ (block >> 12)
walk_heap()
"""
    command = [sys.executable, "-c", source]
    done = subprocess.run(command, env=with_heap_check(os.environ), cwd=support.ROOT, timeout=120)
    assert done.returncode == -signal.SIGVTALRM
