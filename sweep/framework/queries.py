"""Questions for a build, each as source for its probe and a reader of the answer."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

from sweep.framework import blocks, subjects
from sweep.model.subject import Block, BlockKind, Extension, GraphNode, Input, Output, Subject
from sweep.model.tensor import Shape, TensorType, Values
from sweep.model.words import DType
from sweep.operators.blocks.net import GLOBAL_INITIAL_VALUE, DocumentedWeight
from sweep.operators.blocks.use import record_of, with_nested
from sweep.probe.messages import FunctionCall
from sweep.syntax import function, indented, literal, table

_Answer = TypeVar("_Answer")
# The exception with which `block` says that the weights are not the documented ones.
WRONG_WEIGHTS = "WrongWeights"


@dataclass(frozen=True)
class Query(Generic[_Answer]):
    # Its function yields once at least.
    call: FunctionCall
    read: Callable[[Sequence[object]], _Answer]


def query_of(
    body: Sequence[str],
    read: Callable[..., _Answer],
    definitions: Sequence[str] = (),
    arrays: Mapping[str, Values] | None = None,
) -> Query[_Answer]:
    """`read` gets what `body` yields, as its arguments."""
    source = "\n\n".join([*definitions, function("ask(inputs, begin=print)", body)])
    return Query(FunctionCall(source, "ask", (arrays or {},)), lambda yielded: read(*yielded))


class OperatorInfo(NamedTuple):
    """An entry of the operator registry."""

    # The operator's own name, where this entry is an alias's.
    name: str
    # All that it can take.
    inputs: list[str]
    # The parameter that counts its inputs, or "".
    counter: str
    # For each, the registry's text, such as "{'avg', 'max'},optional, default='max'".
    params: dict[str, str]
    # Whether it takes any number of inputs.
    takes_list: bool


# By name, aliases included.
Registry = Mapping[str, OperatorInfo]


class BuildInfo(NamedTuple):
    version: str
    python_version: str
    # Compile-time features that are on, such as MKLDNN and CUDA.
    features: list[str]
    # The folder of the `mxnet` package, and the shared library that it loaded.
    package: str
    library: str
    gpus: int
    operators: Registry

    @classmethod
    def of(cls, fields: Sequence[object]) -> BuildInfo:
        """From plain lists, as a probe or a JSON file has it."""
        plain = cls._make(fields)
        return plain._replace(operators={name: OperatorInfo._make(entry) for name, entry in plain.operators.items()})

    @property
    def backends(self) -> tuple[str, ...]:
        """The backends that it was compiled for."""
        mkldnn = {"MKLDNN", "ONEDNN"} & set(self.features)
        return (*(("mkldnn",) if mkldnn else ()), "native", *(("gpu",) if "CUDA" in self.features else ()))


class FunctionInfo(NamedTuple):
    """A function of `mx.np` or `mx.npx`."""

    # None if the build has no such function.
    parameters: list[str] | None
    # Whether it takes any other keyword too.
    takes_more: bool
    # Whether `mx.sym` has it too.
    symbolic: bool


@dataclass(frozen=True)
class Signature:
    """The inputs that an operator takes with certain parameters, in order."""

    inputs: tuple[str, ...]
    auxiliary: tuple[str, ...]


class Inferred(NamedTuple):
    shapes: dict[str, Shape]
    dtypes: dict[str, DType]


class Weight(NamedTuple):
    """A Gluon parameter."""

    type: TensorType
    # None if it is learned. Otherwise what Gluon starts it with.
    values: Values | None


class BlockInfo(NamedTuple):
    weights: dict[str, Weight]
    # What it computes, with its weights among the inputs. None if it cannot be traced.
    traced: Subject | None


def build() -> Query[BuildInfo]:
    return query_of(["yield describe_build()"], BuildInfo.of)


def parameters_read(op: str) -> Query[list[str]]:
    body = [f"yield refusal_of_an_unknown_parameter({literal(op)})"]
    return query_of(body, lambda refusal: re.findall(r"^(\w+) : ", refusal, re.MULTILINE))


def card(number: int = 0) -> Query[None]:
    return query_of([f"yield try_card({number})"], lambda _: None)


def operator(op: str) -> Query[OperatorInfo | None]:
    return query_of([f"yield describe_operator({literal(op)})"], lambda found: found and OperatorInfo._make(found))


def function_info(name: str, required: bool = False) -> Query[FunctionInfo]:
    body = [f"found = describe_function({literal(name)})", *["assert found[0] is not None"] * required, "yield found"]
    return query_of(body, FunctionInfo._make)


def is_mxnet_2() -> Query[bool]:
    return query_of(["yield MXNET_2"], bool)


def signature(op: str, params: Mapping[str, object], extensions: Sequence[Extension] = ()) -> Query[Signature]:
    body = [f"yield input_names({literal(op)}, {literal(params)})"]
    return query_of(body, lambda found: Signature(*map(tuple, found)), subjects.loading(extensions))


def inputs(subject: Subject, shapes: Mapping[str, Shape], dtypes: Mapping[str, DType]) -> Query[Inferred]:
    """The shapes and dtypes of a graph's inputs that follow from those given."""

    def read(found: tuple[dict[str, Shape], dict[str, str]]) -> Inferred:
        return Inferred(found[0], {name: DType(word) for name, word in found[1].items() if word in tuple(DType)})

    body = [f"yield infer_inputs(graph(), {literal(shapes)}, {literal(dtypes)})"]
    definitions = [*subjects.loading(subject.extensions), *subjects.graph(subject)]
    return query_of(subjects.under_its_semantics(subject, body), read, definitions)


