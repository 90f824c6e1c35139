"""An installed build runs its own code, whatever the search paths hold, and the results say which library ran."""

import hashlib
import json
import os
import subprocess
import zipfile
from pathlib import Path

import pytest

from sweep.builds.inspect import Inspector
from sweep.builds.install import ensure, info
from sweep.framework.queries import query_of
from sweep.repro.files import write_script
from sweep.repro.stored import find_case
from sweep.store.runs import read_manifest
from tests import support
from tests.analysis.judging import judged_run, run_script

pytestmark = pytest.mark.build
RELU = "op: relu\ninputs: {data: [3]}\ngrad_req: [write]\n"
LOADED = query_of(["yield mx.__file__, open('/proc/self/maps').read(), dict(os.environ)"], tuple)


@pytest.fixture
def candidate(default_build, tmp_path):
    """A folder with a library and a package that can be told from the release's by their paths."""
    folder = tmp_path / "candidate"
    (folder / "mxnet").mkdir(parents=True)
    (folder / "mxnet" / "__init__.py").write_text("raise ImportError('the package of the candidate')")
    (folder / "libmxnet.so").write_text("the library of the candidate")
    return folder


@pytest.mark.parametrize("through", ["the shell", "a pool"])
def test_no_search_path_leads_to_another_build(default_build, candidate, monkeypatch, through):
    env = {"LD_LIBRARY_PATH": candidate, "PYTHONPATH": candidate, "MXNET_LIBRARY_PATH": candidate / "libmxnet.so"}
    env = {name: str(value) for name, value in env.items()}
    monkeypatch.chdir(candidate)
    for name, value in env.items() if through == "the shell" else ():
        monkeypatch.setenv(name, value)
    with Inspector(ensure(default_build.name), env=env if through == "a pool" else {}) as inspector:
        package, maps, _ = inspector.ask(LOADED)
    assert Path(package).is_relative_to(Path(default_build.python).parent.parent)
    assert str(candidate) not in maps


def compile_library(path, code, *options):
    path.parent.mkdir(exist_ok=True)
    subprocess.run(
        ["g++", "-shared", "-fPIC", "-xc", "-", "-xnone", "-o", path, *options], input=code, text=True, check=True
    )


@pytest.mark.parametrize("variable", ["LD_LIBRARY_PATH", "LD_PRELOAD"])
def test_a_bundled_library_is_the_wheels_own(cache, make_wheel, tmp_path, monkeypatch, variable):
    """A linker of today writes RUNPATH, which the loader searches only after LD_LIBRARY_PATH."""
    for folder, answer in (("own", 1), ("other", 2)):
        compile_library(tmp_path / folder / "libdnnl.so", f"int kernel() {{ return {answer}; }}")
    linking = f"-L{tmp_path / 'own'}", "-ldnnl", "-Wl,--enable-new-dtags,-rpath,$ORIGIN"
    compile_library(tmp_path / "own" / "libmxnet.so", "int kernel(); int op() { return kernel(); }", *linking)
    wheel = make_wheel("import ctypes\nraise ImportError(ctypes.CDLL(__path__[0] + '/libmxnet.so').op())")
    with zipfile.ZipFile(wheel, "a") as archive:
        for library in (tmp_path / "own").iterdir():
            archive.write(library, f"mxnet/{library.name}")
    build = ensure(str(wheel))
    monkeypatch.setenv(variable, str(tmp_path / "other" / ("libdnnl.so" if variable == "LD_PRELOAD" else "")))
    with pytest.raises(Exception, match="ImportError: 1"):
        info(build)


@pytest.mark.ray
def test_the_run_and_its_rerun_name_the_library_that_ran(default_build, candidate, tmp_path):
    own = Path(info(default_build).package, "libmxnet.so").resolve()
    (tmp_path / "relu.yaml").write_text(RELU)
    env = {"LD_LIBRARY_PATH": str(candidate)}
    done = support.sweep("run", tmp_path / "relu.yaml", "--backend", "native", "--out", tmp_path / "run", env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    (process,) = json.loads((tmp_path / "run" / "run.json").read_text())["processes"]
    with own.open("rb") as file:
        assert (process["library"], process["sha256"]) == (str(own), hashlib.file_digest(file, "sha256").hexdigest())
    assert (process["heap_check"], read_manifest(tmp_path / "run").not_checked()) == ("all", [])

    done = support.sweep("rerun", tmp_path / "run", "", env=env, cwd=tmp_path)
    assert (done.returncode, str(own) in done.stdout) == (0, True), done.stdout + done.stderr
    assert support.sweep("repro", tmp_path / "run", "", "-o", tmp_path / "case.py").returncode == 0
    assert run_script(tmp_path / "case.py", env=env).returncode == 0


def test_an_interpreter_that_is_led_to_another_library_says_so(default_build, tmp_path, monkeypatch):
    package = Path(info(default_build).package)
    for library in package.glob("*.so*"):
        subprocess.run(["cp", "--reflink=auto", library, tmp_path], check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", os.pathsep.join([str(tmp_path), *default_build.env.values()]))
    with Inspector(ensure(default_build.python)) as inspector:
        loaded = inspector.loaded()
    assert (loaded.library, loaded.own_library) == (str(tmp_path / "libmxnet.so"), False)
    for library in tmp_path.glob("*.so*"):
        library.unlink()


@pytest.mark.parametrize(("name", "needs_it"), [("mxnet-mkl==1.5.0", True), (support.DEFAULT_BUILD, False)])
@pytest.mark.parametrize("as_interpreter", [False, True])
def test_an_old_release_gets_an_executable_stack(monkeypatch, name, needs_it, as_interpreter):
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.top_pad=4096")
    build = support.build(name)
    for variable, value in build.env.items():
        monkeypatch.setenv(variable, value)
    with Inspector(ensure(build.python) if as_interpreter else build) as inspector:
        tunables = inspector.ask(LOADED)[2]["GLIBC_TUNABLES"].split(":")
    assert ("glibc.rtld.execstack=2" in tunables, "glibc.malloc.top_pad=4096" in tunables) == (needs_it, True)


# Refuses the library as glibc 2.41 does, which looks at the variable only when a process starts.
NEWER_GLIBC = """
import ctypes, os
tunables, real = os.environ["GLIBC_TUNABLES"].split(":"), ctypes.CDLL.__init__
def load(self, name, *arguments, **options):
    if "libmxnet" in str(name) and tunables != ["glibc.malloc.top_pad=4096", "glibc.rtld.execstack=2"]:
        raise OSError(name + ": cannot enable executable stack as shared object requires: Invalid argument")
    real(self, name, *arguments, **options)
ctypes.CDLL.__init__ = load
"""


def test_the_script_of_an_old_release_gets_one_too(tmp_path):
    folder = judged_run(tmp_path / "run", RELU, "mxnet-mkl==1.5.0")
    write_script(find_case(folder, "", None, None, None), tmp_path / "case.py", print)
    (tmp_path / "sitecustomize.py").write_text(NEWER_GLIBC)
    env = {"PYTHONPATH": str(tmp_path), "GLIBC_TUNABLES": "glibc.malloc.top_pad=4096"}
    done = run_script(tmp_path / "case.py", "mxnet-mkl==1.5.0", env=env)
    assert (done.returncode, "all is right" in done.stdout) == (0, True), done.stderr
