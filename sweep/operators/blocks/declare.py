"""How a block's record is declared and found. docs/gluon.md walks through one."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from sweep.model.subject import BlockKind
from sweep.operators.blocks.net import Net, Tensor
from sweep.operators.record import NoReference, require

# Two of a block's `params` are not for its constructor, but for its methods of these names.
ADD, UNROLL = "add", "unroll"
# The inputs that a cell's `unroll` and a recurrent layer take by these names, and not as states.
VALID_LENGTH, SEQUENCE_LENGTH = "valid_length", "sequence_length"
# In `Subject.formulas`, the user's formula for the whole block is kept under this key.
WHOLE_BLOCK = "the block"
# The modules through which a path may lead to one of Gluon's own classes.
_MODULES = frozenset((
    "nn", "loss", "rnn", "contrib", "cnn", "activations", "basic_layers", "conv_layers", "rnn_cell", "rnn_layer",
    "conv_rnn_cell",
))  # fmt: skip
# These only name MXNet 1's symbols.
_NAMING = ("prefix", "output_prefix")
# A block within another is written as {block: PATH, params: {...}}.
Nested = Mapping[str, object]
_REQUIRED = inspect.Parameter.empty
_Function = TypeVar("_Function", bound=Callable[..., object])


@dataclass(frozen=True)
class BlockRecord:
    """What one of Gluon's classes should compute.

    `write` takes a Net, then the block's inputs, and then the constructor's arguments as keywords with their documented
    defaults. It returns the result, or a list of them. That of a cell takes no inputs, and returns a DocumentedCell.
    """

    # The class's paths under `mxnet`, in MXNet 1 and in MXNet 2.
    paths: tuple[str, ...]
    write: Callable[..., object]
    # A cell has CELL_STEP, whether it is stepped or unrolled.
    kind: BlockKind = BlockKind.PLAIN

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.write)

    @cached_property
    def inputs(self) -> dict[str, bool]:
        """Each input's name, and whether it may be left out."""
        after_net = list(self.signature.parameters.values())[1:]
        return {item.name: item.default is None for item in after_net if item.kind is item.POSITIONAL_OR_KEYWORD}

    @cached_property
    def parameters(self) -> dict[str, object]:
        """The constructor's arguments, with their defaults."""
        return {
            item.name: item.default for item in self.signature.parameters.values() if item.kind is item.KEYWORD_ONLY
        }

    def call(self, net: Net, inputs: list[Tensor | None], params: Mapping[str, object]) -> object:
        params = {name: value for name, value in params.items() if name not in _NAMING}
        if unknown := sorted(params.keys() - self.parameters.keys()):
            raise NoReference(f"the record of {self.paths[0]} does not model the parameter {unknown[0]}")
        missing = [name for name, default in self.parameters.items() if default is _REQUIRED and name not in params]
        require(not missing, f"{self.paths[0]} needs the parameter {', '.join(missing)}")
        required = [name for name, optional in self.inputs.items() if not optional]
        takes_any = any(item.kind is item.VAR_POSITIONAL for item in self.signature.parameters.values())
        fits = len(required) <= len(inputs) <= len(self.inputs) and None not in inputs[: len(required)]
        require(fits or takes_any, f"{self.paths[0]} takes the inputs {', '.join(self.inputs)}")
        return self.write(net, *inputs, **params)


BLOCKS: dict[str, BlockRecord] = {}


def block(*paths: str, kind: BlockKind = BlockKind.PLAIN) -> Callable[[_Function], _Function]:
    """Registers the decorated function as the record of the class at these paths under `mxnet.gluon`."""

    def register(write: _Function) -> _Function:
        made = BlockRecord(tuple(f"gluon.{path}" for path in paths), write, kind)
        for path in paths:
            if BLOCKS.setdefault(path.rpartition(".")[2], made) is not made:
                raise ValueError(f"two records claim the block {path}")
        return write

    return register


def find(path: str) -> BlockRecord | None:
    """Finds a class's record under any of its spellings, such as `gluon.rnn.rnn_cell.GRUCell`."""
    first, *modules = path.split(".")
    is_gluons = first == "gluon" and modules[1:] and _MODULES.issuperset(modules[:-1])
    return BLOCKS.get(modules[-1]) if is_gluons else None


def is_nested(value: object) -> bool:
    return isinstance(value, dict) and "block" in value


def call_nested(net: Net, nested: Nested, kind: BlockKind, *inputs: Tensor) -> object:
    """Writes down a block within another."""
    require(is_nested(nested), "a block within another is written as {block: PATH, params: {...}}")
    record, params = find(str(nested["block"])), nested.get("params", {})
    if record is None:
        raise NoReference(f"{nested['block']} has no record")
    is_cell = record.kind == BlockKind.CELL_STEP
    require(is_cell == (kind == BlockKind.CELL_STEP), "cells go within cells, and other blocks within other blocks")
    assert isinstance(params, dict)
    return record.call(net, list(inputs), params)


def apply_nested(net: Net, nested: Nested, data: Tensor) -> Tensor:
    result = call_nested(net, nested, BlockKind.PLAIN, data)
    if not isinstance(result, Tensor):
        raise NoReference(f"{nested['block']} has several results")
    return result
