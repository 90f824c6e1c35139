"""Turns a probe's reply into an Observation of a case: the results, the error and the kernels that ran.

An *invocation* is what the probe was sent: a *program*, which lists the case's steps, and its arrays. `Asked` flags the
unusual things that a case asks for, which a build may rightly refuse (see `error_texts.py`).
"""

import re
from collections.abc import Iterable
from functools import reduce
from operator import or_
from typing import cast

from sweep.framework.error_texts import Asked, explain_exception
from sweep.framework.renderers.base import BACKWARD, FORWARD
from sweep.model.program import CallResults, Invocation, NoResult, Observation, Program, ProvokedError, Step
from sweep.model.words import DType, GradReq
from sweep.operators import records
from sweep.operators.record import USUAL_DTYPES
from sweep.probe.messages import Reply

# MKLDNN logs a line for each kernel that it runs.
# A line begins with mkldnn_, dnnl_ or onednn_verbose. Later releases put the engine before the kernel's kind.
_KERNEL = re.compile(rb"_verbose,(?:[^,\n]*,){0,2}?exec,(?:cpu,)?+(?!reorder,)([^,\n]*,[^,\n]*)")
# Most of MXNet's kernels are compiled for up to this many axes.
_MOST_AXES = 5


def kernels_in(printed: bytes) -> str:
    """Lists the MKLDNN kernels that a log shows, such as `convolution:jit:avx2`, with commas between them."""
    return ",".join(
        dict.fromkeys(found.decode(errors="replace").replace(",", ":") for found in _KERNEL.findall(printed))
    )


def asked_by_dtype(dtype: str) -> Asked:
    """Says what is unusual about a query in this dtype. No record vouches for a query."""
    if dtype == DType.FLOAT32:
        return Asked.NOTHING
    return Asked.NOT_FLOAT32 if dtype in USUAL_DTYPES else Asked.NOT_FLOAT32 | Asked.UNDECLARED_DTYPE


def _has_undeclared_dtype(program: Program) -> bool:
    """Tells whether a program has a dtype for which no record vouches, so that the build may refuse it.

    A record's `input_dtypes` speaks only of dense arrays that all have one dtype. MXNet's sparse kernels take fewer
    dtypes than its dense ones, and few operators take a mixture.
    """
    subject = program.subject
    # A parameter such as `dtype` may give a result a dtype of its own.
    named = {value for node in subject.nodes for value in node.params.values() if value in tuple(DType)}
    dtypes = {program.dtype, *(item.dtype for item in subject.inputs if item.dtype), *named}
    if dtypes <= USUAL_DTYPES:
        return False
    # The weights of a block or of a model may have dtypes of their own.
    if len(dtypes) > 1 or Step.INSPECT in program.steps or subject.block or subject.model:
        return True
    found = (records().get(node.op) for node in subject.nodes)
    return not all(record and program.dtype in record.input_dtypes for record in found)


def _asked(invocation: Invocation, stage: str) -> Asked:
    """Says what is unusual about an invocation that raised in this stage, which is the forward or the backward, say."""
    program, subject = invocation.program, invocation.program.subject
    dtypes = {item.dtype or program.dtype for item in subject.inputs}
    found = {
        Asked.NOT_FLOAT32: program.dtype != DType.FLOAT32 and stage != BACKWARD,
        Asked.UNDECLARED_DTYPE: _has_undeclared_dtype(program),
        Asked.MIXED_DTYPES: len(dtypes) > 1 and stage != BACKWARD,
        Asked.ADD: GradReq.ADD in invocation.requests.values(),
        Asked.OUT: subject.out,
        Asked.SPARSE: Step.INSPECT in program.steps,
        Asked.SECOND_ORDER: Step.DIFFERENTIATE in program.steps,
        Asked.MANY_AXES: any(len(tensor.shape) > _MOST_AXES for tensor in program.types.values()),
    }
    return reduce(or_, (what for what, holds in found.items() if holds), Asked.NOTHING)


def observation_of(reply: Reply, invocation: Invocation, device: Asked = Asked.NOTHING) -> Observation:
    """Reads the reply to one invocation. `device` is Asked.GPU if the program ran on a GPU."""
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
        if no_result.traceback:
            no_result = no_result._replace(message=f"{failed}: {no_result.message}")
    kernels = {FORWARD: "", BACKWARD: ""}
    for stage, printed in stages:
        if printed and stage in kernels:
            kernels[stage] = kernels_in(printed) or kernels[stage]
    return Observation(calls, no_result, provoked, kernels[FORWARD], kernels[BACKWARD], reply.seconds)
