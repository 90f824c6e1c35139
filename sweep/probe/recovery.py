"""Makes a subject fail, in forward and in backward, and reports the engine's state around each failure."""

from __future__ import annotations

import contextlib
from typing import Any, Callable

import mxnet as mx
import numpy as np
from mxnet import autograd

from . import arrays, releases
from .drivers import Bound, Driver, Recorded

Attempt = Callable[[], Any]


def _state() -> dict[str, Any]:
    size = mx.engine.set_bulk_size(0)
    mx.engine.set_bulk_size(size)
    return {"bulk size": size, "recording flag": autograd.is_recording(), "training flag": autograd.is_training()}


def _restore(state: dict[str, Any]) -> None:
    mx.engine.set_bulk_size(state["bulk size"])
    autograd.set_recording(state["recording flag"])
    autograd.set_training(state["training flag"])


def provoke(driver: Driver) -> list[dict[str, Any]]:
    """One entry for each attempt that failed as it was meant to. The driver is left ready for its first call."""
    # One good call first, so that deferred shapes are those of the right input.
    driver.forward()
    mx.nd.waitall()
    failures = []
    for stage, what, attempt in _for_executor(driver) if isinstance(driver, Bound) else _for_autograd(driver):
        before = _state()
        try:
            for result in attempt():
                result.wait_to_read()
            mx.nd.waitall()
        except Exception:
            failures.append({"stage": stage, "what": what, "before": before, "after": _state()})
            with contextlib.suppress(mx.MXNetError):
                mx.nd.waitall()
        _restore(before)
    driver.load(driver.values)
    return failures


def _misshapen(array: Any) -> list[Any]:
    """Shapes alone are spoiled, since they are checked before any kernel touches memory."""
    shape = tuple(array.shape)
    wrong = [(*shape[:-1], shape[-1] + 1), (*(length + 1 for length in shape), 2)]
    return [arrays.upload(np.zeros(item, array.dtype), array.context) for item in wrong]


def _for_executor(driver: Bound) -> list[tuple[str, str, Attempt]]:
    executor = driver.executor
    first, *rest = executor.arg_arrays

    def rebind(wrong: Any) -> Attempt:
        return lambda: releases.bind(
            driver.symbol, driver.context, [wrong, *rest], None, "null", executor.aux_arrays
        ).forward()

    def too_many_heads() -> list[Any]:
        driver.forward()
        driver.backward([output.copy() for output in driver.outputs * 2])
        return []

    attempts = [("forward", "an input of the wrong shape", rebind(wrong)) for wrong in _misshapen(first)]
    if driver.differentiates:
        attempts.append(("backward", "too many head gradients", too_many_heads))
    return attempts


def _for_autograd(driver: Any) -> list[tuple[str, str, Attempt]]:
    assert isinstance(driver, Recorded)
    first, *rest = driver.arguments.values()

    def call(wrong: Any) -> Attempt:
        return lambda: driver.call([driver.convert(wrong), *rest])

    def recorded() -> tuple[list[Any], Any]:
        # A variable of its own, so that the case's gradient buffers stay as they were filled.
        variable = first.copy()
        variable.attach_grad()
        with autograd.record(train_mode=driver.training):
            return driver.call([variable, *rest]), variable

    def higher_order() -> Any:
        outputs, variable = recorded()
        return autograd.grad(outputs, [variable], create_graph=True, train_mode=driver.training)

    def freed_graph() -> Any:
        outputs, variable = recorded()
        autograd.grad(outputs, [variable], train_mode=driver.training)
        return autograd.grad(outputs, [variable], train_mode=driver.training)

    attempts = [("forward", "an input of the wrong shape", call(wrong)) for wrong in _misshapen(first)]
    if driver.case["phase"] != "inference":
        attempts.append(("backward", "a gradient with create_graph=True", higher_order))
        attempts.append(("backward", "a second backward through a freed graph", freed_graph))
    return attempts
