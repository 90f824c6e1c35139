"""Answers the supervisor's requests. A job gets one reply for each case, and anything else gets one."""

from __future__ import annotations

import re
import socket
from typing import Any

import mxnet as mx

from . import registry, wire
from .blocks import Block
from .cases import Job
from .graphs import Graph
from .kernels import KernelLog


def serve(channel: socket.socket) -> None:
    kernels = KernelLog()
    while True:
        try:
            request = wire.receive(channel)
        except (EOFError, OSError):
            return
        with mx.gpu(0) if request.get("gpu") else mx.cpu() as context:
            if request["do"] == "run":
                _run(request, channel, context, kernels)
                continue
            try:
                reply = {"answer": _answer(request, context)}
            except Exception as error:
                reply = {"error": f"{type(error).__name__}: {error}"}
        kernels.take()
        wire.send(channel, reply)


def _run(request: dict[str, Any], channel: socket.socket, context: Any, kernels: KernelLog) -> None:
    kernels.echo = request["echo"]
    job = Job(request, context, kernels)
    for case in request["cases"]:
        reply = job.run(case)
        # After an error MXNet's state is suspect, and the supervisor goes on in another process.
        reply["last"] = bool(reply["error"] and not re.search(request["go_on_after"], reply["error"]))
        wire.send(channel, reply)
        if reply["last"]:
            return


def _answer(request: dict[str, Any], context: Any) -> Any:
    do = request["do"]
    if do == "describe":
        return registry.describe()
    if do == "device":
        return float((mx.nd.ones(1, context) + 1).asscalar())
    if do == "operator":
        name = next((name for name in request["names"] if name in registry.names()), None)
        return name and (name, registry.entry(name))
    if do == "signature":
        return registry.signature(request["op"], request["params"])
    if do == "infer":
        return Graph(request["subject"]).infer(request["shapes"], request["dtypes"])
    if do == "block":
        return Block(request["subject"]).describe(list(map(wire.unpack, request["values"])), request["dtype"], context)
    raise ValueError(f"unknown request {do!r}")
