"""Twins as a function in the script. Their results on the faulty build may be the wrong side of the pair."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sweep.analysis.repro.claims import Claim
from sweep.analysis.repro.modes import mode_of, seeding
from sweep.analysis.repro.source import bracketed, indented, literal
from sweep.check.verdict import Verdict, gradient_name
from sweep.runner.evidence import Evidence
from sweep.words import MODES

_UNROLLED = '''
def twin(inputs, heads):
    """Gluon's cells with the same weights, step by step."""
    x = {{name: array(values) for name, values in inputs.items()}}
    for values in x.values():
        values.attach_grad()
    data, flat, *initial = (x[name] for name in {names})
    widths = [data.shape[2]] * {directions} + [{hidden} * {directions}] * {directions} * ({layers} - 1)
    cells = [mx.gluon.rnn.{cell}, input_size=width) for width in widths]
    # The flat array holds every cell's weights, then every cell's biases.
    pieces = [getattr(c, side + kind) for kind in ("_weight", "_bias") for c in cells for side in ("i2h", "h2h")]
    for piece, values in zip(pieces, np.split(flat.asnumpy(), np.cumsum([np.prod(p.shape) for p in pieces]))):
        piece.cast(values.dtype.name)
        piece.initialize(mx.init.Constant(values.reshape(piece.shape)), ctx)
    with mx.autograd.record(train_mode={training}):
        steps, finals = [data[time] for time in range(len(data))], []
        for first in range(0, len(cells), {directions}):
            passes = []
            for place, order in zip(range(first, first + {directions}), (1, -1)):
                states, outputs = [state[place] for state in initial], []
                for step in steps[::order]:
                    output, states = cells[place](step, states)
                    outputs.append(output)
                passes.append(outputs[::order])
                finals.append(states)
            steps = [mx.nd.concat(*both, dim=1) for both in zip(*passes)]
        outputs = [mx.nd.stack(*items) for items in [steps, *zip(*finals)][:{outputs}]]
    if heads:
        mx.autograd.backward(outputs, [array(head) for head in heads], train_mode={training})
    gradients = {{name: values.grad.asnumpy() for name, values in x.items()}}
    gradients[{flat}] = np.concatenate([piece.grad().asnumpy().ravel() for piece in pieces])
    return [output.asnumpy() for output in outputs], gradients
'''


def function(evidence: Evidence, verdict: Verdict, counts: Mapping[str, int]) -> list[str]:
    """Defines `twin`, which gives a list of outputs and a dictionary of gradients. Empty where there is no twin."""
    if not evidence.foreseen or any(t.symptom == "wrong_shape" for t in verdict.tensors):
        return []
    if evidence.trial.point.against == "unrolled" and "the unrolled cells" in (verdict.message or ""):
        return _unrolled(evidence)
    name = next((mode for mode in MODES if all(e.source == f"its {mode} twin" for e in evidence.foreseen)), None)
    if name is None:
        return []
    order = evidence.order
    differentiates = any(request != "null" for request in order.requests.values())
    requests = dict.fromkeys(evidence.foreseen[0].gradients if differentiates and order.calls[0].heads else (), "write")
    mode = mode_of(evidence, order._replace(mode=name, requests=requests, calls=order.calls[:1]), counts)
    gradients = [f"{literal(key)}: {mode.gradient(key)}.asnumpy()" for key in requests]
    body = [
        f'"""The same in the mode {name}, on an object of its own and with every request write."""',
        *(
            bracketed("buffers = {name: np.zeros_like(inputs[name]) for name in [", list(map(literal, requests)), "]}")
            * bool(requests)
        ),
        *mode.setup(),
        *seeding(order),
        *mode.run(backward=bool(requests)),
        *bracketed("return [output.asnumpy() for output in outputs], {", gradients, "}"),
    ]
    return ["def twin(inputs, heads):", *indented(body)]


def _unrolled(evidence: Evidence) -> list[str]:
    (node,) = evidence.layout.payload["nodes"]
    params, names = node["params"], [name for name, _ in node["inputs"]]
    hidden, kind = int(params["state_size"]), params["mode"]
    cell = {"lstm": f"LSTMCell({hidden}", "gru": f"GRUCell({hidden}"}.get(kind)
    text = _UNROLLED.format(
        names=literal(names),
        flat=literal(names[1]),
        cell=cell or f"RNNCell({hidden}, {literal(kind.removeprefix('rnn_'))}",
        directions=2 if params.get("bidirectional") else 1,
        hidden=hidden,
        layers=int(params["num_layers"]),
        training=evidence.trial.training,
        outputs=len(evidence.foreseen[0].outputs),
    )
    return text.strip().split("\n")


def read(evidence: Evidence, claims: Sequence[Claim], heads: str) -> tuple[list[str], list[Claim]]:
    """The statement that calls the twin, and the claims restated with its results."""
    before = "before" if len(evidence.order.calls) > 1 else "buffers"
    right = {claim.name: "twin_" + claim.actual for claim in claims if claim.actual.startswith("outputs[")}
    for name, request in evidence.order.requests.items():
        if request != "null":
            start = f"{before}[{literal(name)}] + " * (request == "add")
            right[gradient_name(name)] = f"{start}twin_gradients[{literal(name)}]"
    # Two results that are each within the bound of the truth may be twice that apart.
    times = 2 if evidence.foreseen[0].oracle == "reference" else 1
    restated = [replace(c, expected=right.get(c.name, c.expected), allowed=times * c.allowed) for c in claims]
    return [f"twin_outputs, twin_gradients = twin(inputs, {heads})"], restated
