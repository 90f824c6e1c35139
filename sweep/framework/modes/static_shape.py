"""The mode `static_shape` runs the subject as a hybridized block that keeps its memory and its shapes."""

from sweep.framework.modes.mode import Mode
from sweep.framework.renderers.autograd import GluonBlock
from sweep.model.graph import Calling

MODE = Mode(
    "static_shape",
    Calling.HYBRIDIZED,
    lambda program: GluonBlock(program, "hybridize(static_alloc=True, static_shape=True)"),
)
