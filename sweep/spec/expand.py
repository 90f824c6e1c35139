"""A loaded spec, and its lazy expansion into points and cases."""

from __future__ import annotations

import contextlib
import itertools
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

from sweep.errors import SweepError
from sweep.framework.modes import MODES
from sweep.framework.modes.defaults import FOR_OPERATORS
from sweep.model.case import Case, Point, Tolerance
from sweep.model.subject import Attachment, Extension, Formula, Subject
from sweep.model.words import Backend, Check, DType, GradReq, Phase
from sweep.spec import identity, names
from sweep.spec.calls import read_calls, require_same_object
from sweep.spec.catalog import Operator
from sweep.spec.covering import cover
from sweep.spec.expression import Expression, ExpressionError
from sweep.spec.model_file import ModelFile
from sweep.spec.space import Choice, Product, Space
from sweep.spec.subject import Sources, Wiring, read_count, read_subject
from sweep.spec.template import Template
from sweep.spec.values import Mistake, Place, as_list, meaning, portable, spelling

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Requests = dict[str, tuple[GradReq, ...]]
# A case without its id.
_Setting = tuple[str, Phase, DType, dict[str, GradReq]]
# The place of a mistake in `--where`, which is in no file.
WHERE_FLAG = ("--where",)
_DEFAULT = "default"
# The one axis of a spec that `explore` has generated.
GENERATED_AXIS = "generated_graph"


