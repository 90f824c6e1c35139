"""Turns a Program, which lists the steps of a case, into Python. The probe runs this text, and a script contains it.

The text defines a generator, `run(calls, buffers, grad_req, seed, begin)`, whose first four arguments are the case's
arrays, requests and seed. It calls `begin` with the name of each stage. A case that provokes errors yields those first.
Then it yields the fields of CallResults after each call. The same text runs on every release.
"""

from functools import lru_cache

from sweep.framework.modes import MODES
from sweep.framework.renderers.autograd import UnrolledRNN
from sweep.model.program import Invocation, Program, Step
from sweep.probe.messages import FunctionCall


def render(program: Program, name: str = "run") -> list[str]:
    """Returns the program's top-level definitions. The last one is the generator, which is called `name`."""
    renderer = UnrolledRNN if Step.UNROLL in program.steps else MODES[program.mode].renderer
    return renderer(program).definitions(name)


def as_call(invocation: Invocation) -> FunctionCall:
    """Turns a program with its arrays into the message for a probe, which knows only built-in types and arrays."""
    program, calls, buffers, requests, seed = invocation
    words = {name: str(request) for name, request in requests.items()}
    return FunctionCall(_source(program), "run", (list(map(tuple, calls)), buffers, words, seed))


@lru_cache(256)
def _source(program: Program) -> str:
    return "\n\n".join(render(program))
