"""What a build may give where the true result, or a step towards it, is not finite.

The rule is that it gives the true result: NaN for NaN, and an infinity of the right sign for a result that is infinite
or too large for the dtype. This module finds the exceptions. It runs only when a build has broken the rule.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from sweep.model.graph import Edge
from sweep.model.tensor import Values
from sweep.operators.record import Implausible, Invalid, NoReference
from sweep.oracles.bounds import largest
from sweep.oracles.evaluation import Evaluation, GraphCall, TensorKey
from sweep.oracles.inputs import cast, generator


class Latitude(NamedTuple):
    """Each field has one value for each element of a tensor, or one for them all."""

    # A number that is right too, where the reference has NaN. NaN where there is none.
    number: Values | float = np.nan
    # Where NaN or an infinity can be called neither right nor wrong, and nor can 0 in place of a finite value.
    open_if_not_finite: Values | bool = False
    # Where no value at all can be called wrong.
    open: Values | bool = False


class NotFinite:
    """The latitude of each tensor of one call. `evaluate` raises only what a record declares."""

    def __init__(self, call: GraphCall, exact: Evaluation, evaluate: Callable[[GraphCall], Evaluation]) -> None:
        self._call, self._exact, self._evaluate = call, exact, evaluate
        self._is_one_node = len(call.graph.nodes) == 1

    def of_output(self, key: TensorKey) -> Latitude:
        """Also for an input that is changed by design, and for a node's result."""
        value = self._exact.tensors[key]
        # Formulas that are equal for numbers differ at infinity, and the sign of a zero between two nodes is open.
        unsettled = np.isnan(value) & self._has_input(np.isinf) | ~np.isfinite(value) & self._is_written_graph
        return Latitude(self._number(key), unsettled, self._out_of_range(key))

    def of_gradient(self, key: TensorKey) -> Latitude:
        value, spoiled = self._exact.tensors[key], self._careless.get(key)
        # Of a function with a finite value, a gradient of 0 / 0 marks a kink, as that of a norm does at zero.
        has_nan_output = any(np.isnan(output).any() for output in self._exact.outputs)
        nan_is_due = self._is_one_node and has_nan_output and not self._has_input(np.isinf)
        return Latitude(
            self._number(key),
            ~np.isfinite(value) | (spoiled is None or ~np.isfinite(spoiled)),
            np.isnan(value) & (not nan_is_due) | self._out_of_range(key),
        )

    @property
    def _is_written_graph(self) -> bool:
        """Whether it has several operators, each of which promises only its own result."""
        return not (self._is_one_node or self._call.is_block)

    def _has_input(self, test: Callable[[Values], Values]) -> bool:
        return any(test(values).any() for values in self._call.inputs.values())

    def _out_of_range(self, key: TensorKey) -> Values | bool:
        """The elements that depend on a value between two nodes that is too large or too small for the dtype."""
        if not (self._is_written_graph and self._careless_run[1]):
            return False
        spoiled, value = self._careless.get(key), self._exact.tensors[key]
        if spoiled is None:
            return True
        precision = self._call.precision
        return np.asarray(~np.isclose(spoiled, value, precision.roundoff, precision.smallest) & ~np.isnan(value))

    @property
    def _careless(self) -> Mapping[TensorKey, Values]:
        """The tensors as correct kernels may give them. One is missing if the records could not follow that."""
        return self._careless_run[0]

    @cached_property
    def _careless_run(self) -> tuple[Mapping[TensorKey, Values], bool]:
        """The tensors, and whether a value between two nodes left the dtype's range."""
        if self._is_one_node and not self._has_input(np.isnan):
            return self._exact.tensors, False
        try:
            found = self._evaluate(replace(self._call, careless=True))
        except (Invalid, NoReference, Implausible):
            return {}, True
        return self._of_same_shape(found), found.leaves_range

    def _of_same_shape(self, found: Evaluation) -> dict[TensorKey, Values]:
        exact = self._exact.tensors
        return {key: x for key, x in found.tensors.items() if key in exact and x.shape == exact[key].shape}

    def _number(self, key: TensorKey) -> Values | float:
        """The value that an element has whichever numbers stand in for those that are not finite.

        A record may multiply NaN by zero where a kernel skips it, or miss the limit that a function has at infinity.
        """
        value = self._exact.tensors[key]
        found = [tensors[key] for tensors in self._with_numbers if key in tensors] if np.isnan(value).any() else []
        if len(found) < 2:
            return np.nan
        with np.errstate(all="ignore"):
            agree = np.isclose(np.max(found, axis=0), np.min(found, axis=0), rtol=1e-9, atol=1e-20)
        return np.where(agree & np.isnan(value), found[0], np.nan)

    @cached_property
    def _with_numbers(self) -> list[Mapping[TensorKey, Values]]:
        """The tensors, with each of several numbers in place of what is not finite in the nodes' inputs."""
        call = self._call
        beyond = 1 + max((largest(values[np.isfinite(values)]) for values in call.inputs.values()), default=0)
        read = {edge for node in call.graph.nodes for edge in node.inputs}

        def replaced(number: float, edge: Edge, values: Values) -> Values:
            if edge not in read or np.isfinite(values).all():
                return values
            # Two infinities are not equal, and their difference is no number.
            huge = 10 ** generator(number, edge).uniform(25, 30, values.shape)
            return np.where(np.isnan(values), number, np.where(np.isinf(values), np.sign(values) * huge, values))

        found: list[Mapping[TensorKey, Values]] = []
        # Some win every comparison, and two lie within any operator's domain.
        for number in (beyond, -beyond, 2 * beyond, 0.25, 0.75):
            if self._is_one_node:
                given = {name: cast(replaced(number, (name, 0), x), x.dtype.name) for name, x in call.inputs.items()}
                other = replace(call, inputs=given)
            else:
                other = replace(call, differentiable=(), heads=None, disturb=partial(replaced, number))
            with contextlib.suppress(Invalid, NoReference, Implausible):
                found.append(self._of_same_shape(self._evaluate(other)))
        return found
