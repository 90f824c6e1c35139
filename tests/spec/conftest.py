import textwrap

import pytest

from sweep.errors import SweepError
from sweep.spec.filter import Overrides
from sweep.spec.load import load_specs
from tests.spec.helpers import without_builds


@pytest.fixture
def write(tmp_path):
    def write(text, name="spec.yaml"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return str(path)

    return write


@pytest.fixture
def load(write):
    def load(text, catalog=None, **overrides):
        (spec,) = load_specs([write(text)], Overrides(**overrides), catalog or without_builds())
        return spec

    return load


@pytest.fixture
def refusal(load):
    """The message for a wrong spec, from the line number on."""

    def refusal(text, catalog=None, **overrides):
        with pytest.raises(SweepError) as caught:
            load(text, catalog, **overrides)
        return str(caught.value).rpartition("spec.yaml:")[2]

    return refusal
