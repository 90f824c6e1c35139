"""Lets the CPU backends of one build share a point's inputs and its reference, which owe nothing to a backend.

A *fixture* is a subject with one draw of its inputs. Each target still resolves the subject for itself, since a backend
may fail at that, or infer other shapes. It takes another target's fixture only if both came to the same subject.
"""

from collections.abc import Mapping

import numpy as np

from sweep.model.case import Point
from sweep.model.words import DType, Phase
from sweep.operators.node import RecordGraph
from sweep.oracles.fixture import Fixture, Operand, ResolvedSubject
from sweep.oracles.reference import ReferenceOracle


class SharedWork:
    """Keeps what one target has made for a point, until the next target has judged the same point."""

    def __init__(self) -> None:
        self._fixtures: dict[tuple[DType, Phase, int], tuple[ResolvedSubject, Fixture]] = {}
        self._references: dict[Fixture, ReferenceOracle] = {}
        # The point's slowest reference took so many seconds. A target that finds it ready is owed the same patience.
        self.seconds = 0

    def fixture(self, point: Point, resolved: ResolvedSubject, phase: Phase, seed: int, draw: int) -> Fixture:
        """Returns a fixture. Only the first draw is kept, since the later ones are rare and would fill the memory."""
        if draw:
            return Fixture(point, resolved, phase, seed, draw)
        key = resolved.dtype, phase, seed
        if key not in self._fixtures or not _is_same_subject(self._fixtures[key][0], resolved):
            self._fixtures[key] = resolved, Fixture(point, resolved, phase, seed)
        return self._fixtures[key][1]

    def reference(self, fixture: Fixture, graph: RecordGraph) -> ReferenceOracle:
        """Returns the fixture's whole reference, with the samples of noise that were taken for earlier targets."""
        if fixture.draw:
            return ReferenceOracle(fixture, graph)
        if fixture not in self._references:
            self._references[fixture] = ReferenceOracle(fixture, graph)
        return self._references[fixture]

    def forget(self) -> None:
        self._fixtures.clear()
        self._references.clear()


def _is_same_subject(one: ResolvedSubject, other: ResolvedSubject) -> bool:
    """Compares all that resolving learns from a target. The rest follows from the point and the records."""
    if (one.subject, one.traced, one.precision) != (other.subject, other.traced, other.precision):
        return False
    each_call = ([resolved.operands, *resolved.later_operands] for resolved in (one, other))
    return all(_are_same_operands(ours, theirs) for ours, theirs in zip(*each_call, strict=True))


def _are_same_operands(ours: Mapping[str, Operand], theirs: Mapping[str, Operand]) -> bool:
    return list(ours) == list(theirs) and all(map(_is_same_operand, ours.values(), theirs.values()))


def _is_same_operand(one: Operand, other: Operand) -> bool:
    if (one.type, one.request, one.auxiliary) != (other.type, other.request, other.auxiliary):
        return False
    if one.values is None or other.values is None:
        return one.values is other.values
    return np.array_equal(one.values, other.values)
