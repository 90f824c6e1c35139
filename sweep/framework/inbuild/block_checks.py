"""Checks that a build has a Gluon block, and that the block's weights are the documented ones."""

from __future__ import annotations

import functools
import inspect

import mxnet as mx
import numpy as np

from sweep.framework.inbuild.arrays import MXNET_2, to_numpy


class WrongWeights(Exception):
    pass


def block_maker(path: str) -> object:
    """Returns the block class, or the function that makes a block, at this path under `mxnet`; otherwise None."""
    found = functools.reduce(lambda owner, name: getattr(owner, name, None), path.split("."), mx)
    if inspect.isclass(found):
        return found if issubclass(found, mx.gluon.Block) else None
    is_from_zoo = inspect.isfunction(found) and found.__module__.startswith("mxnet.gluon.model_zoo.vision")
    return found if is_from_zoo or found == mx.gluon.SymbolBlock.imports else None


def public_blocks() -> list[str]:
    """Lists the path of each block class that Gluon's modules of layers, losses and cells export."""
    found = []
    for module in ("nn", "loss", "rnn", "contrib.nn", "contrib.rnn", "contrib.cnn"):
        owner = functools.reduce(lambda owner, name: getattr(owner, name, None), module.split("."), mx.gluon)
        if owner is None:
            continue
        for name, item in vars(owner).items():
            is_block = inspect.isclass(item) and issubclass(item, mx.gluon.Block)
            if is_block and item.__name__ == name and item.__module__.startswith(owner.__name__) and name[0] != "_":
                found.append(f"gluon.{module}.{name}")
    return found


def require_block(path: str) -> None:
    if block_maker(path) is None:
        raise AttributeError(f"module mxnet has no block and no model of the zoo at {path}")


def keywords_of(kind: type) -> set[str]:
    """Returns the keywords that a class's constructor takes, whether itself or by passing them on to a base."""
    names: set[str] = set()
    for base in kind.__mro__[:-1]:
        if "__init__" in vars(base):
            parameters = inspect.signature(vars(base)["__init__"]).parameters
            names.update(parameters)
            if not any(item.kind == item.VAR_KEYWORD for item in parameters.values()):
                break
    return names


def lack_of_block(path: str, params: list[str], optional_inputs: list[str]) -> str:
    """Says what the build lacks of the block and of these parameters and inputs, if it lacks anything."""
    maker = block_maker(path)
    if maker is None:
        return f"this build has no block {path}"
    if not isinstance(maker, type):
        return ""
    methods = [getattr(maker, name, None) for name in ("forward" if MXNET_2 else "hybrid_forward", "__call__")]
    inputs = {name for method in methods if method for name in inspect.signature(method).parameters}
    lacking = [f"parameter {name}" for name in params if name not in keywords_of(maker)]
    lacking += [f"input {name}" for name in optional_inputs if name not in inputs]
    return f"this build's {path} has no {lacking[0]}" if lacking else ""


def require_weights(weights: dict[str, mx.gluon.Parameter], documented: dict[str, tuple[object, ...]]) -> None:
    """Raises WrongWeights unless each weight has the documented shape, dtype, gradient and initial value."""
    if weights.keys() != documented.keys():
        raise WrongWeights(f"the block has the weights {sorted(weights)}, and should have {sorted(documented)}")
    for name, weight in weights.items():
        values, initial = to_numpy(weight._data[0]), documented[name][3]
        starts = initial if initial is None or (values == initial).all() else np.unique(values)[:3].tolist()
        found = values.shape, values.dtype.name, weight.grad_req != "null", starts, weight._grad_stype
        traits = "shape", "dtype", "need of a gradient", "initial value", "gradient's storage"
        for trait, has, should in zip(traits, found, documented[name]):
            if has != should:
                raise WrongWeights(f"the {trait} of the weight {name} is {has}, and should be {should}")
