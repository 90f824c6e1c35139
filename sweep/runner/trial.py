"""One draw of a point's inputs in one dtype and phase, with the oracle and the buffers that its cases share."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from functools import partial

from sweep.check import draw
from sweep.check.bounds import Expected
from sweep.check.compare import Results
from sweep.check.reference import Reference
from sweep.operators.record import Implausible, Invalid, NoReference, Shape
from sweep.runner.bench import Bench, Call, Failure, Order
from sweep.runner.layout import Layout, values_of
from sweep.runner.payload import Unrunnable
from sweep.runner.reveal import hidden_draws
from sweep.runner.twins import Twins
from sweep.spec.model import Case, Point


class Trial:
    """Raises Unrunnable where the records say that the point is not a valid use."""

    def __init__(
        self, point: Point, layout: Layout, dtype: str, phase: str, seed: int, number: int, bench: Bench | None
    ) -> None:
        self.point, self.layout, self.dtype, self.phase, self.number = point, layout, dtype, phase, number
        self.rng = partial(draw.generator, seed, point.key, number)
        self.tolerance = (point.tolerance.rtol, point.tolerance.atol) if point.tolerance else None
        self.training = phase == "train"
        self.watched = [name for name, slot in layout.slots.items() if slot.request]
        self.inputs = [
            {name: values_of(slot, self.rng(call, name)) for name, slot in layout.slots.items()}
            for call in range(point.calls)
        ]
        self.size = sum(values.size for values in self.inputs[0].values())
        self.draws = any(step.is_random(self.training) for step in layout.steps)
        self._heads: dict[tuple[int, int, Shape], draw.Values] = {}
        self._with_draw: dict[tuple[int, ...], tuple[Expected, Results]] = {}
        self._revealed: dict[str, list[Expected]] = {}
        self._buffers: dict[tuple[str, bool], draw.Values] = {}
        self._calls: dict[str, list[Call]] = {}
        # What the reference raised on these inputs. If the build rejects their shapes too, the point is invalid.
        self.objection: str | None = None
        self._expected = self._references()
        # For the build's own random numbers.
        self.seed = int(self.rng("build").integers(1 << 30)) if self.draws or not self._expected else None
        self._twins = Twins(self, bench)
        if self._expected and point.subject.block and self._twins.trace_differs(self._expected):
            self._expected = []

    def seed_of(self, call: int) -> int | None:
        return None if self.seed is None else self.seed + call

    def head(self, call: int, index: int, shape: Shape) -> draw.Values:
        if (call, index, shape) not in self._heads:
            values = draw.away_from_zero(shape, 1.0, self.layout.narrowest, self.rng(call, index))
            self._heads[call, index, shape] = values.astype(self.dtype, copy=False)
        return self._heads[call, index, shape]

    def calls_for(self, expected: Sequence[Expected]) -> list[Call]:
        """The inputs, with head gradients that fit the expected outputs."""
        shapes = [[wanted.shape for wanted in item.outputs] for item in expected] or [[] for _ in self.inputs]
        return self.calls_with(shapes)

    def calls_with(self, shapes: Sequence[Sequence[Shape]]) -> list[Call]:
        heads = [
            [self.head(call, index, shape) for index, shape in enumerate(found) if self.phase != "inference"]
            for call, found in enumerate(shapes)
        ]
        return [Call(*pair) for pair in zip(self.inputs, heads, strict=True)]

    def _reference(self, call: int, seen: Mapping[str, draw.Values] | None = None) -> Expected:
        assert self.layout.graph
        heads = None if self.phase == "inference" else partial(self.head, call)
        arguments = self.layout.graph, self.inputs[call], self.watched, heads, self.training, self.layout.precision
        return Reference(*arguments, seen).expected(self.tolerance)

    def _references(self) -> list[Expected]:
        if self.layout.graph is None:
            return []
        try:
            return [self._reference(call) for call in range(self.point.calls)]
        except Invalid as invalid:
            if self.point.subject.block:
                # The block has run, so it is the record that is too strict.
                return []
            raise Unrunnable(Failure("unsupported", f"not a valid use: {invalid}")) from None
        except NoReference:
            return []
        except MemoryError:
            raise Unrunnable(Failure("inconclusive", "its reference does not fit in memory")) from None
        except Exception as error:
            self.objection = f"the reference could not be used: {type(error).__name__}: {error}"
            return []

    def foreseen(self, mode: str) -> list[Expected]:
        """For each call, before the case has run. Empty if there is no oracle."""
        return self._expected or self._with_hidden_draws(mode) or self._twins.expected(mode)

    def _with_hidden_draws(self, mode: str) -> list[Expected]:
        if not (self.layout.graph and self.layout.graph.hides_a_draw(self.training)):
            return []
        if mode not in self._revealed:
            self._revealed[mode] = []
            # With requests, as the cases have: a graph that is bound without any may be rewritten.
            forward = self._twins.all_write(mode, self.calls_for([]), differentiates=self.phase != "inference")
            draws = hidden_draws(self.layout, forward, self._twins.bench)
            # Whatever keeps a record from following a draw, the weaker oracles are still there.
            with contextlib.suppress(Exception):
                self._revealed[mode] = [self._reference(call, seen) for call, seen in enumerate(draws or ())]
        return self._revealed[mode]

    def oracles(self, mode: str, call: int, results: Results) -> list[Expected]:
        """All that one call's results are paired with, strongest first. Raises Implausible."""
        found = self.foreseen(mode)[call : call + 1]
        if self._expected and self.draws:
            found = [self._given_draw(call, results)]
        elif self.draws and not self._revealed.get(mode):
            self._require_a_draw(call, results)
        if found and self.point.against == "unrolled":
            found.append(self._twins.unrolled(self.foreseen(mode))[call])
        return found

    def _given_draw(self, call: int, results: Results) -> Expected:
        foreseen = self._expected[call]
        if [wanted.shape for wanted in foreseen.outputs] != [output.shape for output in results.outputs]:
            return foreseen
        key = (call, *map(id, results.outputs))
        if key not in self._with_draw:
            seen = {name: results.outputs[place].astype(float) for name, place in foreseen.places.items()}
            try:
                self._with_draw[key] = self._reference(call, seen), results
            except Invalid as invalid:
                raise Implausible(str(invalid)) from None
        return self._with_draw[key][0]

    def _require_a_draw(self, call: int, results: Results) -> None:
        """A record that cannot follow a draw may still tell, from the output, that none was made."""
        if self.layout.graph and not self.objection and not (first := self.layout.graph.outputs[0])[1]:
            with contextlib.suppress(NoReference, Invalid):
                self._reference(call, {first[0]: results.outputs[0].astype(float)})

    def _buffer(self, name: str, poisoned: bool, expected: Sequence[Expected]) -> draw.Values:
        if (name, poisoned) not in self._buffers:
            slot = self.layout.slots[name]
            wanted = expected[0].gradients.get(name) if expected else None
            self._buffers[name, poisoned] = (
                draw.poison(slot.shape, slot.dtype)
                if poisoned
                else draw.prefill(wanted.size if wanted else 1.0, slot.shape, slot.dtype, self.rng("buffer", name))
            )
        return self._buffers[name, poisoned]

    def order(self, case: Case, poisoned: bool = True) -> Order:
        """With `poisoned`, the buffers of `write` start as NaN; without, they start finite like the others."""
        expected = self.foreseen(case.mode)
        if case.mode not in self._calls:
            self._calls[case.mode] = self.calls_for(expected)
        slots = self.layout.slots
        requests = {name: case.grad_req[slots[name].request or name] for name in self.watched if case.grad_req}
        buffers = {
            name: self._buffer(name, poisoned and asked == "write", expected) for name, asked in requests.items()
        }
        recovery = self.point.check == "recovery"
        return Order(case.mode, self.phase, self.dtype, requests, self._calls[case.mode], buffers, self.seed, recovery)
