"""What judging one case gives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple


def output_name(index: int) -> str:
    return f"output[{index}]" if index else "output"


def gradient_name(name: str) -> str:
    return f"grad:{name}"


def input_name(name: str) -> str:
    return f"input:{name}"


class TensorResult(NamedTuple):
    # `output`, `output[1]`, `grad:bias`, `input:data`, or `engine` for state that leaked.
    name: str
    error: float
    allowed: float
    # None where the tensor is right.
    symptom: str | None = None


@dataclass(slots=True)
class Verdict:
    status: str
    oracle: str | None = None
    symptom: str | None = None
    tensor: str | None = None
    message: str | None = None
    error_ratio: float | None = None
    # Each name stands once, with its worst call.
    tensors: tuple[TensorResult, ...] = ()
    # Comma-separated, as `convolution:jit:avx2`.
    kernel_forward: str = ""
    kernel_backward: str = ""
    seconds: float = 0.0
    attempts: int = 1
    # Which draw of the inputs was judged: above 0 where an earlier one lay on a kink.
    draw: int = 0
    # The number of elements in the inputs.
    size: int = 0
