import pytest

from tests.analysis.scripts import Scripts


@pytest.fixture(scope="module")
def _scripts(tmp_path_factory):
    scripts = Scripts(tmp_path_factory.mktemp("scripts"))
    with scripts.server:
        yield scripts


@pytest.fixture
def scripts(_scripts):
    _scripts.plant("none")
    return _scripts
