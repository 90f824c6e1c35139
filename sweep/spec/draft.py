"""Drafts a first spec for `sweep new`, from what a build's registry says and what its shape inference accepts.

The registry has no shapes, so a few usual ones are offered to the build until it takes one.
"""

import itertools
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from sweep.builds.build import Build
from sweep.builds.inspect import Inspector
from sweep.builds.supervise import ProbeFailed
from sweep.errors import SweepError, nearest
from sweep.framework import queries
from sweep.framework.model_queries import inferred_graph
from sweep.framework.queries import OperatorInfo, Registry
from sweep.framework.subjects import as_called
from sweep.model.graph import ExtensionKind, GraphNode, Input
from sweep.model.subject import Extension, Subject
from sweep.model.tensor import Shape
from sweep.spec.catalog import Catalog, spelled
from sweep.spec.own_files import read_extensions
from sweep.spec.parameters import Parameter, parse, type_of
from sweep.spec.source import PointSource

_SHAPES: tuple[Shape, ...] = ((2, 3), (4, 4), (2, 4, 4), (2, 4, 4, 4), (4, 4, 3), (2, 3, 6), (4,))
# A build gets this long to answer one question.
_SECONDS = 20
_Answer = TypeVar("_Answer")


@dataclass(frozen=True)
class Draft:
    text: str
    # This tells whether the build accepted the draft's shapes and parameters.
    accepted: bool


def draft(op: str, build: Build, registry: Registry, examples: Callable[[], Iterable[PointSource]] = tuple) -> Draft:
    """Drafts a spec for one of MXNet's operators. If no usual shape suits it, shapes are borrowed from `examples`."""
    if op not in registry:
        raise SweepError(f"{build.name} has no operator '{op}'. {nearest(op, registry)}")
    entry = registry[op]
    parameters = {name: parse(text) for name, text in entry.params.items() if name != entry.counter}
    with Inspector(build, forks=True) as inspector:
        search = _ShapeSearch(inspector, op, entry)
        guesses = list(_guesses(parameters))
        found = next(((params, shapes) for params in guesses for shapes in search.fitting(params)), None)
        found = found or next((use for use in _uses(spelled(op, registry), examples()) if search.accepts(*use)), None)
        params, shapes = found or (guesses[0], dict.fromkeys(search.inputs(guesses[0]) or entry.inputs, _SHAPES[0]))
        axes = {}
        for name, parameter in parameters.items():
            # cuDNN's knobs concern one backend only, and another layout needs other shapes.
            values = [] if name.startswith(("cudnn", "layout")) else _all_values(parameter)
            values = [value for value in values if not found or search.accepts(params | {name: value}, shapes)]
            if len(values) > 1:
                axes[name] = values
    return Draft(_text(spelled(op, registry), entry, axes, params, shapes, bool(found)), bool(found))


def draft_own(op: str, files: Sequence[Path], build: Build, catalog: Catalog, folder: Path) -> Draft:
    """Drafts a spec for an operator that the user's files add. The spec is to be saved in `folder`."""
    extensions = read_extensions(list(map(str, files)), Path())
    own = catalog.own_operators(extensions)
    if op not in own:
        raise SweepError(f"{', '.join(map(str, files))}: there is no operator '{op}'. {nearest(op, own)}")
    entry = OperatorInfo(op, [], "", {}, False)
    with Inspector(build, forks=True) as inspector:
        search = _ShapeSearch(inspector, op, entry, extensions, own[op].extension)
        names = search.inputs({}) or ["data"]
        # A shape function of one's own may take any shape for the inputs that are left out.
        found = next((shapes for shape in _SHAPES if search.accepts({}, shapes := dict.fromkeys(names, shape))), None)
        found = found or next(search.fitting({}), None)
    lines = [
        f"load: {_yaml([os.path.relpath(file, folder) for file in files])}",
        "# Without a formula, a wrong forward passes. Write it with NumPy, in a file that does not import MXNet:",
        f"#     def forward({', '.join(names)}): return ...",
        "reference: formula.py:forward",
    ]
    text = _text(op, entry, {}, {}, found or dict.fromkeys(names, _SHAPES[0]), bool(found))
    return Draft(text + "\n".join(lines) + "\n", bool(found))


def _uses(op: str, sources: Iterable[PointSource]) -> Iterator[tuple[dict[str, object], dict[str, Shape]]]:
    """Yields the parameters and the shapes of the first point of each spec whose subject is this operator alone."""
    for source in sources:
        subject = source.point(next(source.indices())).subject
        if [node.op for node in subject.nodes] == [op] and "op" in source.spec.body:
            yield dict(subject.nodes[0].params), {found.name: found.shape for found in subject.inputs if found.shape}


def _all_values(parameter: Parameter) -> list[object]:
    """Lists all the values of a boolean or a choice. Other parameters have too many, and get none."""
    return [False, True] if parameter.kind == "boolean" else list(parameter.choices)


