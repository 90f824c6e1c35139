"""The build tells the shape of an input that a spec leaves out, where no record does."""

import pytest

from tests.judging import judge, statuses, written


@pytest.mark.parametrize("shape", ["[]", "[2, 3]"])
def test_the_build_infers_a_shape_with_or_without_axes(default_build, tmp_path, shape):
    spec = written(tmp_path, f"op: where\ninputs: {{x: {shape}}}\ngrad_req: write\n")
    assert statuses(judge(spec, default_build)) == {"pass"}
