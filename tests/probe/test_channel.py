import socket

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sweep.probe.channel import Channel
from tests.spec.helpers import seeded


def array(size, place, value, dtype):
    """Arrays that differ in one element at most, which a quick look at them would miss."""
    made = np.zeros(size, dtype)
    made[place:][:1] = value
    return made


ARRAYS = st.builds(
    array,
    st.sampled_from([0, 1, 40]),
    st.integers(0, 39),
    st.sampled_from([0.0, -0.0, 1.0]),
    st.sampled_from(["float32", "int32", "bool"]),
)


@seeded
@given(st.lists(st.tuples(st.booleans(), st.lists(ARRAYS, max_size=6)), max_size=8))
def test_every_array_arrives_bit_for_bit_in_either_direction(messages):
    one, other = socket.socketpair()
    with one, other:
        ends = Channel(one), Channel(other)
        for backwards, arrays in messages:
            ends[backwards].send(arrays)
            received = ends[not backwards].receive()
            assert [(a.dtype, a.shape, a.tobytes()) for a in received] == [
                (a.dtype, a.shape, a.tobytes()) for a in arrays
            ]