def _guesses(parameters: dict[str, Parameter]) -> Iterator[dict[str, object]]:
    """Yields values for the required parameters, the likeliest first, and then adds one optional shape parameter."""
    required = [name for name, parameter in parameters.items() if parameter.required]
    shapes = [name for name, parameter in parameters.items() if parameter.kind == "shape" and name not in required]
    for names in (required, *([*required, name] for name in shapes[:2])):
        for values in itertools.islice(itertools.product(*(_likely(name, parameters[name]) for name in names)), 12):
            yield dict(zip(names, values, strict=True))


def _likely(name: str, parameter: Parameter) -> list[object]:
    """Guesses a few values for a parameter, from its name and type."""
    if name == "begin":
        return [0 if parameter.kind == "integer" else [0]]
    by_kind: dict[str, list[object]] = {
        "integer": [1] if "axis" in name else [2, 1],
        "number": [-0.5 if "min" in name else 0.5],
        "shape": [[1], [1, 0]] if name in ("axis", "axes") else [[2, 2], [1], [2, 3]],
        "numbers": [[0.5, 0.5, 0.5]],
    }
    return _all_values(parameter)[:2] or by_kind.get(parameter.kind, [1])


@dataclass
class _ShapeSearch:
    """Asks a build which inputs and shapes one operator accepts."""

    inspector: Inspector
    op: str
    entry: OperatorInfo
    extensions: tuple[Extension, ...] = ()
    kind: ExtensionKind | None = None

    def _ask(self, query: queries.Query[_Answer]) -> _Answer | None:
        """Returns the build's answer, or None if MXNet refuses, which some operators do by aborting."""
        try:
            return self.inspector.ask(query, _SECONDS)
        except ProbeFailed:
            return None

    def _node(self, names: list[str], params: dict[str, object]) -> GraphNode:
        edges = tuple((name, 0) for name in names)
        if self.entry.counter:
            # An operator that takes any number of inputs is given two.
            params = {self.entry.counter: 2, **params}
        return as_called(GraphNode("out", self.op, edges, params, extension=self.kind))

    def inputs(self, params: dict[str, object]) -> list[str] | None:
        """Asks for the names of the operator's inputs. Returns None if MXNet refuses these parameters."""
        node = self._node([], params)
        answer = self._ask(queries.signature(node.op, node.params, self.extensions))
        return list(answer.inputs) if answer else None

    def fitting(self, params: dict[str, object]) -> Iterator[dict[str, Shape]]:
        """Yields the usual shapes that the operator accepts with these parameters, by input name."""
        names = self.inputs(params)
        if names is None:
            return
        # A spec is best if it gives only the first input's shape, and lets the others follow.
        for written in dict.fromkeys(
            (tuple(names if self.entry.counter else names[:1]), tuple(names[:2]), tuple(names))
        ):
            for shape in _SHAPES:
                if self.accepts(params, shapes := dict.fromkeys(written, shape)):
                    yield shapes

    def accepts(self, params: dict[str, object], shapes: dict[str, Shape]) -> bool:
        """Tells whether MXNet can infer the shape of every tensor from these parameters and input shapes."""
        names = self.inputs(params)
        if not names:
            return False
        nodes = (self._node(names, params),)
        subject = Subject(tuple(map(Input, names)), nodes, (("out", None),), extensions=self.extensions)
        answer = self._ask(inferred_graph(subject, {name: shapes[name] for name in names if name in shapes}, {}))
        return bool(answer and all(tensor.shape for some in answer.tensors.values() for tensor in some))


def spec_name(op: str) -> str:
    """Turns an operator's name into a spec's, as `FullyConnected` into `fully-connected`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_.]", "-", op.strip("_")).lower()


def _text(
    op: str,
    entry: OperatorInfo,
    axes: dict[str, list[object]],
    params: dict[str, object],
    shapes: dict[str, Shape],
    accepted: bool,
) -> str:
    """Writes the draft as YAML, with each parameter that it does not set in a comment."""
    lines = [f"name: {spec_name(op)}", f"op: {op}"]
    if axes:
        lines += ["axes:", *(f"  {name}: {_yaml(values)}" for name, values in axes.items())]
    settings = []
    for name, text in entry.params.items():
        if name in axes:
            settings.append(f"  {name}: ${{{name}}}")
        elif name in params:
            settings.append(f"  {name}: {_yaml(params[name])}  # {type_of(text)}")
        elif name != entry.counter:
            settings.append(f"  # {name}: {text}")
    if settings:
        lines += ["params:", *settings]
    lines += ["inputs:" if accepted else "inputs:  # MXNet accepted none of the shapes that were tried: mend these"]
    lines += [f"  {name}: {_yaml(shape)}" for name, shape in shapes.items()]
    if rest := [name for name in entry.inputs if name not in shapes and not entry.counter]:
        lines.append(f"  # left out: {', '.join(rest)}")
    lines += ["modes: [executor, imperative, hybrid]", "phases: [train, inference]"]
    return "\n".join(lines) + "\n"


def _yaml(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_yaml, value))}]"
    is_word = isinstance(value, str) and value.isidentifier() and value.lower() not in ("null", "true", "false")
    return str(value) if is_word else json.dumps(value)
