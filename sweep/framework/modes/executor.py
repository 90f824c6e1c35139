"""The mode `executor` binds the subject's symbol, as `Module` and the C API do."""

from sweep.framework.modes.mode import Mode
from sweep.framework.renderers.base import Renderer
from sweep.framework.renderers.bound import BoundGraph, bound
from sweep.model.graph import Calling
from sweep.model.program import Program, Step
from sweep.model.words import Phase


class _SingleInference(BoundGraph):
    """Writes one forward of a model. Without gradients it needs no helper to bind, which keeps its script short."""

    inputs, gradients = "{**executor.arg_dict, **executor.aux_dict}", "{}"

    def setup(self) -> list[str]:
        bind = 'executor = (getattr(symbol, "bind", None) or symbol._bind)(ctx, x, None, "null", aux_states=x)'
        return [*self.upload("x", "inputs"), bind]


def _renderer(program: Program) -> Renderer:
    """Chooses the class that writes the case's source. A model that only runs one forward gets the shorter form."""
    once = program.phase == Phase.INFERENCE and program.steps == (Step.FORWARD, Step.READ)
    return _SingleInference(program) if once and program.subject.model else bound(program)


MODE = Mode("executor", Calling.BOUND, _renderer)
