"""`check: recovery` as statements: the failures that `probe/recovery.py` provokes."""

from __future__ import annotations

from sweep.analysis.repro.modes import Mode, Recorded
from sweep.analysis.repro.source import indented, literal

_PROVOKE = """
def state():
    size = mx.engine.set_bulk_size(0)
    mx.engine.set_bulk_size(size)
    return {"bulk size": size, "recording": mx.autograd.is_recording(), "training": mx.autograd.is_training()}

def provoke(what, attempt, *given):
    before = state()
    try:
        for result in attempt(*given):
            result.wait_to_read()
        mx.nd.waitall()
    except Exception:
        after = state()
        print("after", what, "- ok" if after == before else "- WRONG", "\\n  expected", before, "\\n  actual  ", after)
        if after != before:
            wrong.append(what)
        with contextlib.suppress(mx.MXNetError):
            mx.nd.waitall()
    mx.engine.set_bulk_size(before["bulk size"])
    mx.autograd.set_recording(before["recording"])
    mx.autograd.set_training(before["training"])
""".strip().split("\n")


def provoke(mode: Mode) -> list[str]:
    """Leaves the subject ready for its first call."""
    attempts = _for_autograd(mode) if isinstance(mode, Recorded) else _for_executor(mode)
    good = ["# One good call first, so that deferred shapes are those of the right input.", *mode.forward()]
    return [*good, "mx.nd.waitall()", "", *_PROVOKE, "", *attempts, *mode.load()]


def _misshapen(attempt: str, like: str, array: str) -> list[str]:
    return [
        f"shape, dtype = {like}.shape, {like}.dtype",
        "for shape in (*shape[:-1], shape[-1] + 1), (*(length + 1 for length in shape), 2):",
        f'    provoke("an input of the wrong shape", {attempt}, {array}(np.zeros(shape, dtype)))',
    ]


def _for_executor(mode: Mode) -> list[str]:
    lines = [
        "def rebind(first):",
        '    return bind(ctx, [first, *executor.arg_arrays[1:]], None, "null", executor.aux_arrays).forward()',
        "",
        *_misshapen("rebind", "executor.arg_arrays[0]", mode.array),
    ]
    if any(request != "null" for request in mode.order.requests.values()):
        body = [*mode.forward(), "head_gradients = [output.copy() for output in outputs * 2]", *mode.backward()]
        lines += ["", "def too_many_heads():", *indented([*body, "return []"]), ""]
        lines.append('provoke("too many head gradients", too_many_heads)')
    return lines


def _for_autograd(mode: Recorded) -> list[str]:
    first = literal(mode.arguments[0])
    lines = [
        "def call_with(first, x=x):",
        *indented([f"x = {{**x, {first}: first}}", *mode.call(), "return outputs"]),
        "",
    ]
    lines += _misshapen("call_with", f"x[{first}]", mode.array)
    if mode.order.phase == "inference":
        return lines
    train = f"train_mode={mode.training}"
    return [
        *lines,
        "",
        "def differentiate(times, create_graph):",
        f"    variable = x[{first}].copy()",
        "    variable.attach_grad()",
        f"    with mx.autograd.record({train}):",
        "        outputs = call_with(variable)",
        "    for _ in range(times):",
        f"        found = mx.autograd.grad(outputs, [variable], create_graph=create_graph, {train})",
        "    return found",
        "",
        'provoke("a gradient with create_graph=True", differentiate, 1, True)',
        'provoke("a second backward through a freed graph", differentiate, 2, False)',
    ]
