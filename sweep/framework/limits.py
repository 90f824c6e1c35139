"""What is known, before a program runs, to keep it from running or from being exact."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path

from sweep.model.program import Invocation, NoResult, Program, Step
from sweep.model.subject import BlockKind
from sweep.model.words import Backend, DType, Mode, Reason, Status, Storage

_ISA_VARIABLES = ("ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA", "MKLDNN_MAX_CPU_ISA")
_BELOW_AVX512 = ("SSE41", "AVX", "AVX2", "AVX2_VNNI", "AVX512_MIC", "AVX512_MIC_4OPS")
_MKLDNN_DTYPES = {Mode.FUSED: (DType.FLOAT32, DType.BFLOAT16), Mode.QUANTIZED: (DType.FLOAT32,)}
_NEVER = (1000, 0)
# By the words with which the helpers in `inbuild` say that it is missing: the first release that has a feature, and
# the first that has it no more.
_HAD_BY = {
    "cannot fuse a graph": ((1, 4), _NEVER),
    "has no empty or 0-d arrays": ((1, 5), _NEVER),
    "has no mx.np": ((1, 6), _NEVER),
    "has no quantize_model_mkldnn": ((1, 6), (2, 0)),
    "has no bfloat16": ((1, 7), _NEVER),
}


@cache
def _processor_flags() -> frozenset[str]:
    return frozenset(re.findall(r"\w+", Path("/proc/cpuinfo").read_text(errors="replace")))


def _can_use(flag: str, too_low: tuple[str, ...], env: Mapping[str, str]) -> bool:
    """`env` may hold MKLDNN to an older instruction set."""
    highest = next(filter(None, (env.get(name, os.environ.get(name)) for name in _ISA_VARIABLES)), "")
    return flag in _processor_flags() and highest.upper() not in too_low


def int8_saturates(env: Mapping[str, str]) -> bool:
    """Without VNNI, an x86 processor adds each pair of int8 products in 16 bits."""
    return "sse2" in _processor_flags() and not _can_use("avx512_vnni", (*_BELOW_AVX512, "AVX512_CORE"), env)


def unavailable(mode: Mode, dtype: DType, backend: str, env: Mapping[str, str]) -> NoResult | None:
    """Why the target has no such mode or dtype at all, where the build need not be asked."""
    if mode in _MKLDNN_DTYPES and backend != Backend.MKLDNN:
        return NoResult.because(Reason.UNAVAILABLE, f"the mode {mode} needs MKLDNN")
    if dtype == DType.BFLOAT16 and backend == Backend.MKLDNN and not _can_use("avx512bw", _BELOW_AVX512, env):
        return NoResult.because(Reason.UNAVAILABLE, "MKLDNN needs AVX-512 for bfloat16")
    return None


def unless_lost(ended: NoResult, release: tuple[int, ...]) -> NoResult:
    """Makes it an error that a build lacks something which every release of its number has had.

    Otherwise a fork that has lost all of `mx.np`, say, would only be told that those specs were skipped.
    """
    first, gone = next((span for words, span in _HAD_BY.items() if words in ended.message), (_NEVER, _NEVER))
    if ended.reason != Reason.UNAVAILABLE or not first <= release < gone:
        return ended
    return NoResult(Status.ERROR, f"{ended.message}, unlike MXNet {release[0]}.{release[1]} itself")


def known_limit(invocation: Invocation) -> NoResult | None:
    """Why MXNet's Python API cannot express the invocation, if it cannot."""
    limit = _limit_of(invocation.program)
    if invocation.program.subject.out and invocation.buffers:
        limit = limit or "MXNet refuses `out` over an input while it records; use the phase inference"
    return NoResult.because(Reason.INEXPRESSIBLE, limit) if limit else None


@lru_cache(256)
def _limit_of(program: Program) -> str | None:
    return next(_limits(program), None)


def _limits(program: Program) -> Iterator[str]:
    mode, subject, block = program.mode, program.subject, program.subject.block
    bound = mode in (Mode.EXECUTOR, *_MKLDNN_DTYPES)
    sparse = any({tensor.storage, tensor.grad_storage} != {Storage.DENSE} for tensor in program.types.values())
    for node in subject.nodes:
        if node.hidden_state and mode == Mode.IMPERATIVE:
            yield f"{node.op} has a hidden state, which is not supported in mx.nd"
        if node.modes and mode not in node.modes:
            yield f"this build makes no symbol of {node.op}; use the mode imperative"
    if program.dtype not in _MKLDNN_DTYPES.get(mode, DType):
        yield f"the mode {mode} does not take {program.dtype}"
    if mode == Mode.QUANTIZED and Step.FEED in program.steps:
        yield "a quantized graph is calibrated on the inputs of one call"
    if mode == Mode.EXPORTED and block and (block.applications > 1 or block.kind == BlockKind.CELL_SEQUENCE):
        yield "an exported graph holds one application of a block"
    if subject.out and mode != Mode.IMPERATIVE:
        yield "only the mode imperative has `out`"
    if bound and Step.DIFFERENTIATE in program.steps:
        yield "an executor takes no second derivative"
    if subject.numpy and (sparse or program.dtype == DType.BFLOAT16):
        yield "mx.np has neither sparse arrays nor bfloat16"
    if Step.RESHAPE in program.steps and (sparse or any(tensor.view for tensor in program.types.values())):
        yield "a sparse array or a view keeps its shape"
    if not bound and mode != Mode.IMPERATIVE:
        if not subject.arguments:
            yield "a block needs an input"
        for name, tensor in program.types.items():
            if name not in subject.arguments and (tensor.view or tensor.storage != Storage.DENSE):
                yield f"a hybridized block's parameter is a dense array of its own; give {name} a shape"
