"""Makes a subject fail, in forward and in backward, and notes the engine's state around each failure."""

from __future__ import annotations

import contextlib
import functools
from typing import Callable

import mxnet as mx
import numpy as np

from sweep.framework.inbuild.arrays import array
from sweep.framework.inbuild.backward import bind, executor_backward


def engine_state() -> dict[str, object]:
    size = mx.engine.set_bulk_size(0)
    mx.engine.set_bulk_size(size)
    return {"bulk size": size, "recording flag": mx.autograd.is_recording(), "training flag": mx.autograd.is_training()}


def provoke(attempts: list[tuple[str, Callable[[], list[mx.nd.NDArray]]]]) -> list[tuple[object, ...]]:
    """Makes attempts that are meant to fail. Lists each failure with the engine's state before and after it."""
    mx.nd.waitall()
    failures: list[tuple[object, ...]] = []
    for what, attempt in attempts:
        before = engine_state()
        try:
            for result in attempt():
                result.wait_to_read()
            mx.nd.waitall()
        except Exception:
            failures.append((what, before, engine_state()))
            with contextlib.suppress(mx.MXNetError):
                mx.nd.waitall()
        mx.engine.set_bulk_size(before["bulk size"])
        mx.autograd.set_recording(before["recording flag"])
        mx.autograd.set_training(before["training flag"])
    return failures


def wrong_shapes(
    attempt: Callable[[np.ndarray], list[mx.nd.NDArray]], like: mx.nd.NDArray
) -> list[tuple[str, Callable[[], list[mx.nd.NDArray]]]]:
    """Returns attempts with an input of the wrong shape. Shapes are checked before any kernel touches memory."""
    shapes = [(*like.shape[:-1], like.shape[-1] + 1), (*(length + 1 for length in like.shape), 2)]
    what = "forward (an input of the wrong shape)"
    return [(what, functools.partial(attempt, np.zeros(shape, like.dtype))) for shape in shapes]


# Makes an executor fail in its forward and, with `backward`, in its backward. Returns what `provoke` does.
def executor_failures(
    symbol: mx.sym.Symbol, executor: mx.executor.Executor, is_train: bool, backward: bool
) -> list[tuple[object, ...]]:
    x, first = {**executor.arg_dict, **executor.aux_dict}, symbol.list_arguments()[0]

    def too_many_heads() -> list[mx.nd.NDArray]:
        outputs = list(executor.forward(is_train=is_train))
        executor_backward(executor, [output.copy() for output in outputs * 2], is_train)
        return []

    attempts = wrong_shapes(lambda wrong: bind(symbol, {**x, first: array(wrong)}, {}, {}).forward(), x[first])
    if backward:
        attempts.append(("backward (too many head gradients)", too_many_heads))
    return provoke(attempts)


def autograd_failures(
    call: Callable[[mx.nd.NDArray], list[mx.nd.NDArray]],
    first: mx.nd.NDArray,
    make: Callable[[np.ndarray], mx.nd.NDArray],
    train_mode: bool,
    backward: bool,
) -> list[tuple[object, ...]]:
    """Makes a subject fail under autograd. `call` runs the subject, given a value for its first input."""

    def differentiate(times: int, create_graph: bool) -> list[mx.nd.NDArray]:
        variable = first.copy()  # So that the case's gradient buffers stay as they were filled.
        variable.attach_grad()
        with mx.autograd.record(train_mode=train_mode):
            outputs = call(variable)
        for _ in range(times):
            gradients = mx.autograd.grad(outputs, [variable], create_graph=create_graph, train_mode=train_mode)
        return list(gradients)

    attempts = wrong_shapes(lambda wrong: call(make(wrong)), first)
    if backward:
        attempts.append(("backward (a gradient with create_graph=True)", lambda: differentiate(1, True)))
        attempts.append(("backward (a second backward through a freed graph)", lambda: differentiate(2, False)))
    return provoke(attempts)
