"""Reads a probe's reply to a rendered program."""

import re
from collections.abc import Iterable
from functools import reduce
from operator import or_
from typing import cast

from sweep.framework.error_texts import Asked, explain_exception
from sweep.framework.renderers.base import BACKWARD, FORWARD
from sweep.model.program import CallResults, Invocation, NoResult, Observation, ProvokedError, Step
from sweep.model.words import DType, GradReq
from sweep.probe.messages import Reply

# A line begins with mkldnn_, dnnl_ or onednn_verbose. Later releases put the engine before the kernel's kind.
_KERNEL = re.compile(rb"_verbose,(?:[^,\n]*,){0,2}?exec,(?:cpu,)?+(?!reorder,)([^,\n]*,[^,\n]*)")
# Most of MXNet's kernels are compiled for up to this many axes.
_MOST_AXES = 5


def kernels_in(printed: bytes) -> str:
    """The MKLDNN kernels that really ran, such as `convolution:jit:avx2`, with commas between."""
    return ",".join(
        dict.fromkeys(found.decode(errors="replace").replace(",", ":") for found in _KERNEL.findall(printed))
    )


def asked_by_dtype(dtype: str) -> Asked:
    if dtype == DType.FLOAT32:
        return Asked.NOTHING
    return Asked.OTHER_DTYPE if dtype == DType.FLOAT64 else Asked.OTHER_DTYPE | Asked.RARE_DTYPE


def _asked(invocation: Invocation, stage: str) -> Asked:
    program, subject = invocation.program, invocation.program.subject
    dtypes = {item.dtype or program.dtype for item in subject.inputs}
    # An operator's result may have a dtype of its own, which a parameter such as `dtype` names.
    named = {value for node in subject.nodes for value in node.params.values() if value in tuple(DType)}
    found = {
        Asked.OTHER_DTYPE: program.dtype != DType.FLOAT32 and stage != BACKWARD,
        Asked.RARE_DTYPE: {program.dtype, *dtypes, *named} - {DType.FLOAT32, DType.FLOAT64},
        Asked.MIXED_DTYPES: len(dtypes) > 1 and stage != BACKWARD,
        Asked.ADD: GradReq.ADD in invocation.requests.values(),
        Asked.OUT: subject.out,
        Asked.SPARSE: Step.INSPECT in program.steps,
        Asked.SECOND_ORDER: Step.DIFFERENTIATE in program.steps,
        Asked.MANY_AXES: any(len(tensor.shape) > _MOST_AXES for tensor in program.types.values()),
    }
    return reduce(or_, (what for what, holds in found.items() if holds), Asked.NOTHING)


def observation_of(reply: Reply, invocation: Invocation, device: Asked = Asked.NOTHING) -> Observation:
    """`device` is Asked.GPU if the program ran on one."""
    program = invocation.program
    yielded, provoked = list(reply.yielded), []
    if Step.PROVOKE in program.steps and yielded:
        provoked = [ProvokedError._make(item) for item in cast("Iterable[Iterable[object]]", yielded.pop(0))]
    calls = [CallResults(*item) for item in cast("Iterable[CallResults]", yielded)]
    no_result: NoResult | None = None
    stages = reply.stages
    if reply.raised:
        *stages, (failed, printed) = stages
        no_result = explain_exception(reply.raised, _asked(invocation, failed) | device, printed)
        no_result = no_result._replace(message=f"{failed}: " * bool(no_result.traceback) + no_result.message)
    kernels = {FORWARD: "", BACKWARD: ""}
    for stage, printed in stages:
        if printed and stage in kernels:
            kernels[stage] = kernels_in(printed) or kernels[stage]
    return Observation(calls, no_result, provoked, kernels[FORWARD], kernels[BACKWARD], reply.seconds)