@dataclass(frozen=True)
class Spec:
    """Needs no file and no build, so a worker or a resumed run expands it just as the launcher did."""

    name: str
    axes: dict[str, list[object]]
    # The keys that may hold expressions, as written: the subject, `inputs`, `grad_req`, `calls` and the like.
    body: dict[str, object]
    modes: tuple[str, ...] = FOR_OPERATORS
    phases: tuple[Phase, ...] = (Phase.TRAIN,)
    dtypes: tuple[DType, ...] = (DType.FLOAT32,)
    backends: tuple[str, ...] = tuple(Backend)
    where: str | None = None
    # From `--where`.
    selection: str | None = None
    strength: int | None = None
    check: Check = Check.VALUES
    against: str | None = None
    tolerance: Tolerance | None = None
    # By the name that the spec uses.
    operators: dict[str, Operator] = field(default_factory=dict)
    # The text of the file behind each `file.py:function`.
    block_files: dict[str, str] = field(default_factory=dict)
    # The axes that decide which inputs take which requests. Only they change a point's number of cases.
    # `run.json` stores each field under its name.
    layout_axes: tuple[str, ...] = ()
    # What the files under `model` and `weights`, `load` and `reference` hold.
    model: ModelFile | None = None
    extensions: tuple[Extension, ...] = ()
    formulas: dict[str, Formula] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    # From `--op`: the positions on `layout_axes` that are kept.
    only_layouts: tuple[tuple[int, ...], ...] | None = None
    # From `--failed`: the index of each point that is kept, rising, with the ids of its cases that are.
    only_cases: tuple[tuple[int, tuple[str, ...]], ...] | None = None
    # From `explore`: for each position on GENERATED_AXIS, the body, as JSON.
    generated: tuple[str, ...] = ()
    # The flags that left out some of the spec's own modes, phases or dtypes, as in `--mode hybrid`.
    narrowed_by: tuple[str, ...] = ()
    # From `--failed` and `rerun`: the text that runs in place of one of `block_files`. Case ids and inputs still come
    # from the text in `block_files`, so the cases pair with those of the earlier run.
    mended_blocks: dict[str, str] = field(default_factory=dict)
    # The absolute path of the folder in which its files are looked for. It is no part of `to_json`, since shards of
    # one sweep may run in different checkouts.
    folder: str | None = field(default=None, compare=False)

    @property
    def attachments(self) -> list[Attachment]:
        return list(
            filter(None, [self.model.weights if self.model else None, *(item.library for item in self.extensions)])
        )

    def indices(self) -> Iterator[int]:
        """The points to run, rising."""
        return self.space.indices() if self._listed is None else iter(self._listed)

    def broad_samples(self) -> Iterator[list[int]]:
        """Ever larger sets of the points to run: one; one with each value of each axis; and one with each pair."""
        yield list(itertools.islice(self.indices(), 1))
        with contextlib.suppress(Mistake):
            for strength in (1, 2):
                yield self._listed or cover(self.space, strength) or list(self.indices())

    def index_of(self, axes: Mapping[str, str]) -> int | None:
        """The point that has this column `axes`, if there is one."""
        if axes.keys() != self.axes.keys() or any(text not in self._spellings[axis] for axis, text in axes.items()):
            return None
        choice = {axis: self._spellings[axis].index(text) for axis, text in axes.items()}
        return self._product.index(choice) if self.space.count(choice) else None

    def labels(self) -> dict[tuple[int, ...], str]:
        """The column `op`, for each combination of positions on `layout_axes` that some point has."""
        return {
            tuple(choice[axis] for axis in self.layout_axes): read_subject(
                self.body_at(self.space.complete(choice)), self._sources
            ).subject.label
            for choice in self.space.combinations(self.layout_axes)
        }

    def point(self, index: int) -> Point:
        choice = self._product.choice(index)
        values = self._product.values(choice)
        try:
            body = self.body_at(choice)
            wiring, *later = self.wirings(body, choice, self._sources)
            requests = read_requests(body, wiring)
            calls = 1 + len(later) if isinstance(body.get("calls"), list) else read_count(body, "calls")
            backwards, order = read_count(body, "backwards"), read_count(body, "order")
        except Mistake as mistake:
            place = f", at {self.describe(choice)}" if choice else ""
            raise SweepError(f"the spec '{self.name}'{place}: {mistake}") from None
        point = Point(
            self.name,
            index,
            {axis: self._spellings[axis][position] for axis, position in choice.items()},
            wiring.subject,
            identity.point_key(self.name, values, wiring.subject),
            requests,
            calls=calls,
            check=self.check,
            against=self.against,
            tolerance=self.tolerance,
            later_subjects=tuple(item.subject for item in later),
            backwards=backwards,
            order=order,
        )
        settings, suffixes = self._settings(requests)
        ids = identity.case_ids(point, suffixes)
        cases = (Case(found, *setting) for found, setting in zip(ids, settings, strict=True))
        kept = self._kept_cases.get(index)
        return replace(
            point,
            subject=self._mended(point.subject),
            later_subjects=tuple(map(self._mended, point.later_subjects)),
            cases=tuple(cases if kept is None else (case for case in cases if case.id in kept)),
        )

    def _mended(self, subject: Subject) -> Subject:
        """Returns the subject with its block's text from `mended_blocks`, if that has it."""
        if subject.block is None or subject.block.path not in self.mended_blocks:
            return subject
        return replace(subject, block=replace(subject.block, source=self.mended_blocks[subject.block.path]))

    def wirings(self, body: dict[str, object], choice: Choice, sources: Sources) -> list[Wiring]:
        """Of each call, where `calls` is a list. Otherwise the one that all calls have."""
        listed = body.get("calls")
        if not isinstance(listed, list):
            return [read_subject(body, sources)]
        found = [read_subject(self.body_at(choice, own), sources) for own in read_calls(listed, self.axes)]
        for number, wiring in enumerate(found):
            require_same_object(found[0].subject, wiring.subject, number)
        return found

    def body_at(self, choice: Choice, instead: Mapping[str, object] | None = None) -> dict[str, object]:
        if self.generated:
            return dict(meaning(json.loads(self.generated[choice[GENERATED_AXIS]])))
        values = {**self._product.values(choice), **(instead or {})}
        return {str(key): part.fill(values) for key, part in self.template.children.items()}

    def cases_at(self, index: int) -> int:
        if index in self._kept_cases:
            return len(self._kept_cases[index])
        product = self._product
        wiring = tuple(index // product.strides[axis] % product.sizes[axis] for axis in self.layout_axes)
        if wiring not in self._cases_by_wiring:
            body = self.body_at(product.choice(index))
            self._cases_by_wiring[wiring] = self.cases_of(read_requests(body, read_subject(body, self._sources)))
        return self._cases_by_wiring[wiring]

    def cases_of(self, requests: Requests) -> int:
        combinations = math.prod(map(len, requests.values()))
        return len(self.dtypes) * sum(1 if phase == Phase.INFERENCE else combinations for phase, _ in self._ways)

    def count(self) -> tuple[int, int]:
        """The numbers of points and cases to run."""
        if self._listed is None:
            return self.full_count()
        return len(self._listed), sum(map(self.cases_at, self._listed))

    def full_count(self) -> tuple[int, int]:
        """What `count` would give without a strength."""
        space = self.space
        cases = sum(
            space.count(choice) * self.cases_at(space.index(space.complete(choice)))
            for choice in space.combinations(self.layout_axes)
        )
        return space.count(), cases

    def describe(self, choice: Choice) -> str:
        return ", ".join(f"{axis} = {self._spellings[axis][choice[axis]]:.60}" for axis in self.axes if axis in choice)

    def with_layout_axes(self, axes: tuple[str, ...]) -> Spec:
        spec = replace(self, layout_axes=axes)
        # These cost time and do not depend on the change.
        vars(spec).update(space=self.space, template=self.template)
        return spec

    def to_json(self) -> dict[str, object]:
        """The order of keys in `axes` and `body` has meaning, so it must be stored unsorted."""
        return {name: portable(value) for name, value in asdict(self).items() if name != "folder"}

    @staticmethod
    def from_json(data: dict[str, object]) -> Spec:
        return _adapter().validate_python(data | {"axes": meaning(data["axes"])})

    def __getstate__(self) -> dict[str, object]:
        """Without the caches, which can be large."""
        return {found.name: getattr(self, found.name) for found in fields(self)}

    @cached_property
    def template(self) -> Template:
        return Template(self.body, (), self.axes)

    @cached_property
    def space(self) -> Space:
        conditions: list[tuple[Place, Expression]] = []
        for place, text in ((("where",), self.where), (WHERE_FLAG, self.selection)):
            try:
                conditions += [] if text is None else [(place, Expression(text, self.axes))]
            except ExpressionError as failure:
                raise Mistake(place, str(failure)) from None
        return Space(
            self.axes, conditions, None if self.only_layouts is None else (self.layout_axes, self.only_layouts)
        )

    @cached_property
    def _ways(self) -> list[tuple[Phase, str]]:
        """A deployed mode runs in inference, whatever the phases are."""
        pairs = itertools.product(self.phases, self.modes)
        return list(dict.fromkeys((Phase.INFERENCE if MODES[mode].deployed else phase, mode) for phase, mode in pairs))

    @cached_property
    def _product(self) -> Product:
        return Product(self.axes)

    @cached_property
    def _kept_cases(self) -> dict[int, tuple[str, ...]]:
        return dict(self.only_cases or ())

    @cached_property
    def _listed(self) -> list[int] | None:
        """The points to run, unless that is all of them."""
        if self.only_cases is not None:
            return list(self._kept_cases)
        return None if self.strength is None else cover(self.space, self.strength)

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        return {axis: [spelling(value) for value in values] for axis, values in self.axes.items()}

    @cached_property
    def _sources(self) -> Sources:
        return Sources(
            lambda name, _: self.operators[name],
            self.block_files.__getitem__,
            None,
            self.model,
            self.extensions,
            self.formulas,
        )

    @cached_property
    def _cases_by_wiring(self) -> dict[tuple[int, ...], int]:
        return {}

    @cached_property
    def _settings_by_requests(self) -> dict[object, tuple[list[_Setting], list[bytes]]]:
        return {}

    def _settings(self, requests: Requests) -> tuple[list[_Setting], list[bytes]]:
        """Each case's mode, phase, dtype and requests, and their part of its id. Most points have the same."""
        key = tuple(requests.items())
        if key not in self._settings_by_requests:
            combinations = [dict(zip(requests, found, strict=True)) for found in itertools.product(*requests.values())]
            settings = [
                (mode, phase, dtype, grad_req)
                for dtype, (phase, mode) in itertools.product(self.dtypes, self._ways)
                for grad_req in ([{}] if phase == Phase.INFERENCE else combinations)
            ]
            self._settings_by_requests[key] = settings, [identity.case_suffix(*setting) for setting in settings]
        return self._settings_by_requests[key]


@cache
def _adapter() -> TypeAdapter[Spec]:
    # Workers never need it, and pydantic is slow to import.
    from pydantic import TypeAdapter

    return TypeAdapter(Spec)


def written_requests(body: dict[str, object]) -> Requests:
    """A spec's `grad_req`, by input name and `default`."""
    written = body.get("grad_req", {})
    if not isinstance(written, dict):
        return {_DEFAULT: _requests(written, ("grad_req",))}
    return {name: _requests(listed, ("grad_req", name)) for name, listed in written.items()}


def read_requests(body: dict[str, object], wiring: Wiring) -> Requests:
    written = written_requests(body)
    default = written.get(_DEFAULT, tuple(GradReq))
    return {name: written.get(name, default) for name in wiring.differentiable}


def _requests(listed: object, place: Place) -> tuple[GradReq, ...]:
    if listed == []:
        raise Mistake(place, "the list of requests is empty. Choose from: null, write, add.")
    try:
        return tuple(dict.fromkeys(map(names.request, as_list(listed))))
    except SweepError as failure:
        raise Mistake(place, str(failure)) from None
