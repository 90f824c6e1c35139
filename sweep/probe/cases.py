"""Runs one case and reads what came of it."""

from __future__ import annotations

import contextlib
import time
from typing import Any

import mxnet as mx

from . import arrays, drivers, recovery, releases
from .blocks import Block
from .graphs import Graph
from .kernels import KernelLog
from .unrolled import Unrolled


class Job:
    """Cases of one subject, with the table of their arrays."""

    def __init__(self, job: dict[str, Any], context: Any, kernels: KernelLog) -> None:
        self._subject = Block(job["subject"]) if job["subject"]["block"] else Graph(job["subject"])
        self._table = arrays.Table(job["arrays"])
        self._context, self._kernels = context, kernels

    def run(self, case: dict[str, Any]) -> dict[str, Any]:
        started = time.perf_counter()
        reply: dict[str, Any] = {"calls": [], "stage": "setup", "error": None, "forward": "", "backward": ""}
        is_block = isinstance(self._subject, Block) or case["mode"] == "unrolled"
        try:
            with releases.block_semantics() if is_block else contextlib.nullcontext():
                self._run(case, reply)
        except Exception as error:
            reply["error"] = f"{type(error).__name__}: {error}"
            # Errors are asynchronous: whatever is still queued must not surface in the next case.
            for _ in range(3):
                with contextlib.suppress(Exception):
                    mx.nd.waitall()
            self._kernels.take()
        reply["new"] = self._table.take_new()
        reply["seconds"] = time.perf_counter() - started
        return reply

    def _given(self, numbers: dict[str, int]) -> dict[str, Any]:
        return {name: self._table.given[number] for name, number in numbers.items()}

    def _driver(self, case: dict[str, Any]) -> drivers.Driver:
        state = self._given(case["calls"][0]["inputs"]), self._given(case["buffers"]), self._context
        if isinstance(self._subject, Block):
            return drivers.for_block(self._subject, case, *state)
        if case["mode"] == "unrolled":
            return Unrolled(case, *state).unroll(self._subject)
        return drivers.for_graph(self._subject, case, *state)

    def _run(self, case: dict[str, Any], reply: dict[str, Any]) -> None:
        driver = self._driver(case)
        if case["recovery"]:
            reply["stage"] = "forward"
            reply["provoked"] = recovery.provoke(driver)
            self._kernels.take()
        for number, call in enumerate(case["calls"]):
            reply["stage"] = "forward"
            if number:
                driver.load(self._given(call["inputs"]))
            # For each call, so that a twin can make any one call's draw on an object of its own.
            if case["seed"] is not None:
                mx.random.seed(case["seed"] + number)
            driver.forward()
            self._finish("forward", reply)
            heads = [self._table.given[head] for head in call["heads"]]
            # Heads that do not fit would be read out of bounds. The outputs' shapes are then the finding.
            shapes = [output.shape for output in driver.outputs]
            fit = [head.size for head in heads] == list(map(arrays.size_of, shapes))
            if driver.differentiates and fit:
                reply["stage"] = "backward"
                driver.backward(list(map(self._head, heads, driver.outputs, shapes)))
                self._finish("backward", reply)
            reply["calls"].append(self._read(driver, number, call, with_gradients=fit or not driver.differentiates))

    def _head(self, head: Any, output: Any, shape: tuple[int, ...]) -> Any:
        return arrays.upload(head.astype(output.dtype, copy=False).reshape(shape), self._context)

    def _finish(self, stage: str, reply: dict[str, Any]) -> None:
        mx.nd.waitall()
        reply[stage] = self._kernels.take() or reply[stage]

    def _read(self, driver: drivers.Driver, number: int, call: dict[str, Any], with_gradients: bool) -> dict[str, Any]:
        table = self._table
        group = (driver.case["dtype"], driver.case["phase"], number)
        outputs = [table.read((group, index), output) for index, output in enumerate(driver.outputs)]
        gradients = {
            name: table.read((group, name, driver.requests[name]), array)
            for name, array in (driver.gradients() if with_gradients else {}).items()
        }
        changed = {
            name: table.read_if_changed((group, name), array, call["inputs"][name])
            for name, array in driver.inputs().items()
        }
        return {
            "outputs": outputs,
            "gradients": gradients,
            "changed": {name: found for name, found in changed.items() if found is not None},
        }
