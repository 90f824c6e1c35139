"""Binds executors and runs the backward, where releases differ or autograd has rules of its own."""

from __future__ import annotations

import contextlib

import mxnet as mx
import numpy as np

from sweep.framework.inbuild.arrays import MXNET_2, array, ctx, fit


def bind(
    symbol: mx.sym.Symbol, x: dict[str, mx.nd.NDArray], grads: dict[str, mx.nd.NDArray], grad_req: dict[str, str]
) -> mx.executor.Executor:
    executor = (symbol._bind if MXNET_2 else symbol.bind)(ctx, x, grads, grad_req, aux_states=x)
    if MXNET_2:  # This executor works on copies of the arrays.
        x.update(executor.arg_dict, **executor.aux_dict)
        grads.update(executor.grad_dict)
    return executor


def executor_backward(
    executor: mx.executor.Executor, heads: list[mx.nd.NDArray], is_train: bool, retain_graph: bool = False
) -> None:
    if not MXNET_2:
        executor.backward(heads, is_train=is_train)
    elif is_train and not retain_graph:
        executor.backward(heads)
    else:  # This executor is a wrapper around autograd, and offers no way to pass the flags on.
        mx.autograd.backward(executor.outputs, heads, retain_graph, is_train)


def first_gradients(
    outputs: list[mx.nd.NDArray], heads: list[np.ndarray], variables: list[mx.nd.NDArray]
) -> list[mx.nd.NDArray]:
    """Computes the gradients of `variables` and records that, so that they can be differentiated in turn."""
    heads = [array(head) for head in fit(heads[: -len(variables)], outputs)]
    if not heads:
        return []
    outputs, heads = recorded(outputs, heads)
    return list(mx.autograd.grad(outputs, variables, heads, True, True, mx.autograd.is_training()))


def recorded(outputs: list[mx.nd.NDArray], heads: list[mx.nd.NDArray]) -> list[list[mx.nd.NDArray]]:
    """Returns the outputs and heads that autograd accepts: repeats are merged, and unrecorded outputs dropped."""
    pairs: dict[int, tuple[mx.nd.NDArray, mx.nd.NDArray]] = {}
    for output, head in zip(outputs, heads):
        pairs[id(output)] = output, (pairs[id(output)][1] + head if id(output) in pairs else head)
    kept = []
    for output, head in pairs.values():
        with contextlib.suppress(mx.MXNetError):
            if len(pairs) == 1 or mx.autograd.get_symbol(output).list_outputs():
                kept.append((output, head))
    return [list(side) for side in zip(*(kept or pairs.values()))]
