"""What judging one case gives."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from sweep.model.fingerprint import Fingerprint
from sweep.model.signature import Failure, FailureSignature, wording_of
from sweep.model.tensor import Shape
from sweep.model.words import DEFECT_STATUSES, OracleKind, Reason, Status, Symptom, Unchecked


class TensorResult(NamedTuple):
    # `output`, `output[1]`, `grad:bias`, `input:data`, or `engine` for state that leaked.
    name: str
    error: float
    allowed: float
    # None where the tensor is right.
    symptom: Symptom | None = None


class Doubt(NamedTuple):
    """Why a comparison that found nothing wrong still proves nothing."""

    reason: Reason
    sentence: str


class Verdict(NamedTuple):
    status: Status
    oracle: OracleKind | None = None
    symptom: Symptom | Unchecked | Literal["unavailable"] | None = None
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
    # Of the subject's inputs, with those that the spec leaves out. None if the case ended before they were known.
    shapes: Mapping[str, Shape] | None = None
    # Those that a block is traced to, or those of `subgraph`, spelled as the column `op` is.
    operators: str | None = None
    # Whether a failure differed when it was confirmed, as one that is made of stale memory does.
    varies: bool = False
    # For a model that fails: the fewest of its nodes that still do. The last is the first that goes wrong.
    subgraph: tuple[str, ...] | None = None
    # For a model: a sketch of each output, by which two builds' results are compared.
    sketches: tuple[tuple[float, ...], ...] | None = None
    reason: Reason | None = None
    # Of the results that no independent reference vouches for.
    fingerprints: tuple[Fingerprint, ...] | None = None

    @property
    def signature(self) -> FailureSignature | None:
        """What fails, and in which words. None unless the case is a failure."""
        if self.status not in DEFECT_STATUSES:
            return None
        wrong = tuple(Failure(tensor.name, tensor.symptom) for tensor in self.tensors if tensor.symptom)
        return FailureSignature(wrong or (Failure(self.tensor, self.symptom or self.status),), wording_of(self.message))
