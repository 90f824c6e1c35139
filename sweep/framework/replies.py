"""Reads a probe's reply to a rendered program."""

from __future__ import annotations

from collections.abc import Iterable
from typing import cast

from sweep.framework.error_texts import explain_exception
from sweep.framework.kernels import kernels_in
from sweep.framework.render import BACKWARD, FORWARD
from sweep.model.program import CallResults, NoResult, Observation, Program, ProvokedError, Step
from sweep.model.words import DType
from sweep.probe.messages import Reply


def observation_of(reply: Reply, program: Program) -> Observation:
    yielded, provoked = list(reply.yielded), []
    if Step.PROVOKE in program.steps and yielded:
        provoked = [ProvokedError._make(item) for item in cast("Iterable[Iterable[object]]", yielded.pop(0))]
    calls = [CallResults._make(item) for item in cast("Iterable[Iterable[object]]", yielded)]
    no_result: NoResult | None = None
    stages = reply.stages
    if reply.raised:
        *stages, (failed, _) = stages
        other_dtype = program.dtype != DType.FLOAT32 and failed != BACKWARD
        no_result = explain_exception(reply.raised, other_dtype)
        no_result = no_result._replace(message=f"{failed}: {no_result.message}")
    kernels = {FORWARD: "", BACKWARD: ""}
    for stage, printed in stages:
        if printed and stage in kernels:
            kernels[stage] = kernels_in(printed) or kernels[stage]
    return Observation(calls, no_result, provoked, kernels[FORWARD], kernels[BACKWARD], reply.seconds)
