import pytest

from tests.judging import Planted


@pytest.fixture(scope="session")
def planted(default_build, tmp_path_factory):
    return Planted(default_build, tmp_path_factory.mktemp("planted"))
