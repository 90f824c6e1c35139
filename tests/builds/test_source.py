import os
import shutil
import sys

import pytest

from sweep.builds.install import ensure, info, parse_source
from sweep.errors import SweepError


def test_spellings_of_a_requirement_are_one_build():
    sources = [parse_source(name) for name in ("mxnet-mkl==1.5.0", "MXNet_MKL == 1.5.0", " mxnet.mkl==1.5.0 ")]
    assert {(source.kind, source.identity) for source in sources} == {("requirement", "mxnet-mkl==1.5.0")}
    assert sources[1].name == "MXNet_MKL == 1.5.0"


def test_the_address_of_a_wheel_is_a_requirement():
    address = "https://wheels.invalid/mxnet-1.9.1-py3-none-any.whl"
    assert parse_source(address).source == parse_source(f"mxnet @ {address}").source == f"mxnet @ {address}"


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("1.9.1", "Write mxnet==1.9.1"),
        ("mxnet=1.9.1", "Did you mean 'mxnet==1.9.1'"),
        ("mxnet-mkl-1.5.0", "Did you mean 'mxnet-mkl==1.5.0'"),
        ("--index-url=x", "not a valid pip requirement"),
        ("", "is not a build"),
        ("mxnet\n==1.9.1", "is not a build"),
        ("absent.whl", "there is no wheel file"),
        ("./absent/python", "there is no file"),
        (__file__, "neither a wheel nor a Python interpreter"),
        (shutil.which("true"), "not a working Python 3 interpreter"),
        (sys.executable, "has no MXNet"),
    ],
)
def test_a_wrong_name_is_refused_with_the_remedy(name, said):
    with pytest.raises(SweepError, match=said):
        parse_source(name)


def test_a_wheel_is_known_by_its_content(make_wheel, tmp_path):
    wheel = make_wheel("a = 1")
    first = parse_source(str(wheel)).identity
    copy = shutil.copy(wheel, tmp_path)
    assert {parse_source(name).identity for name in (copy, wheel.as_uri(), f"mxnet @ {wheel.as_uri()}")} == {first}
    assert parse_source(str(make_wheel("a = 2"))).identity != first


def test_a_damaged_or_renamed_wheel_is_refused(make_wheel):
    wheel = make_wheel()
    with pytest.raises(SweepError, match="must keep the name"):
        parse_source(shutil.copy(wheel, str(wheel.with_name("candidate.whl"))))
    os.truncate(wheel, 100)
    with pytest.raises(SweepError, match="cut short"):
        parse_source(str(wheel))


def test_an_interpreter_keeps_the_link_that_makes_it_a_virtual_environment(default_build, cache):
    assert os.path.islink(default_build.python)
    for name in (default_build.python, default_build.python.removesuffix("/bin/python")):
        assert ensure(name).python == default_build.python
    assert info(ensure(default_build.python)).version == "1.9.1"


def test_an_interpreter_changes_identity_with_its_mxnet(tmp_path, cache, monkeypatch):
    # As in a source tree: the package is on PYTHONPATH, and the library lies outside it.
    package, library = tmp_path / "python" / "mxnet", tmp_path / "libmxnet.so"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("a = 1")
    (package / "libinfo.py").write_text(f"def find_lib_path(): return [{str(library)!r}]")
    library.write_text("first")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", "python")
    assert ensure(sys.executable).env["PYTHONPATH"] == str(package.parent)

    seen = [parse_source(sys.executable).identity]
    library.touch()
    assert parse_source(sys.executable).identity == seen[0]
    for file, text in ((library, "other"), (package / "__init__.py", "a = 2")):
        dates = file.stat()
        file.write_text(text)
        os.utime(file, ns=(dates.st_atime_ns, dates.st_mtime_ns))
        seen.append(parse_source(sys.executable).identity)
    assert len(set(seen)) == 3


def test_a_cached_build_is_not_given_the_users_python_path(default_build, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "/elsewhere")
    assert "PYTHONPATH" not in ensure(default_build.name).env
