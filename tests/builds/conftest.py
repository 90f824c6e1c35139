import os
import zipfile

import pytest


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, with a space and an accent in its path."""
    folder = tmp_path / "my caché"
    monkeypatch.setenv("SWEEP_CACHE", str(folder))
    return folder


@pytest.fixture
def make_wheel(tmp_path):
    """Makes a wheel whose `mxnet` is only the given code: for what needs no working MXNet, or a broken one."""

    def make(code="", version="9.0", tag="py3-none-any", package="mxnet", metadata=""):
        path = tmp_path / "wheels" / f"mxnet-{version}-{tag}.whl"
        path.parent.mkdir(exist_ok=True)
        about = f"mxnet-{version}.dist-info"
        with zipfile.ZipFile(path, "w") as wheel:
            wheel.writestr(f"{package}/__init__.py", code)
            wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: mxnet\nVersion: {version}\n{metadata}")
            wheel.writestr(f"{about}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
            wheel.writestr(f"{about}/RECORD", f"{package}/__init__.py,,\n")
        # As a reproducible build does: the date says nothing about the content.
        os.utime(path, (1e9, 1e9))
        return path

    return make
