"""Runs wherever there is a real GPU. The build is SWEEP_TEST_GPU_BUILD, and must be in the cache when offline."""

import os

import pytest

from sweep.fleet import hardware
from tests import support
from tests.fleet.running import rows

pytestmark = [pytest.mark.build, pytest.mark.ray]


@pytest.mark.skipif(not hardware.describe()["gpus"], reason="needs an NVIDIA GPU and its driver")
def test_the_convolution_sweep_passes_on_a_real_gpu(tmp_path):
    build = os.environ.get("SWEEP_TEST_GPU_BUILD", "mxnet-cu112==1.9.1")
    done = support.sweep("run", "convolution", "--build", build, "--backend", "gpu", "--out", tmp_path, timeout=3600)

    assert done.returncode == 0, done.stdout + done.stderr
    assert [(row["backend"], row["status"]) for row in rows(tmp_path)] == [("gpu", "pass")] * 3456
