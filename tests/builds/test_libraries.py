import os
import platform

from sweep.builds import libraries


def test_only_cuda_builds_that_nvidia_has_wheels_for_get_them():
    assert {"nvidia-cublas-cu11", "nvidia-cudnn-cu11<9"} < set(libraries.cuda_requirements("mxnet-cu112"))
    assert libraries.cuda_requirements("mxnet-cu102") == libraries.cuda_requirements("mxnet-mkl") == []


def test_nvidias_folders_come_before_the_users_which_may_hold_the_driver(tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    monkeypatch.setenv("LD_LIBRARY_PATH", "/driver")
    assert libraries.library_path(tmp_path) == {}
    folder = tmp_path / "lib/python3.11/site-packages/nvidia/cublas/lib"
    folder.mkdir(parents=True)
    assert libraries.library_path(tmp_path) == {"LD_LIBRARY_PATH": f"{folder}:/driver"}


def test_arm_gets_each_link_as_soon_as_the_system_has_its_library(tmp_path, monkeypatch):
    system = {"libm.so.6": libraries.system_libraries()["libm.so.6"]}
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    monkeypatch.setattr(libraries, "system_libraries", lambda: system)
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    links = libraries.library_path(tmp_path)["LD_LIBRARY_PATH"]
    assert os.listdir(links) == ["libastring.so"]

    system |= {"liblapacke.so.3": "/lib/lapacke", "libopenblas.so.0": "/lib/openblas"}
    libraries.library_path(tmp_path)
    assert {name: os.readlink(f"{links}/{name}") for name in os.listdir(links)} == {
        "libarmpl_lp64_mp.so": "/lib/lapacke",
        "libamath.so": "/lib/openblas",
        "libastring.so": system["libm.so.6"],
    }
