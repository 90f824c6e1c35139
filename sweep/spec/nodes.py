"""Checks the parameters of one use of an operator, and finds the inputs that the operator takes with them."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from sweep.errors import nearest
from sweep.framework.queries import Signature
from sweep.model.graph import is_function
from sweep.operators.record import Invalid, Params
from sweep.spec.catalog import Operator
from sweep.spec.values import Mistake, Place, frozen, mistake_at, shown

# This asks a build which inputs the operator of this name takes with these parameters.
Ask = Callable[[str, dict[str, object]], Signature]


class UnknownToRecord(Mistake):
    """The operator's record lacks this parameter or value, but one of the run's builds might know it."""


@dataclass(frozen=True)
class OperatorInputs:
    """The inputs that an operator takes with certain parameters."""

    # The names are in the operator's order. Those of a variadic operator may repeat.
    names: tuple[str, ...]
    no_gradient: tuple[str, ...]
    # This tells whether a spec gives the inputs by position, under names of its own.
    positional: bool
    # The other fields depend on these parameters alone.
    deciding: frozenset[str]


def read_param(operator: Operator, name: str, value: object, place: Place) -> object:
    """Checks one parameter's name, and converts its value to the parameter's type. `place` locates it in the spec."""
    if operator.extension:
        return frozen(value)
    if name not in operator.parameters:
        remedy = nearest(name, operator.parameters) if operator.parameters else "It takes none."
        remedy = "That is an input: move it to `inputs`." if name in operator.inputs else remedy
        raise UnknownToRecord((*place, name), f"{operator.name} has no parameter '{name}'. {remedy}")
    try:
        return frozen(operator.parameters[name].fit(value))
    except ValueError as failure:
        raise UnknownToRecord((*place, name), f"the parameter '{name}' of {operator.name} {failure}") from None


def read_params(operator: Operator, written: object, place: Place) -> dict[str, object]:
    params = {}
    for name, value in as_mapping(written, place).items():
        fitted = read_param(operator, name, value, place)
        # A null where MXNet takes none leaves the parameter out, so that an axis can say "the default".
        if fitted is not None or operator.extension or operator.parameters[name].nullable:
            params[name] = fitted
    for name, parameter in operator.parameters.items():
        if parameter.required and name not in params:
            raise Mistake(place, f"{operator.name} needs the parameter '{name}'. Add it to `params`.")
    return params


def as_mapping(written: object, place: Place) -> dict[str, object]:
    if written is not None and not isinstance(written, dict):
        raise Mistake(place, f"'{place[-1]}' must be a mapping (`name: value`), not {shown(written)}.")
    return written or {}


def inputs_of(
    operator: Operator, params: dict[str, object], count: int, ask: Ask | None, place: Place
) -> OperatorInputs:
    """Finds the inputs that an operator takes, when the spec gives it `count`. A loaded spec has no `ask`."""
    record = operator.record
    if record is None and is_function(operator.name):
        return OperatorInputs(tuple(f"x{n}" for n in range(count)), (), bool(count), frozenset())
    if record is None:
        return _from_build(operator, params, count, ask, place)
    watched = _ReadTracker(vars(record.with_defaults(params)))
    try:
        names = record.input_names(watched, count)
    except Invalid:
        # The point is no valid use, which the runner will report as it meets the same refusal.
        names = record.all_inputs
    return OperatorInputs(names, record.no_gradient, record.variadic, frozenset(watched.read_so_far))


class _ReadTracker(Params):
    """Notes which parameters a record looks at, so that cases can be counted without trying the others' values."""

    def __init__(self, values: dict[str, object]) -> None:
        super().__init__(_values=values, read_so_far=set())

    def __getattr__(self, name: str) -> object:
        self.read_so_far.add(name)
        if name not in self._values:
            raise AttributeError(name)
        return self._values[name]


def _from_build(
    operator: Operator, params: dict[str, object], count: int, ask: Ask | None, place: Place
) -> OperatorInputs:
    """Asks a build for the inputs of an operator that has no record, and keeps the answer in `signatures`."""
    # Inputs come and go with flags, choices and counts, never with a shape or a rate.
    deciding = frozenset(
        name
        for name, parameter in operator.parameters.items()
        if parameter.kind in ("boolean", "choice", "any") or (parameter.kind == "integer" and name.startswith("num_"))
    )
    asked = {"num_args": count} | params if operator.variadic and "num_args" in operator.parameters else params
    key = json.dumps({name: asked[name] for name in sorted(deciding) if name in asked})
    if key not in operator.signatures:
        if ask is None:
            raise Mistake(place, f"{operator.name} had a record when this run began. Use that version of sweep.")
        with mistake_at(place, f"MXNet refuses {operator.name} with {shown(params)}: "):
            operator.signatures[key] = ask(operator.name, asked)
    found = operator.signatures[key]
    # Some operators take a list of inputs without saying so, and number them.
    numbered = len(found.inputs) > 1 and not set(found.inputs) & set(operator.inputs) and len(operator.inputs) == 1
    return OperatorInputs(found.inputs, found.auxiliary, operator.variadic or numbered, deciding)
