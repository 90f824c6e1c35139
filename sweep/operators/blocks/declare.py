"""Declares and finds the records of Gluon's blocks. docs/gluon.md walks through one."""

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
# A cell's `unroll` and a recurrent layer take the sequences' lengths under these names, and not as states.
VALID_LENGTH, SEQUENCE_LENGTH = "valid_length", "sequence_length"
# In `Subject.formulas`, the user's formula for the whole block is kept under this key.
WHOLE_BLOCK = "the block"
# A path may lead to one of Gluon's own classes through these modules.
_MODULES = frozenset((
    "nn", "loss", "rnn", "contrib", "cnn", "activations", "basic_layers", "conv_layers", "rnn_cell", "rnn_layer",
    "conv_rnn_cell",
))  # fmt: skip
# These parameters only name MXNet 1's symbols, so no record takes them.
_NAMING = ("prefix", "output_prefix")
# A block within another is written as {block: PATH, params: {...}}.
Nested = Mapping[str, object]
_REQUIRED = inspect.Parameter.empty
_Function = TypeVar("_Function", bound=Callable[..., object])


@dataclass(frozen=True)
class BlockRecord:
    """Describes what one of Gluon's classes should compute.

    `write` takes a Net, then the block's inputs, and then the constructor's arguments as keywords with their documented
    defaults. It returns the result, or a list of results. The `write` of a cell takes no inputs, and returns a
    DocumentedCell.
    """

    # These are the class's paths under `mxnet`, in MXNet 1 and in MXNet 2.
    paths: tuple[str, ...]
    write: Callable[..., object]
    # A cell has CELL_STEP, whether it is stepped or unrolled.
    kind: BlockKind = BlockKind.PLAIN

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.write)

    @cached_property
    def inputs(self) -> dict[str, bool]:
        """Maps each input's name to whether it may be left out."""
        after_net = list(self.signature.parameters.values())[1:]
        return {item.name: item.default is None for item in after_net if item.kind is item.POSITIONAL_OR_KEYWORD}

    @cached_property
    def parameters(self) -> dict[str, object]:
        """Maps each of the constructor's arguments to its default."""
        return {
            item.name: item.default for item in self.signature.parameters.values() if item.kind is item.KEYWORD_ONLY
        }

    def call(self, net: Net, inputs: list[Tensor | None], params: Mapping[str, object]) -> object:
        """Checks the inputs and the parameters, and then writes the block down in `net`.

        Raises Invalid for a use that the class does not allow, and NoReference for a parameter that the record lacks.
        """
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
    """Tells whether a parameter's value describes a block, as `{block: PATH, params: {...}}`."""
    return isinstance(value, dict) and "block" in value


def call_nested(net: Net, nested: Nested, kind: BlockKind, *inputs: Tensor) -> object:
    """Writes down a block that lies within another. `kind` says whether it has to be a cell."""
    require(is_nested(nested), "a block within another is written as {block: PATH, params: {...}}")
    record, params = find(str(nested["block"])), nested.get("params", {})
    if record is None:
        raise NoReference(f"{nested['block']} has no record")
    is_cell = record.kind == BlockKind.CELL_STEP
    require(is_cell == (kind == BlockKind.CELL_STEP), "cells go within cells, and other blocks within other blocks")
    assert isinstance(params, dict)
    return record.call(net, list(inputs), params)


def apply_nested(net: Net, nested: Nested, data: Tensor) -> Tensor:
    """Writes down a nested block that has one input and one result, and returns that result."""
    result = call_nested(net, nested, BlockKind.PLAIN, data)
    if not isinstance(result, Tensor):
        raise NoReference(f"{nested['block']} has several results")
    return result
