"""Joins the defects of different subjects that have one cause, names each defect, and puts the worst first.

Defects are found for each operator, graph or block apart. Two of them are one if the same known-defects entry describes
both. Where no entry does, only the results can tell, and `_have_one_cause` lists the signs that are trusted. Joining
never decides what the gate accepts, and each subject keeps its own condition and its own smallest case.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence

from sweep.defects.condition import Feature, Value, without
from sweep.defects.defect import Defect, DefectPart
from sweep.defects.separate import GRADIENT
from sweep.model.signature import wording_of
from sweep.model.words import Symptom

# Stale memory decides between these two symptoms, so the first is treated as the second.
_ALIKE: dict[str, str] = {Symptom.NOT_WRITTEN: Symptom.WRONG_VALUE}


def join_related(defects: Sequence[Defect]) -> list[Defect]:
    """Returns one defect for each cause, with its other subjects under `elsewhere`. The most harmful come first."""
    groups: list[list[Defect]] = []
    # A lone operator leads its group, and then the subject that does the most harm.
    for defect in sorted(
        defects, key=lambda one: (len(one.operators), one.harm.rank, -one.cases, one.op, one.condition)
    ):
        if group := next((group for group in groups if _belongs(defect, group)), None):
            group.append(defect)
        else:
            groups.append([defect])
    for leader, *others in groups:
        leader.elsewhere = others
        leader.harm = min((one.harm for one in leader.sightings), key=lambda harm: harm.rank)
    leaders = [leader for leader, *_ in groups]
    _give_ids(leaders)
    return sorted(leaders, key=_urgency)


def _urgency(defect: Defect) -> tuple[object, ...]:
    """Orders defects by their harm, and then by how few parameters and shapes it takes to meet them."""
    needed = min(sum(feature.of_point for feature in part.terms) for part in defect.parts)
    return defect.harm.rank, needed, -sum(one.cases for one in defect.sightings), defect.op.lower(), defect.condition


def _belongs(defect: Defect, group: Sequence[Defect]) -> bool:
    label = group[0].label
    if defect.label or label:
        return (
            defect.label.id == label.id
            if defect.label and label
            else not defect.label and _fails_like(defect, group[0])
        )
    return any(_fails_like(defect, other) or _have_one_cause(defect, other) for other in group)


def _have_one_cause(one: Defect, other: Defect) -> bool:
    """Tells whether two subjects fail in the same way, and so alike that they are taken to share the faulty code."""
    if one.op == other.op or _manner(one) != _manner(other) or one.targets.keys() != other.targets.keys():
        return False
    # A spec that ranges over a family of operators shows one faulty kernel in each of them, under one condition.
    if set(one.specs) & set(other.specs) and _terms(one) == _terms(other):
        return True
    if min(len(one.operators), len(other.operators)) < 2 or one.tensors:
        return False
    # Two graphs that raise the same error, or die at the same operator, differ only in a neighbour.
    if one.symptoms == [Symptom.ERROR]:
        return bool(one.operators & other.operators)
    return one.op.rpartition(",")[2] == other.op.rpartition(",")[2] and _wording(one) == _wording(other)


def _terms(defect: Defect) -> set[frozenset[object]]:
    """Returns a defect's conditions without the names of its inputs, which differ from operator to operator."""

    def unnamed(feature: Feature) -> Feature:
        return feature._replace(key=None) if feature.column in ("grad_req", "shapes") else feature

    fixed = without(defect.fixed, [Feature("op")])
    return {frozenset((unnamed(f), values) for f, values in (fixed | part.terms).items()) for part in defect.parts}


def _manner(defect: Defect) -> tuple[object, ...]:
    """Says how a defect shows: its symptoms, its kinds of tensors, and the words of an error."""
    words = _wording(defect) if defect.symptoms == [Symptom.ERROR] else ""
    return sorted({_ALIKE.get(name, name) for name in defect.symptoms}), _kinds(defect), words


def _kinds(defect: Defect) -> list[str]:
    """Returns the wrong tensors without their names or numbers, such as `grad` and `output`."""
    return sorted({re.split(r"[:\[]", tensor)[0] for tensor in defect.tensors})


def _wording(defect: Defect) -> str:
    return wording_of(defect.example.message)


def _fails_like(graph: Defect, alone: Defect) -> bool:
    """Tells whether a graph fails as one of its operators does alone: in the same way, under the same conditions."""

    def meets(part: DefectPart) -> bool:
        """Tells whether the graph's failing cases fit the terms of one of the operator's causes."""
        # Inputs have other names in a graph, so any of them may be the one.
        requests = [values - {None} for feature, values in graph.extent.items() if feature.is_request]

        def fits(feature: Feature, values: frozenset[Value]) -> bool:
            if feature.is_request:
                return any(taken and taken <= values for taken in requests) or values == GRADIENT
            if feature.column == "usage" and None not in values:
                return any(values & taken for other, taken in graph.extent.items() if other.column == "usage")
            # The graph must not fail under a value with which the operator alone was found right.
            return not graph.extent.get(feature, frozenset()) & part.spared[feature]

        return Feature("spec") not in part.terms and all(fits(*term) for term in part.terms.items())

    return (
        graph.op != alone.op
        and alone.op in graph.operators
        and graph.symptoms[0] in alone.symptoms
        and _manner(graph)[1:] == _manner(alone)[1:]
        and {target.backend for target in graph.targets} <= {target.backend for target in alone.targets}
        and any(map(meets, alone.parts))
    )


def _give_ids(leaders: Sequence[Defect]) -> None:
    """Gives each defect its entry's id, or else one that is made of what does not change from run to run.

    A condition depends on which specs were run, so it enters an id only where two defects would otherwise share one.
    """
    plain = [short_id(one.op, _manner(one), min(one.tensors, default="")) for one in leaders]
    taken = Counter(name for name, one in zip(plain, leaders, strict=True) if not one.label)
    for name, leader in zip(plain, leaders, strict=True):
        if taken[name] > 1:
            name = short_id(leader.op, name, leader.condition)
        for one in leader.sightings:
            one.id = leader.label.id if leader.label else name


def short_id(subject: str, *facts: object) -> str:
    """Makes an id such as `convolution-3fa1` from a subject's name and a hash of some facts."""
    name = re.sub(r"[\W_]+", "-", re.sub(r"^_contrib_|^gluon\.\w+\.", "", subject).lower())
    digits = hashlib.sha256(" ".join(map(str, (subject, *_flat(facts)))).encode()).hexdigest()[:4]
    return f"{name.strip('-')[:28].rstrip('-') or 'any'}-{digits}"


def _flat(facts: object) -> list[object]:
    return [item for fact in facts for item in _flat(fact)] if isinstance(facts, list | tuple) else [facts]
