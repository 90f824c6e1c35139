"""Reads the keys `block` and `params` of a spec whose subject is a Gluon block. Nothing is imported or called here.

Two `params` name methods of the block, not arguments: `add` lists a container's children, and `unroll` has the options
for unrolling a cell. A `place` is the keys that lead to a value in the spec, for error messages.
"""

import re
from collections.abc import Callable

from sweep.errors import nearest
from sweep.model.subject import Block
from sweep.operators.blocks.declare import ADD, UNROLL, is_nested
from sweep.spec.nodes import as_mapping
from sweep.spec.values import Mistake, Place, as_boolean, frozen, shown, whole

# This matches a class, a model of the zoo, or the loader of exported blocks. The build confirms that it exists.
_BLOCK_PATH = re.compile(
    r"([a-z]\w*\.)+[A-Z]\w*|gluon\.model_zoo(\.vision(\.[a-z]+)?)?\.[a-z]\w*|gluon\.(nn\.|block\.)?SymbolBlock\.imports",
    re.ASCII,
)
_UNROLL_OPTIONS = {"layout": ("NTC", "TNC"), "merge_outputs": (True, False, None)}


def read_block(body: dict[str, object], applications: int, block_file: Callable[[str], str]) -> Block:
    """Reads one of MXNet's blocks, or a `file.py:function` of the user's, whose text `block_file` supplies.

    `applications` is how many times one forward applies the block.
    """
    path, params = str(body["block"]).strip(), whole(as_mapping(body.get("params"), ("params",)))
    if ":" in path:
        return Block(path, frozen(params), applications, block_file(path))
    if UNROLL in params:
        params[UNROLL] = _unroll(params[UNROLL])
    return Block(_mxnet_path(path, ("block",)), frozen(_gluon_params(params, ("params",))), applications)


def _mxnet_path(written: object, place: Place) -> str:
    """Checks the dotted path of one of MXNet's blocks, and drops a leading `mxnet.` or `mx.`."""
    path = re.sub(r"^(mxnet|mx)\.", "", str(written).strip())
    if not _BLOCK_PATH.fullmatch(path):
        remedy = "Name a block such as gluon.nn.Dense, or a model such as gluon.model_zoo.vision.resnet18_v1."
        own = " For a function of your own, write file.py:function." if place == ("block",) else ""
        raise Mistake(place, f"{shown(path)} is no block. {remedy}{own}")
    return path


def _gluon_params(params: dict[str, object], place: Place) -> dict[str, object]:
    """Checks the blocks nested in these parameters, and reads `no` as false. Gluon would take the text as true."""
    found = dict(params)
    for name, value in params.items():
        if name == ADD:
            if not isinstance(value, list) or not all(map(is_nested, value)):
                raise Mistake((*place, name), f"'{ADD}' is a list of blocks, such as [{{block: gluon.nn.Flatten}}].")
            found[name] = [_nested_block(item, (*place, name, number)) for number, item in enumerate(value)]
        elif is_nested(value):
            found[name] = _nested_block(value, (*place, name))
        elif isinstance(value, str) and (flag := as_boolean(value)) is not None:
            found[name] = flag
    return found


def _nested_block(written: object, place: Place) -> dict[str, object]:
    """Checks a block that is an argument or a child of another, written as `{block: PATH, params: {...}}`."""
    entry = as_mapping(written, place)
    for key in entry.keys() - {"block", "params"}:
        raise Mistake((*place, key), f"a block within another has only 'block' and 'params', and not '{key}'.")
    params = as_mapping(entry.get("params"), (*place, "params"))
    if UNROLL in params:
        raise Mistake((*place, "params", UNROLL), f"only the outermost cell is unrolled. Move '{UNROLL}' there.")
    return {
        "block": _mxnet_path(entry["block"], (*place, "block")),
        "params": _gluon_params(params, (*place, "params")),
    }


def _unroll(written: object) -> dict[str, object]:
    """Checks the options with which a recurrent cell is unrolled."""
    place = ("params", UNROLL)
    options = _gluon_params(as_mapping(written, place), place)
    for name, value in options.items():
        if name not in _UNROLL_OPTIONS:
            raise Mistake((*place, name), f"'{UNROLL}' has no option '{name}'. {nearest(name, _UNROLL_OPTIONS)}")
        if value not in _UNROLL_OPTIONS[name]:
            choices = ", ".join(map(shown, _UNROLL_OPTIONS[name]))
            raise Mistake((*place, name), f"'{name}' is one of {choices}, and not {shown(value)}.")
    if (merge := options.get("merge_outputs")) is not None:
        options["merge_outputs"] = bool(merge)
    return options
