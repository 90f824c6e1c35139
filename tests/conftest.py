"""The fixtures that all tests share, and the hooks that keep the markers `build` and `ray` true."""

import os
import tempfile
from pathlib import Path

import pytest

from tests import support
from tests.guard import sitecustomize as guard

# Before any test imports NumPy. On a busy machine, its waiting threads make the references ten times slower.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Ray lowers its workers' priority, and the other tests would starve them.
os.environ.setdefault("RAY_worker_niceness", "0")

# A test gets a marker by using one of these fixtures, directly or through another fixture.
MARKERS_OF_FIXTURES = {"default_build": "build", "scripts": "build", "quiet": "ray", "browser": "slow"}
REFUSALS = pytest.StashKey[Path]()


def pytest_itemcollected(item):
    for fixture, marker in MARKERS_OF_FIXTURES.items():
        if fixture in item.fixturenames:
            item.add_marker(marker)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Runs a test and its fixtures under the guard, which refuses what the test has no marker for.

    A test without the marker `build` also gets an empty cache, as in a fresh clone. It then cannot use a build without
    installing one, which the guard sees.
    """
    lacking = [marker for marker in ("build", "ray") if not item.get_closest_marker(marker)]
    with tempfile.TemporaryDirectory(prefix="guard-") as folder, pytest.MonkeyPatch.context() as patch:
        item.stash[REFUSALS] = Path(folder, "refusals")
        patch.setenv(guard.LACKING, " ".join(lacking))
        patch.setenv(guard.REFUSALS, str(item.stash[REFUSALS]))
        if lacking:
            patch.setenv("PYTHONPATH", str(Path(guard.__file__).parent), prepend=os.pathsep)
        if "build" in lacking:
            patch.setenv("SWEEP_CACHE", str(Path(folder, "cache")))
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Fails a test to which the guard refused something, whatever the test made of the refusal."""
    report = yield
    refusals = item.stash[REFUSALS]
    if refusals.exists():
        report.outcome = "failed"
        report.longrepr = "\n".join(sorted(set(refusals.read_text().splitlines())))
        refusals.unlink()
    return report


@pytest.fixture(scope="session")
def default_build():
    return support.build(support.DEFAULT_BUILD)


@pytest.fixture(scope="session")
def planted(default_build, tmp_path_factory):
    from tests.judging import Planted

    return Planted(default_build, tmp_path_factory.mktemp("planted"))
