"""Makes `mx.cpu(1)` stand in for a GPU, in a real MXNet. Python loads this when its folder is on a build's PYTHONPATH.

Binding and Gluon refuse arrays from two devices by themselves. The rest of MXNet lets two CPUs pass, so that is refused
here. The file that CARD_FAULT names may hold `OPERATOR:TEXT`, which that operator then raises; with `OPERATOR!:TEXT`,
every operator does from then on.
"""

import ctypes
import os
from pathlib import Path

import mxnet as mx

CONTROL = Path(os.environ["CARD_FAULT"])


def refuse_a_mix(*groups):
    listed = (group if isinstance(group, (list, tuple)) else [group] for group in groups)
    devices = {item.context for group in listed for item in group if isinstance(item, mx.nd.NDArray)}
    if len(devices) > 1:
        raise mx.MXNetError(f"arrays from two devices: {sorted(map(str, devices))}")


def name_of(handle):
    name = ctypes.c_char_p()
    mx.base._LIB.MXSymbolGetAtomicSymbolName(ctypes.c_void_p(handle), ctypes.byref(name))
    return name.value.decode()


def invoke(handle, inputs, keys, values, out, *rest, real=mx.nd.register._imperative_invoke):
    op = name_of(handle)
    struck, _, text = CONTROL.read_text().partition(":")
    if struck == f"{op}!":
        CONTROL.write_text(f"*:{text}")
    if struck in (op, f"{op}!", "*"):
        raise mx.MXNetError(text)
    if op != "_copyto":
        refuse_a_mix(inputs, out)
    return real(handle, inputs, keys, values, out, *rest)


def backward(outputs, heads=None, *rest, real=mx.autograd.backward, **keywords):
    refuse_a_mix(outputs, heads)
    real(outputs, heads, *rest, **keywords)


def mark_variables(variables, buffers, *rest, real=mx.autograd.mark_variables):
    refuse_a_mix(variables, buffers)
    real(variables, buffers, *rest)


def executor_backward(self, heads=None, *rest, real=mx.executor.Executor.backward, **keywords):
    refuse_a_mix(self.outputs, heads)
    real(self, heads, *rest, **keywords)


mx.gpu = lambda number=0: mx.cpu(1)
mx.context.num_gpus = lambda: 1
mx.nd.register._imperative_invoke = invoke
mx.autograd.backward = backward
mx.autograd.mark_variables = mark_variables
mx.executor.Executor.backward = executor_backward
