import pytest

from tests import support
from tests.fleet.running import SMALL, SMALL_CASES, verdicts


@pytest.fixture(scope="session")
def quiet(tmp_path_factory, default_build):
    """The verdicts of the small sweep when nothing disturbs it."""
    out = tmp_path_factory.mktemp("quiet")
    assert support.sweep("run", *SMALL, "--out", out).returncode == 0
    found = verdicts(out)
    assert len(found) == SMALL_CASES
    return found
