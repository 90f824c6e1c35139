"""What stands around a script's body: the finding, the switches, the imports, and those helpers that it uses."""

from __future__ import annotations

import math
import re

from sweep.analysis.repro.source import bracketed, comment, literal
from sweep.analysis.repro.stored import StoredCase
from sweep.builds import backends
from sweep.words import BACKENDS, DEFECT_STATUSES

# These are plain in the numbers, whatever fresh memory holds.
_NOT_ABOUT_MEMORY = ("add_overwrote", "write_accumulated", "state_leaked", "null_written")
_LONGEST_MESSAGE = 320
# That of `probe/server.py`.
_PERTURB_BYTE = 0xBA

_ARRAY = """
def array(values):
    return mx.nd.array(values, ctx, values.dtype)
"""
_FOR_BLOCK = """
def for_block(values):
    return array(values).as_np_ndarray() if MXNET_2 else array(values)
"""
_OVERWRITE = """
def overwrite(target, values):
    array(values).copyto(target.as_nd_ndarray() if MXNET_2 else target)
"""
_LISTED = """
def listed(result):
    if isinstance(result, (list, tuple)):
        return [leaf for item in result for leaf in listed(item)]
    return [] if result is None else [result]
"""
_OPERATOR = """
def operator(op, *given, **params):  # mx.sym has no function for it.
    creator, handle, strings = ctypes.c_void_p(), ctypes.c_void_p(), mx.base.c_str_array
    mx.base.check_call(mx.base._LIB.NNGetOpHandle(op.encode(), ctypes.byref(creator)))
    described = len(params), strings(list(params)), strings([str(value) for value in params.values()])
    mx.base.check_call(mx.base._LIB.MXSymbolCreateAtomicSymbol(creator, *described, ctypes.byref(handle)))
    symbol = mx.sym.Symbol(handle)
    symbol._compose(*given, name=op)
    return symbol
"""
_CHECK = """
def check(name, actual, right, allowed):
    actual = np.array(actual.asnumpy() if hasattr(actual, "asnumpy") else actual, "float64", ndmin=1)
{choose}    right = np.atleast_1d(right)
    ok = actual.shape == right.shape and {close}.all()
    print(name, "is right" if ok else "is WRONG", "(allowed error: %g)" % allowed)
    print("expected", right.shape, right, "\\nactual  ", actual.shape, actual)
    if not ok:
        wrong.append(name)
"""


def head(stored: StoredCase) -> list[str]:
    verdict, label = stored.verdict, stored.point.subject.label
    effect = f"{verdict.symptom} in {verdict.tensor}" if verdict.tensor else verdict.status
    message = " ".join((verdict.message or "").split())
    found_on = stored.found_on
    lines = comment(f"{label}: {effect}, on {found_on.build} with the backend {found_on.backend}.")
    lines += comment(message[:_LONGEST_MESSAGE] + "..." * (len(message) > _LONGEST_MESSAGE))
    lines += comment(f"Case {stored.case.id} of the sweep '{stored.point.spec}': {stored.settings}.")
    if verdict.status in DEFECT_STATUSES:
        lines.append("# This script exits non-zero while the defect is there, and 0 once it is gone.")
    else:
        lines.append("# That is no defect. This script exits 0 if the case runs and its results are right.")
    # A spec's name could pass for a declaration of the file's encoding, were it on one of the first two lines.
    return ["#!/usr/bin/env python3", "#", *lines]


def switches(stored: StoredCase) -> list[str]:
    target = stored.target
    chosen = backends.switches(target.backend, target.threads)
    everywhere = backends.switches("native", target.threads)
    quiet = ["MXNET_SUBGRAPH_VERBOSE", "MXNET_STORAGE_FALLBACK_LOG_VERBOSE"]
    kept = ["OMP_NUM_THREADS", *quiet, *["MXNET_USE_OPERATOR_TUNING"] * (target.threads > 1)]
    kept += ["MXNET_CPU_MEM_POOL_TYPE"] * any(build.version.startswith("2") for build in stored.manifest.builds)
    env = {name: value for name, value in chosen.items() if name in kept or name not in everywhere} | target.env
    selectors = list(backends.selectors(target.backend))
    return [
        "parser = argparse.ArgumentParser()",
        f'parser.add_argument("--backend", choices={literal(list(BACKENDS))}, default={literal(target.backend)})',
        "backend = parser.parse_args().backend",
        "# MXNet reads these once, so they come before its import.",
        *bracketed("os.environ.update({", [f"{literal(k)}: {literal(v)}" for k, v in env.items()], "})"),
        f"for name in {', '.join(map(literal, selectors))}:",
        '    os.environ[name] = "1" if backend == "mkldnn" else "0"',
    ]


def precautions(stored: StoredCase) -> list[str]:
    verdict, lines = stored.verdict, []
    if {tensor.symptom for tensor in verdict.tensors if tensor.symptom} - set(_NOT_ABOUT_MEMORY) or not verdict.tensor:
        lines += [
            'if sys.platform == "linux":  # Fill fresh memory, so that what is never written cannot be right by luck.',
            f"    ctypes.CDLL(None).mallopt(-6, {_PERTURB_BYTE:#x})",
        ]
    if verdict.symptom == "crash":
        lines += [
            "signal.signal(signal.SIGSEGV, signal.SIG_DFL)  # MXNet's own handler can hang.",
            "faulthandler.enable()",
        ]
    if verdict.symptom == "timeout":
        lines.append(f"faulthandler.dump_traceback_later({math.ceil(stored.manifest.timeout)}, exit=True)")
    if verdict.symptom in ("error", "crash", "timeout"):
        what = {"error": "an exception", "crash": "a crash", "timeout": "no end"}[verdict.symptom]
        lines.append(f'print("expected: the calls return. actual, while the defect is there: {what}.", flush=True)')
    return lines


def helpers(body: str, stored: StoredCase, alternatives: bool, gaps: bool) -> list[str]:
    tolerance = stored.point.tolerance
    close = f"np.isclose(actual, right, {tolerance.rtol if tolerance else 0}, allowed, equal_nan=True)"
    choose = "    if isinstance(right, list):  # Any of them will do.\n"
    choose += "        right = min(right, key=lambda values: np.abs(actual - values).max())\n"
    check = _CHECK.format(choose=choose * alternatives, close=f"({close} | np.isnan(right))" if gaps else close)
    known = {"for_block": _FOR_BLOCK, "overwrite": _OVERWRITE, "listed": _LISTED, "operator": _OPERATOR, "check": check}
    used = [_ARRAY, *(text for name, text in known.items() if f"{name}(" in body)]
    return [line for text in used for line in text.rstrip().split("\n")]


def imports(rest: str) -> list[str]:
    modules = ("argparse", "contextlib", "ctypes", "faulthandler", "os", "signal", "sys")
    used = [name for name in modules if re.search(rf"\b{name}\.", rest)]
    return [f"import {', '.join(used)}"]
