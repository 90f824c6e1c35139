"""The mode `imperative` calls operators, or a block that is not hybridized, on arrays under `mx.autograd`."""

from sweep.framework.modes.mode import Mode
from sweep.framework.renderers.autograd import GluonBlock, OperatorCalls
from sweep.framework.renderers.base import Renderer
from sweep.model.graph import Calling
from sweep.model.program import Program


def _renderer(program: Program) -> Renderer:
    return GluonBlock(program) if program.subject.block else OperatorCalls(program)


MODE = Mode("imperative", Calling.DIRECT, _renderer)
