import socket

import numpy as np
import pytest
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


@pytest.mark.parametrize("kept", [0, 1, 20, 5000, -1])
def test_a_message_that_is_cut_short_is_the_end(kept):
    one, other = socket.socketpair()
    with one, other:
        Channel(one).send([np.arange(1000.0)])
        one.sendall(other.recv(1 << 16)[:kept])
        one.shutdown(socket.SHUT_WR)
        with pytest.raises(EOFError):
            Channel(other).receive()


def test_silence_is_a_timeout_and_not_the_end():
    one, other = socket.socketpair()
    with one, other:
        other.settimeout(0.01)
        with pytest.raises(TimeoutError):
            Channel(other).receive()
