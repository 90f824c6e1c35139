"""What a spec expands into, and where it runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sweep.model.subject import Subject
from sweep.model.words import Check, DType, GradReq, Mode, Phase


@dataclass(frozen=True)
class Tolerance:
    rtol: float
    atol: float
    reason: str


class Case(NamedTuple):
    id: str
    mode: Mode
    phase: Phase
    dtype: DType
    # One request for each key of the point's `requests`. Empty in the `inference` phase.
    grad_req: dict[str, GradReq]


@dataclass(frozen=True)
class Point:
    spec: str
    # The position in the spec's full cartesian product, before `where`, sharding and covering.
    index: int
    # Spelled as in the `axes` column.
    axes: dict[str, str]
    subject: Subject
    # A hash of the spec's name, the axis values and the subject. With the run's seed, it decides the inputs.
    key: str
    # The requests to try for each differentiable input, and for BLOCK_WEIGHTS.
    requests: dict[str, tuple[GradReq, ...]] = field(default_factory=dict)
    cases: tuple[Case, ...] = ()
    calls: int = 1
    check: Check = Check.VALUES
    against: str | None = None
    tolerance: Tolerance | None = None
    # Where each call has its own values of some axes: the subject of each call after the first.
    later_subjects: tuple[Subject, ...] = ()
    # How many backwards follow each forward, and the order of the derivative that they take.
    backwards: int = 1
    order: int = 1


class Target(NamedTuple):
    build: str
    backend: str
    pool: str

    def __str__(self) -> str:
        return f"{self.build} {self.backend} {self.pool}"

    @property
    def in_words(self) -> str:
        return f"{self.build} on {self.backend} in the pool '{self.pool}'"


@dataclass(frozen=True)
class Selection:
    """The targets that `--build`, `--backend` and `--pool` choose. Where one is not given, any will do."""

    builds: Sequence[str] | None = None
    backends: Sequence[str] | None = None
    pools: Sequence[str] | None = None
