"""The mode `fused` binds the symbol after MKLDNN's subgraph pass has fused its nodes."""

from sweep.framework.modes.mode import Mode
from sweep.framework.renderers.bound import bound
from sweep.model.graph import Calling
from sweep.model.words import DType

MODE = Mode(
    "fused",
    Calling.BOUND,
    lambda program: bound(program, lambda data: "bind(fuse(symbol), x, grads, grad_req)"),
    deployed=True,
    dtypes=(DType.FLOAT32, DType.BFLOAT16),
    needs_mkldnn=True,
)