def public_blocks() -> Query[list[str]]:
    """The paths of Gluon's layers, losses and cells."""
    return query_of(["yield public_blocks()"], list)


def block_lacks(block: Block, inputs: Sequence[str]) -> Query[str]:
    """What the build lacks of a block under `mxnet` and of those within it, or "". It makes none of them."""
    record = record_of(block)
    # A recurrent layer's states have no names of their own.
    named = [name for name in inputs if record and record.kind == BlockKind.PLAIN and record.inputs.get(name)]
    asked = [
        (each.path, list(blocks.constructor_params(each.params)), named if each is block else [])
        for each in with_nested(block)
    ]
    return query_of([f"yield [lack_of_block(*each) for each in {literal(asked)}]"], lambda lacks: max(lacks, key=bool))


def block_kind(block: Block, shape: Shape, dtype: DType, extensions: Sequence[Extension] = ()) -> Query[BlockKind]:
    """Makes the block, and does not call it. `shape` is that of its first input."""
    body = [f"require_block({literal(each.path)})" for each in with_nested(block) if each.source is None]
    body += ["with block_semantics():", f"    yield block_kind(make_block(), {shape})"]
    return query_of(body, BlockKind, [*subjects.loading(extensions), *blocks.make_block(block, shape, dtype)])


def block(
    subject: Subject,
    made: Block,
    arrays: Mapping[str, Values],
    dtype: DType,
    documented: Mapping[str, DocumentedWeight] | None = None,
) -> Query[BlockInfo]:
    """Calls the block on these arrays. It raises WRONG_WEIGHTS if its weights are not those `documented`."""

    def read(
        weights: dict[str, tuple[Shape, str, Values | None]],
        graph: tuple[str, dict[str, str], dict[str, Shape]] | None = None,
    ) -> BlockInfo:
        found = {
            name: Weight(TensorType(shape, DType(word)), values) for name, (shape, word, values) in weights.items()
        }
        variables = (*subject.inputs, *(Input(name, weight.type.shape) for name, weight in found.items()))
        traced = _read_graph(variables, *graph) if graph else None
        return BlockInfo(found, traced and replace(traced, extensions=subject.extensions))

    shape = arrays[subject.arguments[0]].shape
    initializer = "Uniform()" if documented is None else f"Constant({GLOBAL_INITIAL_VALUE})"
    body = ["net = make_block()", f"x = first_call(net, call_block, inputs, mx.init.{initializer})"]
    if documented is not None:
        entries = [f"{literal(name)}: {literal(tuple(weight))}" for name, weight in documented.items()]
        body += table("require_weights(weights_of(net), {", entries, "})")
    body.append("yield from describe_block(net, lambda x: call_block(net, x), x)")
    definitions = [*subjects.loading(subject.extensions), *blocks.make_block(made, shape, dtype)]
    definitions.append(blocks.call_block(made, subject.arguments, shape, dtype))
    body = subjects.under_its_semantics(subject, ["with block_semantics():", *indented(body)])
    return query_of(body, read, definitions, arrays)


def _read_graph(
    given: tuple[Input, ...], text: str, variables: Mapping[str, str], inferred: Mapping[str, Shape]
) -> Subject | None:
    """From a symbol's JSON. None if it has a variable that is neither an input nor a weight."""
    graph, names = json.loads(text), {variable: name for name, variable in variables.items()}
    labels: list[str] = []
    nodes = []
    for index, node in enumerate(graph["nodes"]):
        if node["op"] == "null":
            if node["name"] not in names:
                return None
            labels.append(names[node["name"]])
            continue
        labels.append(f"node:{index}")
        params = {key: value_of(text) for key, text in node.get("attrs", {}).items() if not key.startswith("__")}
        if not node["inputs"] and "shape" in params:
            params["shape"] = inferred.get(node["name"] + "_output", params["shape"])
        sources = tuple((labels[entry[0]], entry[1]) for entry in node["inputs"])
        nodes.append(GraphNode(labels[-1], node["op"], sources, params))
    outputs: list[Output] = []
    for number, index, *_ in graph["heads"]:
        name = labels[number]
        if graph["nodes"][number]["op"] == "null":
            # The block returns an input or a weight as it is, and a subject's outputs are results of nodes.
            nodes.append(GraphNode(f"output:{len(outputs)}", "_copy", ((name, 0),), {}))
            name = nodes[-1].name
        outputs.append((name, index))
    return Subject(given, tuple(nodes), tuple(outputs))


def value_of(text: str) -> object:
    try:
        value = ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return text
    return tuple(value) if isinstance(value, list) else value
