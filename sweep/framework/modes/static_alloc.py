"""The mode `static_alloc` runs the subject as a hybridized block that keeps its memory from call to call."""

from sweep.framework.modes.mode import Mode
from sweep.framework.renderers.autograd import GluonBlock
from sweep.model.graph import Calling

MODE = Mode("static_alloc", Calling.HYBRIDIZED, lambda program: GluonBlock(program, "hybridize(static_alloc=True)"))
