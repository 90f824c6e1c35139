"""Puts a script together: the program that the sweep ran, with its arrays before it and the checks after it."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

import numpy as np

from sweep.errors import SweepError
from sweep.framework import library
from sweep.framework.render import render
from sweep.judge.resolve import FindOperator
from sweep.judge.runner import QueryFailed, Runner
from sweep.model.program import CallArrays, CannotRun, Step
from sweep.model.subject import Attachment
from sweep.model.tensor import Values
from sweep.model.verdict import Verdict
from sweep.model.words import GradReq, Status
from sweep.oracles import script_checks
from sweep.probe.messages import FunctionCall
from sweep.repro import preamble
from sweep.repro.arrays import Arrays
from sweep.repro.checks import Checks
from sweep.repro.replay import Replay
from sweep.repro.stored import StoredCase
from sweep.syntax import literal, names_in, table, without_annotations

_MODULES = ("argparse", "faulthandler", "signal", *library.MODULES)


@dataclass(frozen=True)
class Script:
    text: str
    # For the `.npz`, which is needed only if there are any.
    saved: dict[str, Values]
    # These go beside it too.
    libraries: list[Attachment]


def compose(stored: StoredCase, runner: Runner, find: FindOperator | None, room: int, npz: str) -> Script:
    """With up to `room` numbers in all, it needs no `npz`."""
    arrays = Arrays()
    try:
        program, definitions, statements = _case(
            stored, Replay(stored, stored.verdict, runner, find, whole=False), arrays
        )
    except CannotRun as ended:
        if not isinstance(ended, QueryFailed) or ended.no_result.status == Status.UNSUPPORTED:
            raise SweepError(f"case {stored.case.id} cannot run, so it has no script: {ended}") from None
        program, definitions, statements = [ended.call.source], [], _failed_query(ended.call, arrays)
    main, saved = arrays.fill("\n".join([*preamble.guarding(stored.verdict), *statements]), room)
    definitions = [text for text in dict.fromkeys(definitions) if text not in program]
    own = "\n\n".join([*program, *definitions, main])
    used = [item for name, item in inspect.getmembers(script_checks, inspect.isfunction) if name in names_in(own)]
    loading = [f"saved = np.load(os.path.join(os.path.dirname(__file__), {literal(npz)}))"] if saved else []
    libraries = [item.library for item in stored.point.subject.extensions if item.library]
    loading += ["attachments = os.path.dirname(os.path.abspath(__file__))"] * bool(libraries)
    parts = [
        "\n".join(
            [
                *preamble.switches(stored),
                *preamble.importing(stored),
                *loading,
                *preamble.precautions(stored),
                *library.needed_by(own),
                *(without_annotations(inspect.getsource(item)) for item in used),
            ]
        ),
        "# The code that the sweep ran.\n" + "\n\n".join(program),
        *definitions,
        main,
    ]
    body = "\n\n".join(parts)
    imports = f"import {', '.join(sorted(names_in(body) & {*_MODULES}))}"
    return Script("\n".join([*preamble.finding(stored), imports, body, ""]), saved, libraries)


def _case(stored: StoredCase, replay: Replay, arrays: Arrays) -> tuple[list[str], list[str], list[str]]:
    """The program's definitions, those that the checks need, and the statements."""
    program, calls, buffers, requests, seed = replay.invocation
    # The row's tensors are those of the whole model, so in a part of it all are checked.
    verdict = (
        Verdict(Status.INCONCLUSIVE, symptom=stored.verdict.symptom) if stored.verdict.subgraph else stored.verdict
    )
    checks = Checks(replay, verdict, arrays)
    # Under null any pattern will do, and one number saves a page of them.
    held = {
        name: np.full_like(item, 0.75) if requests[name] == GradReq.NULL else item for name, item in buffers.items()
    }
    data = table("grad_req = {", [f"{literal(name)}: {literal(request)}" for name, request in requests.items()], "}")
    data += ["# What each gradient's array holds beforehand.", *_named("buffers", "buffer", held, arrays)]
    data = data if requests else []
    # A model's weights would fill pages.
    in_bulk = program.subject.model is not None and len(calls) == 1
    with_heads = Step.BACKWARD in program.steps or Step.DIFFERENTIATE in program.steps
    given = [_call_data(call, with_heads, in_bulk, arrays) for call in calls]
    results = "outputs, gradients, after, heads_after" + ", storages, faults" * (Step.INSPECT in program.steps)
    provokes = Step.PROVOKE in program.steps
    first, arguments = (
        "provoked, " * provokes,
        ("buffers, grad_req" if requests else "{}, {}") + f", seed={seed}" * (seed is not None),
    )
    if len(calls) == 1:
        data += given[0]
        run = [
            f"[{first}({results})] = run([(inputs, heads)], {arguments})",
            *checks.calls[0],
        ]
    else:
        data += ["calls = []", *(line for lines in given for line in (*lines, "calls.append((inputs, heads))"))]
        run = [f"[{first}*results] = run(calls, {arguments})"]
        for number, statements in enumerate(checks.calls):
            run += [
                f"(inputs, heads), ({results}) = calls[{number}], results[{number}]",
                *statements,
            ]
    if provokes:
        run.append("for what, before, now in provoked:")
        run.append('    ok &= check_same("after an error in " + what + ", the engine", now, before)')
    run = preamble.repeated(stored.verdict, run)
    right = "all is right" if provokes or any(checks.calls) else "it ran, but no result was checked"
    ending = [f'print("MXNet", mx.__version__, "on", backend + ":", "{right}" if ok else "WRONG")', "sys.exit(not ok)"]
    return render(program), checks.definitions, [*data, "ok = True", *run, *ending]


def _call_data(call: CallArrays, with_heads: bool, in_bulk: bool, arrays: Arrays) -> list[str]:
    heads = [arrays.mark("head", head) for head in call.heads if with_heads]
    if in_bulk:
        inputs = [f"inputs = {arrays.save_all('input', call.inputs)}"]
    else:
        inputs = _named("inputs", "input", call.inputs, arrays)
    return [*inputs, *table("heads = [", heads, "]")]


def _named(variable: str, kind: str, named: Mapping[str, Values], arrays: Arrays) -> list[str]:
    entries = [f"{literal(name)}: {arrays.mark(f'{kind}:{name}', values)}" for name, values in named.items()]
    return table(f"{variable} = {{", entries, "}")


def _failed_query(call: FunctionCall, arrays: Arrays) -> list[str]:
    """For a subject that fails before any case: while its shapes are worked out, or while a block is made."""
    inputs = _named("inputs", "input", cast("Mapping[str, Values]", call.arguments[0]), arrays)
    return [*inputs, f"next({call.function}(inputs))", 'print("MXNet", mx.__version__, "on", backend + ": it ran")']
