"""The mode `hybrid` runs the subject as a hybridized Gluon block."""

from sweep.framework.modes.mode import Mode
from sweep.framework.renderers.autograd import GluonBlock
from sweep.model.graph import Calling

MODE = Mode("hybrid", Calling.HYBRIDIZED, lambda program: GluonBlock(program, "hybridize()"))
