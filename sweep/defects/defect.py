"""Defines a defect as it is shown: what fails, when, how often, how much it harms, and the smallest case that shows it.

A cause (`merge.Cause`) is one tensor with the terms under which it is wrong; `condition` defines terms and features.
"""

from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from sweep.defects.condition import Feature, Terms
from sweep.defects.harm import Harm
from sweep.model.case import Target


@dataclass
class Example:
    """Holds the row of the case that is shown for a defect. `run` is the name of its folder."""

    case_id: str
    run: str
    spec: str
    build: str
    backend: str
    pool: str
    mode: str
    phase: str
    dtype: str
    axes: dict[str, str]
    grad_req: dict[str, str]
    status: str
    message: str | None

    @property
    def target(self) -> Target:
        return Target(self.build, self.backend, self.pool)


class RowKey(NamedTuple):
    """Identifies a case's row without its id, which `case_groups` lacks. `context` is its other columns as text."""

    spec: str
    point: int
    context: str


class Label(NamedTuple):
    """Holds what an entry of a known-defects file says about the failures that it describes."""

    id: str
    reason: str
    workaround: str | None
    link: str | None


class DefectPart(NamedTuple):
    """Keeps what is needed of one of a defect's causes once its table is gone."""

    specs: list[str]
    tensor: str | None
    symptoms: list[str]
    terms: Terms
    # This is the tensor's request, if the tensor is a gradient.
    own: Feature | None
    # For each term, this has the other values under which the tensor was found right.
    spared: Terms
    # These are the wordings of its failures' signatures. `flaky` is true if all of its cases are flaky.
    wordings: list[str]
    flaky: bool


@dataclass
class Defect:
    """Describes a group of failing cases of one subject, and the condition that separates them from passing ones."""

    op: str
    specs: list[str]
    # The condition is SQL over the view `cases`. `in_words` says the same, and is empty if the condition always holds.
    condition: str
    in_words: str
    # Both lists have the commonest first. An error, a crash or a timeout has no tensor.
    symptoms: list[str]
    tensors: list[str]
    # `cases` counts the failing cases, and `passing` those that meet the condition but are right.
    cases: int
    passing: int
    # This counts the failing cases on each target.
    targets: dict[Target, int]
    harm: Harm
    # This is set if a known-defects entry describes all of the failing cases.
    label: Label | None
    parts: list[DefectPart]
    # These terms hold for every case of the subject that was run, and so are in no part's terms.
    fixed: Terms = field(repr=False)
    smallest: RowKey = field(repr=False)
    # This has the values that the failing cases take, for each feature other than the spec, the axes and the shapes.
    extent: Terms = field(repr=False)
    # These are the operators in the subject's graph, or those that its block was traced to.
    operators: set[str] = field(repr=False)
    # These are the same defect as it shows in other operators, in graphs and in blocks.
    elsewhere: list["Defect"] = field(default_factory=list)
    # `finish_defects` sets these: the id, the smallest case, and the commands that rerun it and that write its script.
    id: str = field(init=False)
    example: Example = field(init=False)
    rerun: str = field(init=False)
    repro: str = field(init=False)
    # This tells whether `sweep explore` made the spec of the smallest case.
    is_generated: bool = False

    @property
    def sightings(self) -> list["Defect"]:
        """Returns this defect, and then the same one in each other subject that shows it."""
        return [self, *self.elsewhere]

    @property
    def exact(self) -> bool:
        """Tells whether the condition separates the failing cases from the passing ones."""
        return not self.passing

    @property
    def effect(self) -> str:
        """Says what goes wrong, such as `add_overwrote in grad:data, grad:weight`."""
        tensors = ", ".join(self.tensors[:6]) + (f" and {len(self.tensors) - 6} more" if len(self.tensors) > 6 else "")
        return ", ".join(self.symptoms) + (f" in {tensors}" if tensors else "")

    @property
    def when(self) -> str:
        """Returns the condition as it reads in a sentence."""
        if not self.in_words:
            return "always" if self.exact else "sometimes"
        return f"{'when' if self.exact else 'sometimes when'} {self.in_words}"

    @property
    def title(self) -> str:
        return f"{self.op}: {self.effect}, {self.when}"

    def to_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "harm": str(self.harm),
            "reason": self.label and self.label.reason,
            "workaround": self.label and self.label.workaround,
            "op": self.op,
            "ops": list(dict.fromkeys(one.op for one in self.sightings)),
            "spec": self.example.spec,
            "specs": self.specs,
            "symptom": self.symptoms[0],
            "symptoms": self.symptoms,
            "tensor": self.tensors[0] if self.tensors else None,
            "tensors": self.tensors,
            "condition": self.condition,
            "in_words": self.when,
            "exact": self.exact,
            "cases": self.cases,
            "passing": self.passing,
            "targets": [target._asdict() | {"cases": cases} for target, cases in self.targets.items()],
            "case_id": self.example.case_id,
            "example": asdict(self.example),
            "rerun": self.rerun,
            "repro": self.repro,
            "in_graphs": [defect.to_json() for defect in self.elsewhere],
        }
