import os

import pytest

from tests import support

# Before any test imports NumPy. On a busy machine, its waiting threads make the references ten times slower.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Ray lowers its workers' priority, and the other tests would starve them.
os.environ.setdefault("RAY_worker_niceness", "0")


@pytest.fixture(scope="session")
def default_build():
    return support.build(support.DEFAULT_BUILD)


@pytest.fixture(scope="session")
def planted(default_build, tmp_path_factory):
    from tests.judging import Planted

    return Planted(default_build, tmp_path_factory.mktemp("planted"))
