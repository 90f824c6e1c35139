"""The specs that a model's graph file stands for: the whole graph, and each distinct operator call in it."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sweep.errors import SweepError
from sweep.framework.modes import MODES
from sweep.framework.modes.defaults import FOR_MODELS, FOR_OPERATORS
from sweep.model.graph import Calling, GraphNode, Input
from sweep.model.words import DType, Phase
from sweep.operators import records
from sweep.operators.record import Trait
from sweep.spec.catalog import Catalog, Operator
from sweep.spec.model_file import check_model, model_subject, read_model
from sweep.spec.values import Mistake, Place
from sweep.spec.write import OperatorCall, as_yaml


@dataclass(frozen=True)
class ModelRequest:
    """A graph file, with what `--input`, `--weights`, `--mode` and `--phase` say."""

    graph: Path
    inputs: Sequence[str] = ()
    weights: str | None = None
    modes: Sequence[str] = ()
    phases: Sequence[Phase] = ()


def is_graph_file(name: str) -> bool:
    return name.lower().endswith(".json") and not os.path.isdir(name)


def model_specs(request: ModelRequest, catalog: Catalog, folder: Path) -> str:
    """As YAML, for a file in `folder`."""
    try:
        return as_yaml(_specs(request, catalog, folder))
    except Mistake as mistake:
        named = request.weights if mistake.place == ("weights",) else str(request.graph)
        raise SweepError(str(mistake) if str(named) in str(mistake) else f"{named}: {mistake}") from None


def _specs(request: ModelRequest, catalog: Catalog, folder: Path) -> list[dict[str, object]]:
    operators: dict[str, Operator] = {}

    def find(name: str, place: Place) -> Operator:
        try:
            return operators.get(name) or operators.setdefault(name, catalog.operator(name, thorough=True))
        except SweepError as failure:
            raise Mistake(
                place, f"{failure} For operators of your own, write a spec with `model` and `load`."
            ) from None

    weights = None if request.weights is None else Path(request.weights).expanduser()
    written = dict(map(_read_input, request.inputs))
    file = read_model(request.graph, weights, (), catalog.ask)
    subject = model_subject(file, written, find)
    inferred = check_model(file, subject, catalog.ask)

    name = re.sub(r"[-_.]symbol$", "", request.graph.stem)
    phases = request.phases or [Phase.INFERENCE, *[Phase.TRAIN] * any(map(_is_loss, subject.nodes))]
    modes = request.modes or [mode for mode in FOR_MODELS if Phase.INFERENCE in phases or not MODES[mode].deployed]
    whole: dict[str, object] = {"name": name, "model": os.path.relpath(request.graph, folder)}
    whole |= {"weights": os.path.relpath(weights, folder)} if weights else {}
    whole["inputs"] = {item.name: item.shape for item in written.values()}
    whole |= {"grad_req": {"params": ["write", "add"], "default": ["null"]}, **_ways(modes, phases)}

    calls: dict[str, tuple[str, OperatorCall]] = {}
    for node in inferred.settled(subject).nodes:
        given = [inferred.tensors[source][index] for source, index in node.inputs]
        inputs = [
            x.shape if x.dtype in (None, DType.FLOAT32) else {"shape": x.shape, "dtype": str(x.dtype)} for x in given
        ]
        call = OperatorCall(find(node.op, ("model",)), dict(node.params), inputs)
        calls.setdefault(call.key, (node.name, call))
    layers = [
        {"name": f"{name}/{node}", **call.as_spec(catalog.signature), "grad_req": ["write"], **_ways(own, phases)}
        for node, call in calls.values()
        if (own := _layer_modes(call, request.modes or FOR_OPERATORS))
    ]
    return [whole, *layers]


def _layer_modes(call: OperatorCall, asked: Sequence[str]) -> list[str]:
    """Those of the modes in which a layer can run alone. In the others, it runs only within the whole graph.

    A layer alone may have nothing to fuse or to quantize, and one without inputs cannot be made a Gluon block.
    """
    if not call.inputs:
        return [mode for mode in asked if not MODES[mode].deployed and MODES[mode].calling != Calling.HYBRIDIZED]
    return [mode for mode in asked if not MODES[mode].deployed]


def _ways(modes: Sequence[str], phases: Sequence[Phase]) -> dict[str, object]:
    return {"modes": list(map(str, modes)), "phases": list(map(str, phases))}


def _is_loss(node: GraphNode) -> bool:
    record = records().get(node.op)
    return record is not None and ("label" in record.all_inputs or record.has(Trait.MAKES_LOSS))


def _read_input(text: str) -> tuple[str, Input]:
    name, _, sizes = (part.strip() for part in text.rpartition("="))
    if not name or not re.fullmatch(r"[(\[]?\s*0*[1-9]\d{0,9}(\s*[,x]\s*0*[1-9]\d{0,9})*[\s,]*[)\]]?", sizes):
        raise SweepError(f"--input {text}: write NAME=SHAPE with sizes above 0, such as data=1,3,224,224.")
    return name, Input(name, tuple(map(int, re.findall(r"\d+", sizes))))
