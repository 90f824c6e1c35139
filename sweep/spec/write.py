"""Writes specs as YAML, for operator calls that were found in a model or that `sweep record` saw in a script."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import yaml

from sweep.spec.catalog import Operator
from sweep.spec.nodes import Ask, inputs_of
from sweep.spec.values import portable


class _Dumper(yaml.SafeDumper):
    """Writes a repeated value out each time, and not as a YAML anchor."""

    def ignore_aliases(self, data: object) -> bool:
        return True


class OperatorCall(NamedTuple):
    operator: Operator
    params: dict[str, object]
    # The inputs are in the operator's order, and each is written as under a spec's `inputs`.
    inputs: Sequence[object]

    @property
    def key(self) -> str:
        """Returns a text that is the same for all the calls that one spec covers."""
        return json.dumps(portable([self.operator.name, self.params, self.inputs]), sort_keys=True)

    def as_spec(self, ask: Ask) -> dict[str, object]:
        """Returns the keys `op`, `params` and `inputs` of a spec for this call, or raises Mistake."""
        slots = inputs_of(self.operator, self.params, len(self.inputs), ask, ())
        names = [f"x{n}" for n in range(len(self.inputs))] if slots.positional else slots.names
        params = {name: value for name, value in self.params.items() if name != "num_args"}
        spec = {"op": self.operator.name, "params": params, "inputs": dict(zip(names, self.inputs, strict=False))}
        return {key: value for key, value in spec.items() if value}


def as_yaml(specs: Iterable[Mapping[str, object]]) -> str:
    plain = [portable(spec) for spec in specs]
    return yaml.dump_all(plain, None, _Dumper, default_flow_style=None, sort_keys=False, width=120, allow_unicode=True)
