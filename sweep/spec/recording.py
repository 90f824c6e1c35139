"""Carries out `sweep record`: runs a user's script, and writes the operator calls that it made as specs.

The script runs under framework/recorder.py, which writes one line of JSON for each call.
"""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, ValidationError

from sweep import framework
from sweep.builds.build import Build
from sweep.builds.loader import environment_for
from sweep.errors import SweepError
from sweep.model.words import DType, Phase, Storage
from sweep.operators import records
from sweep.operators.record import Trait
from sweep.spec.catalog import Catalog
from sweep.spec.form import read_form
from sweep.spec.known_names import known_names
from sweep.spec.nodes import inputs_of, read_params
from sweep.spec.source import LoadedSpec
from sweep.spec.values import meaning
from sweep.spec.verify import verified
from sweep.spec.write import OperatorCall, as_yaml
from sweep.yamlfile import parse_documents

# The operators that match these patterns get no spec, for these reasons.
_NO_SPEC = {
    r"^_?(preloaded_)?multi_\w*update$": "write its spec with its weights under `out`",
    r"^Custom$": "write its spec with `load` and `reference`",
    r"^(_copyto|_set_value|_scatter_set_nd|reset_arrays)$": "it only writes into an array",
}


class _Array(BaseModel):
    shape: list[int]
    dtype: str
    range: list[float]
    storage: str


class _Event(BaseModel):
    """One operator call, as the recorder wrote it down."""

    op: str
    params: dict[str, str] = {}
    inputs: list[_Array] = []
    mode: str = ""
    training: bool = False
    failure: str | None = None


@dataclass
class Recording:
    # This is the program's exit status, as a shell gives it.
    status: int
    specs: list[dict[str, object]] = field(default_factory=list)
    # This counts the distinct calls that got no spec, by the operator and the reason.
    left_out: Counter[tuple[str, str]] = field(default_factory=Counter)


def record(build: Build, command: Sequence[str], catalog: Catalog) -> Recording:
    """Runs the program, and makes one spec of all the calls that share an operator, parameters and input types."""
    if not os.path.isfile(command[0]):
        raise SweepError(f"{command[0]}: no such script. Write `sweep record -o FILE -- SCRIPT.py ARG...`.")
    recorder = Path(framework.__file__).with_name("recorder.py")
    with tempfile.NamedTemporaryFile(prefix="sweep-calls-") as calls:
        status = _run(
            [build.python, str(recorder), calls.name, *command], environment_for(build, os.environ | build.env)
        )
        alike: dict[str, list[_Event]] = {}
        for event in _events(calls):
            key = event.model_dump_json(
                include={"op": True, "params": True, "inputs": {"__all__": {"shape", "dtype", "storage"}}}
            )
            alike.setdefault(key, []).append(event)
    recording, numbers = Recording(status), Counter[str]()
    for events in alike.values():
        op = events[0].op
        try:
            op = op if events[0].failure else catalog.operator(op).name
            spec = _spec(f"{op.strip('_')}-{numbers[op] + 1}", op, events, catalog)
        except SweepError as reason:
            recording.left_out[op, str(reason)] += 1
        else:
            numbers[op] += 1
            recording.specs.append(spec)
    return recording


def _run(command: Sequence[str], env: dict[str, str]) -> int:
    """Runs the program to its end. Ctrl-C and SIGTERM end only the program, so that its calls can still be written."""
    with subprocess.Popen(command, env=env) as program:
        interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
        terminate = signal.signal(signal.SIGTERM, lambda number, _: program.send_signal(number))
        try:
            status = program.wait()
        finally:
            signal.signal(signal.SIGINT, interrupt)
            signal.signal(signal.SIGTERM, terminate)
    # Popen gives -N for a death by signal N, and a shell gives 128 + N.
    return status if status >= 0 else 128 - status


def _events(lines: Iterable[bytes]) -> Iterable[_Event]:
    for line in lines:
        # A kill may have cut the last line short.
        with contextlib.suppress(ValidationError):
            yield _Event.model_validate_json(line)


def _spec(name: str, op: str, events: Sequence[_Event], catalog: Catalog) -> dict[str, object]:
    """Makes a checked spec of calls that are alike, or raises SweepError with the reason why there can be none."""
    first = events[0]
    reasons = [first.failure, *(reason for pattern, reason in _NO_SPEC.items() if re.search(pattern, op))]
    if reason := next(filter(None, reasons), None):
        raise SweepError(reason)
    if not first.inputs and not (op in records() and records()[op].has(Trait.SAMPLER)):
        raise SweepError("it has no input")
    operator = catalog.operator(op, thorough=True)
    given = {key: value for key, value in first.params.items() if key != "ctx"}
    params = read_params(operator, meaning(given) if operator.parameters else {}, ())
    slots = inputs_of(operator, params, len(first.inputs), catalog.signature, ())
    dtype = next((item.dtype for item in first.inputs if item.dtype.startswith("float")), DType.FLOAT32.value)
    inputs = []
    for number, (item, role) in enumerate(zip(first.inputs, slots.names, strict=False)):
        entry: dict[str, object] = {"shape": item.shape}
        if item.dtype != dtype:
            entry["dtype"] = item.dtype
        if item.storage != Storage.DENSE:
            entry["storage"] = item.storage
        ends = [end for event in events for end in event.inputs[number].range]
        # A constant would hide most defects, and a record knows better which indices are valid.
        if len(set(ends)) > 1 and not (operator.record and role in slots.no_gradient):
            entry["range"] = [min(ends), max(ends)]
        inputs.append(entry)
    record = operator.record
    is_update = record.updates_weight if record else op.endswith("_update")
    differentiable = not record.has(Trait.NO_GRADIENT) if record else op in known_names().differentiable
    phases = {Phase.TRAIN if event.training and differentiable else Phase.INFERENCE for event in events}
    spec = {"name": name, **OperatorCall(operator, params, inputs).as_spec(catalog.signature)}
    if is_update:
        # An optimizer has its update written over the weight.
        spec["out"] = "weight"
    modes = sorted({event.mode for event in events})
    spec |= {"grad_req": ["write"], "modes": modes, "phases": sorted(map(str, phases)), "dtypes": [dtype]}
    # The spec is loaded as a run would load it, which raises if it has a mistake.
    (document,) = parse_documents(as_yaml([spec]).encode(), Path(name))
    verified(LoadedSpec(read_form(document)), catalog, Path())
    return spec
