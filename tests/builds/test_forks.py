"""A fork's wheel gets the Python and the NumPy that it needs, wherever it keeps its library."""

import json
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

import sweep
from sweep.builds.install import ensure, import_build, info
from sweep.builds.pythons import build_python
from sweep.errors import SweepError
from sweep.framework.error_texts import with_last_words
from tests import support
from tests.analysis.judging import run_script
from tests.builds.test_install import ask

VERSIONS = "import sys, numpy; print('%d.%d' % sys.version_info[:2], numpy.__version__.rpartition('.')[0])"


@pytest.mark.build
@pytest.mark.parametrize(
    ("wheel", "python", "numpy"),
    [
        ({"version": "1.9.1+ours"}, "3.11", "1.23"),
        ({"version": "1.9.1", "metadata": "Requires-Dist: numpy>=1.25,<2\n"}, "3.11", "1.26"),
        ({"version": "1.9.1", "tag": "cp312-none-any", "metadata": "Requires-Dist: numpy<2\n"}, "3.12", "1.26"),
        ({"metadata": "Requires-Python: >=3.12\nRequires-Dist: numpy<2\n"}, "3.12", "1.26"),
        # These wheels admit any NumPy, and use names that NumPy has dropped.
        ({"code": "import numpy; numpy.float_"}, "3.11", "1.26"),
        ({"code": "import numpy; numpy.int"}, "3.11", "1.23"),
    ],
)
def test_a_wheel_gets_a_python_and_a_numpy_that_suit_it(cache, make_wheel, wheel, python, numpy):
    try:
        build_python([python])
    except SweepError:
        pytest.skip(f"this machine has no Python {python}")
    assert ask(ensure(str(make_wheel(**wheel))), VERSIONS) == f"{python} {numpy}"


@pytest.mark.build
def test_a_wheel_from_mxnets_own_setup_py_is_imported_with_its_library(default_build, cache, tmp_path):
    """That wheel has its library as a data file, which is installed outside the package."""
    package, wheel = Path(default_build.packages, "mxnet"), tmp_path / "mxnet-1.9.1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for file in package.rglob("*.py"):
            archive.write(file, file.relative_to(package.parent))
        for file in package.glob("*.so*"):
            archive.write(file, f"mxnet-1.9.1.data/data/mxnet/{file.name}")
        archive.writestr("mxnet-1.9.1.dist-info/METADATA", "Metadata-Version: 2.1\nName: mxnet\nVersion: 1.9.1\n")
        archive.writestr("mxnet-1.9.1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("mxnet-1.9.1.dist-info/RECORD", "")
    build = ensure(str(wheel))
    assert Path(build.library).parent.parent == Path(build.python).parent.parent
    assert import_build(build).version == "1.9.1"


def test_a_sanitizers_report_is_told_by_its_kind_and_its_first_frames():
    report = """==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x60 at pc 0x7f bp 0x7f sp 0x7f
READ of size 4 at 0x60 thread T3
    #0 0x7f11 in void mxnet::op::Det<float>(std::vector<int> const&) /src/operator/la_op.h:12
    #1 0x7f22 in mxnet::engine::Run() (/usr/lib/libmxnet.so+0x1234)
    #2 0x7f33  (/lib/libc.so.6+0x89)

freed by thread T0 here:
    #0 0x7f44 in free asan_malloc_linux.cpp:52
"""
    assert with_last_words("the process exited with status 1", report) == (
        "AddressSanitizer: heap-use-after-free in mxnet::op::Det (la_op.h:12), "
        "called by mxnet::engine::Run (libmxnet.so)"
    )


@pytest.mark.ray
@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_a_debug_build_is_imported_under_its_pools_preload_and_its_report_reaches_the_row(default_build, tmp_path):
    package, library = Path(info(default_build).package), tmp_path / "libscale.so"
    sources = support.ROOT / "tests" / "own" / "scale.cc", package / "src" / "lib_api.cc"
    flags = ["-shared", "-fPIC", "-g", "-fsanitize=address", f"-I{package}/include"]
    subprocess.run(["g++", *flags, *sources, "-o", library], check=True)
    runtime = subprocess.check_output(["g++", "-print-file-name=libasan.so"], text=True).strip()
    # Like an instrumented libmxnet.so, this build cannot even be imported without the sanitizer.
    (tmp_path / "sitecustomize.py").write_text(
        f"import ctypes, sys\nif 'fork' in sys.argv or 'alone' in sys.argv:\n    ctypes.CDLL({str(library)!r})\n"
    )
    (spec := tmp_path / "own.yaml").write_text(
        f"op: scaled_square\nload: libscale.so\nreference: {support.ROOT}/tests/own/formulas.py:scaled_square\n"
        "axes: {fault: [none, overread]}\nparams: {factor: 0.5, fault: '${fault}'}\ninputs: {data: [3, 4]}\n"
        "grad_req: [write]\n"
    )
    pool = {"name": "debug", "backends": ["native"], "env": {"LD_PRELOAD": runtime}}
    (cluster := tmp_path / "cluster.yaml").write_text(json.dumps({"address": "local", "pools": [pool]}))
    command, env = ["run", spec, "--build", default_build.python], {"PYTHONPATH": str(tmp_path)}

    refused = support.sweep(*command, "--out", tmp_path / "plain", env=env)
    assert (refused.returncode, "LD_PRELOAD" in refused.stderr) == (2, True), refused.stderr
    done = support.sweep(*command, "--cluster", cluster, "--out", tmp_path / "run", env=env)
    assert done.returncode == 1, done.stdout + done.stderr
    rows = {row["status"]: row for row in sweep.load(tmp_path / "run").cases.to_pylist()}
    assert rows.keys() == {"pass", "crash"}
    assert rows["crash"]["message"].startswith("AddressSanitizer: heap-buffer-overflow in forward (scale.cc:")
    for status, row in rows.items():
        support.sweep("repro", tmp_path / "run", row["case_id"], "-o", tmp_path / "bug.py", env=env)
        shown = run_script(tmp_path / "bug.py")
        assert (shown.returncode != 0, "heap-buffer-overflow" in shown.stderr) == (status == "crash",) * 2, shown.stderr
