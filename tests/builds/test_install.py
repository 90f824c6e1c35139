import json
import os
import platform
import subprocess
import sys
import time
from pathlib import Path

import pytest
from packaging.version import Version

from sweep.builds.install import cached, ensure, info, is_installed, parse_source, remove
from sweep.builds.pythons import build_python
from sweep.errors import SweepError
from tests import support


def ask(build, code):
    return subprocess.check_output([build.python, "-B", "-c", code], text=True).strip()


def start_installing(name):
    code = "import sys; from sweep.builds.install import ensure; ensure(sys.argv[1])"
    return subprocess.Popen([sys.executable, "-c", code, str(name)])


@pytest.mark.build
@pytest.mark.parametrize("name", support.BUILDS)
def test_each_release_imports_and_knows_its_backends(name):
    described = info(support.build(name))
    distribution, version = name.split("==")
    assert Version(described.version).release == Version(version).release
    has_mkldnn = distribution == "mxnet-mkl" or (distribution == "mxnet" and version >= "1.7")
    assert described.backends == (("mkldnn", "native") if has_mkldnn else ("native",))


def test_a_cached_build_needs_neither_uv_nor_an_import(default_build, monkeypatch):
    described = info(default_build)
    monkeypatch.setattr(subprocess, "Popen", None)
    assert info(ensure("MXNet == 1.9.1")) == described
    assert list(Path(described.package).glob("__pycache__/base.*.pyc"))


@pytest.mark.build
def test_a_rebuilt_wheel_is_another_build_and_both_can_be_removed(cache, make_wheel):
    name = str(make_wheel("print('first')"))
    source, first = parse_source(name), ensure(name)
    second = ensure(str(make_wheel("print('other')")))
    assert [ask(build, "import mxnet") for build in (first, second)] == ["first", "other"]

    os.remove(name)
    assert ensure(source) == first
    listed = support.sweep("builds", "list").stdout
    assert listed.count(name) == 2
    with pytest.raises(SweepError, match="not in the cache"):
        remove([name, "mxnet==1.9.1"])
    assert len(cached()) == 2
    assert support.sweep("builds", "remove", name).returncode == 0
    assert list((cache / "builds").iterdir()) == []


@pytest.mark.build
def test_a_wheel_that_changes_under_a_run_is_refused(cache, make_wheel):
    source = parse_source(str(make_wheel("a = 1")))
    make_wheel("a = 2")
    with pytest.raises(SweepError, match="the file changed"):
        ensure(source)
    assert not is_installed(source)


@pytest.mark.build
def test_runs_at_once_and_after_a_killed_one_share_one_whole_install(cache, make_wheel):
    wheel = make_wheel("print('whole')")
    killed = start_installing(wheel)
    while not list(cache.glob("builds/.*/lib/*/site-packages/mxnet")):
        assert killed.poll() is None
        time.sleep(0.005)
    killed.kill()
    killed.wait()
    assert cached() == []

    racers, drafts = [start_installing(wheel) for _ in range(3)], set()
    left = set(cache.glob("builds/.*"))
    while any(racer.poll() is None for racer in racers):
        drafts |= set(cache.glob("builds/.*"))
        time.sleep(0.02)
    assert [racer.returncode for racer in racers] == [0, 0, 0]
    assert len(drafts - left) == 1
    assert ask(ensure(str(wheel)), "import mxnet, numpy") == "whole"


@pytest.mark.build
def test_a_build_whose_python_is_gone_is_installed_again(cache, make_wheel):
    name = str(make_wheel("print('back')"))
    python = Path(ensure(name).python)
    python.unlink()
    python.symlink_to(cache / "gone")
    assert ask(ensure(name), "import mxnet") == "back"


@pytest.mark.build
@pytest.mark.parametrize(
    ("wheel", "said"),
    [
        ({"tag": "py3-none-manylinux2014_s390x"}, "wheel for manylinux2014_s390x, which does not suit this machine"),
        ({"tag": "cp27-cp27mu-any"}, "not a wheel for Python 3.8 to 3.14"),
        ({"package": "other"}, "is not MXNet"),
    ],
)
def test_a_wheel_that_cannot_serve_is_refused_and_leaves_nothing(cache, make_wheel, wheel, said):
    with pytest.raises(SweepError, match=said):
        ensure(str(make_wheel(**wheel)))
    assert list((cache / "builds").iterdir()) == []


@pytest.mark.build
@pytest.mark.parametrize(
    ("requirement", "said"),
    [
        ("mxnet==9.0", f"no wheel for this processor and system .{platform.machine()}"),
        ("mxnet==8", "no wheel that suits"),
    ],
)
def test_a_requirement_that_the_index_cannot_meet(cache, make_wheel, monkeypatch, requirement, said):
    wheel = make_wheel(tag="py3-none-manylinux2014_s390x")
    project = wheel.parent / "simple" / "mxnet"
    project.mkdir(parents=True)
    (project / "index.html").write_text(f'<a href="{wheel.as_uri()}">{wheel.name}</a>')
    for name in ("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PIP_INDEX_URL", project.parent.as_uri())
    with pytest.raises(SweepError, match=said):
        ensure(requirement)


def test_a_cache_that_cannot_be_made_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SWEEP_CACHE", str(tmp_path / "file"))
    with pytest.raises(SweepError, match="SWEEP_CACHE"):
        ensure("mxnet==1.9.1")


def test_no_python_for_builds_is_one_clear_message(cache, monkeypatch):
    monkeypatch.setenv("SWEEP_BUILD_PYTHON", "true")
    with pytest.raises(SweepError, match=r"SWEEP_BUILD_PYTHON is true, which is not a working Python 3\.8 to 3\.14"):
        ensure("mxnet==1.9.1")
    monkeypatch.delenv("SWEEP_BUILD_PYTHON")
    with pytest.raises(SweepError, match=r"MXNet needs Python 3\.99, and this machine has none.*python install 3\.99"):
        build_python(["3.99"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("raise OSError('libgomp.so.1: cannot open shared object file')", "libgomp.so.1 is missing.*install libgomp1"),
        ("raise OSError('libcuda.so.1: cannot open shared object file')", "no NVIDIA driver"),
        ("raise OSError('libamath.so: cannot open shared object file')", "install liblapacke libopenblas0-pthread"),
        ("import ctypes; ctypes.CDLL('libabsent.so.7')", "libabsent.so.7 is missing.*LD_LIBRARY_PATH"),
        ("import numpy; numpy.no_such_name", "numpy<1.24"),
        ("import absent_package", "needs the Python package absent_package"),
        ("import os; os.kill(os.getpid(), 4)", "SIGILL"),
    ],
)
def test_a_build_that_cannot_be_imported_gets_its_remedy(cache, tmp_path, monkeypatch, code, said):
    (tmp_path / "mxnet").mkdir()
    (tmp_path / "mxnet" / "__init__.py").write_text(code)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(SweepError, match=f"cannot be imported: .*{said}"):
        info(ensure(sys.executable))


def test_a_damaged_note_of_what_a_build_said_is_made_again(default_build, cache):
    build = ensure(default_build.python)
    described = info(build)
    (note,) = (file for file in cache.glob("interpreters/*.json") if isinstance(json.loads(file.read_text()), list))
    note.write_text("{")
    assert info(build) == described
