"""Works out what a build may give where the true result, or a step towards it, is not finite.

The rule is that it gives the true result: NaN for NaN, and an infinity of the right sign for a result that is infinite
or too large for the dtype. This module finds the exceptions, which are a tensor's *latitude*. An element is *open* if
its value cannot be called right or wrong. The module runs only when a build has broken the rule.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from sweep.model.graph import Edge
from sweep.model.tensor import Values
from sweep.oracles.bounds import largest
from sweep.oracles.evaluation import Evaluation, GraphCall, TensorKey, evaluate_if_valid
from sweep.oracles.inputs import cast, generator


class Latitude(NamedTuple):
    """The exceptions for one tensor. Each field has a value for each element, or one value for them all."""

    # Where the reference has NaN, this number is right too. It is NaN if no number is.
    number: Values | float = np.nan
    # In these elements, NaN or an infinity is neither right nor wrong, and nor is 0 in place of a finite value.
    open_if_not_finite: Values | bool = False
    # In these elements, no value at all can be called wrong.
    open: Values | bool = False


class _CarelessRun(NamedTuple):
    """The tensors when NaN and overflow spread as far as correct kernels may let them. Some may be missing."""

    tensors: Mapping[TensorKey, Values]
    # Whether a value between two nodes is too large or too small for the dtype.
    leaves_range: bool


class NotFinite:
    """Finds the latitude of each tensor of one call, whose `exact` evaluation it is given."""

    def __init__(self, call: GraphCall, exact: Evaluation) -> None:
        self._call, self._exact, self._is_one_node = call, exact, len(call.graph.nodes) == 1
        # Each operator of a graph promises only its own result, whereas a block promises the whole.
        self._is_plain_graph = not (self._is_one_node or call.is_block)

    def of_output(self, key: TensorKey) -> Latitude:
        """Returns the latitude of an output, of a node's result, or of an input that is changed by design."""
        value = self._exact.tensors[key]
        # Formulas that are equal for numbers differ at infinity, and the sign of a zero between two nodes is open.
        unsettled = np.isnan(value) & self._has_input(np.isinf) | ~np.isfinite(value) & self._is_plain_graph
        return Latitude(self._number(key), unsettled, self._out_of_range(key))

    def of_gradient(self, key: TensorKey) -> Latitude:
        """Returns the latitude of a gradient, which is wider: kernels differ in how far they spread a NaN."""
        value, spoiled = self._exact.tensors[key], self._careless.tensors.get(key)
        # Of a function with a finite value, a gradient of 0 / 0 marks a kink, as that of a norm does at zero.
        has_nan_output = any(np.isnan(output).any() for output in self._exact.outputs)
        nan_is_due = self._is_one_node and has_nan_output and not self._has_input(np.isinf)
        return Latitude(
            self._number(key),
            ~np.isfinite(value) | (spoiled is None or ~np.isfinite(spoiled)),
            np.isnan(value) & (not nan_is_due) | self._out_of_range(key),
        )

    def _has_input(self, test: Callable[[Values], Values]) -> bool:
        return any(test(values).any() for values in self._call.inputs.values())

    def _out_of_range(self, key: TensorKey) -> Values | bool:
        """Marks the elements that depend on a value between two nodes that is too large or small for the dtype."""
        if not (self._is_plain_graph and self._careless.leaves_range):
            return False
        spoiled, value = self._careless.tensors.get(key), self._exact.tensors[key]
        if spoiled is None:
            return True
        precision = self._call.precision
        return np.asarray(~np.isclose(spoiled, value, precision.roundoff, precision.smallest) & ~np.isnan(value))

    @cached_property
    def _careless(self) -> _CarelessRun:
        if self._is_one_node and not self._has_input(np.isnan):
            return _CarelessRun(self._exact.tensors, False)
        found = evaluate_if_valid(replace(self._call, careless=True))
        return _CarelessRun(self._of_same_shape(found), found.leaves_range) if found else _CarelessRun({}, True)

    def _of_same_shape(self, found: Evaluation) -> dict[TensorKey, Values]:
        exact = self._exact.tensors
        return {key: x for key, x in found.tensors.items() if key in exact and x.shape == exact[key].shape}

    def _number(self, key: TensorKey) -> Values | float:
        """Returns each element's value if that is the same whichever numbers replace the NaN and the infinities.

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
        """The tensors of several runs, each with another number in place of what is not finite in nodes' inputs."""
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
        # The first three are larger or smaller than every input, and the last two are valid for any operator.
        for number in (beyond, -beyond, 2 * beyond, 0.25, 0.75):
            if self._is_one_node:
                given = {name: cast(replaced(number, (name, 0), x), x.dtype.name) for name, x in call.inputs.items()}
                other = replace(call, inputs=given)
            else:
                other = replace(call, differentiable=(), heads=None, disturb=partial(replaced, number))
            if evaluated := evaluate_if_valid(other):
                found.append(self._of_same_shape(evaluated))
        return found
