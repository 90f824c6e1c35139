"""How a script begins: the finding, the backend's switches, and what it takes for the defect to show."""

import math

from sweep.analysis.repro.stored import StoredCase
from sweep.framework import switches as backends
from sweep.model.words import DEFECT_STATUSES, Backend, Symptom
from sweep.probe.messages import PERTURB_BYTE
from sweep.syntax import bracketed, comment, keywords, literal

# These are plain in the numbers, whatever fresh memory holds.
_NOT_ABOUT_MEMORY = (Symptom.ADD_OVERWROTE, Symptom.WRITE_ACCUMULATED, Symptom.STATE_LEAKED, Symptom.NULL_WRITTEN)
_NO_RESULTS = {Symptom.ERROR: "an exception", Symptom.CRASH: "a crash", Symptom.TIMEOUT: "no end"}
_LONGEST_MESSAGE = 320


def finding(stored: StoredCase) -> list[str]:
    verdict, label = stored.verdict, stored.point.subject.label
    effect = f"{verdict.symptom} in {verdict.tensor}" if verdict.tensor else verdict.status
    message = " ".join((verdict.message or "").split())
    found_on = stored.found_on
    lines = comment(f"{label}: {effect}, on {found_on.build} with the backend {found_on.backend}.")
    lines += comment(message[:_LONGEST_MESSAGE] + "..." * (len(message) > _LONGEST_MESSAGE))
    lines += comment(f"Case {stored.case.id} of the sweep '{stored.point.spec}': {stored.description}.")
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
        f'parser.add_argument("--backend", choices={literal(list(Backend))}, default={literal(target.backend)})',
        "backend = parser.parse_args().backend",
        "# MXNet reads these when it is imported.",
        *bracketed("os.environ.update(", keywords(env), ")"),
        f"for name in {', '.join(map(literal, selectors))}:",
        '    os.environ[name] = "1" if backend == "mkldnn" else "0"',
    ]


def precautions(stored: StoredCase) -> list[str]:
    verdict, lines = stored.verdict, []
    if {tensor.symptom for tensor in verdict.tensors if tensor.symptom} - set(_NOT_ABOUT_MEMORY) or not verdict.tensor:
        lines += [
            'if sys.platform == "linux":  # Fill fresh memory, so that what is never written cannot be right by luck.',
            f"    ctypes.CDLL(None).mallopt(-6, {PERTURB_BYTE:#x})",
        ]
    if verdict.symptom == Symptom.CRASH:
        lines += [
            "signal.signal(signal.SIGSEGV, signal.SIG_DFL)  # MXNet's own handler can hang.",
            "faulthandler.enable()",
        ]
    if verdict.symptom == Symptom.TIMEOUT:
        lines.append(f"faulthandler.dump_traceback_later({math.ceil(stored.manifest.timeout)}, exit=True)")
    if isinstance(verdict.symptom, Symptom) and (what := _NO_RESULTS.get(verdict.symptom)):
        lines.append(f'print("expected: the calls return. actual, while the defect is there: {what}.", flush=True)')
    return lines
