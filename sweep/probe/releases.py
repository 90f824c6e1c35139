"""Every difference between MXNet's releases, from 1.3 to 2.0."""

from __future__ import annotations

import contextlib
import json
import re
from typing import Any, Callable, Iterator

import mxnet as mx

GLUON_2 = not hasattr(mx.gluon.HybridBlock, "hybrid_forward")
KERNEL_PREFIX = re.compile(r"(?:mkldnn|dnnl|onednn)_verbose,")

# Gluon 2 traces to `mx.np`'s operators. These compute the same as the older ones, which have records.
_SAME_AS = {
    **{
        f"_npi_{name}": name for name in ("negative", "square", "sqrt", "exp", "log", "log1p", "tanh", "stack", "where")
    },
    "_npi_absolute": "abs",
    "_npi_add": "broadcast_add",
    "_npi_subtract": "broadcast_sub",
    "_npi_multiply": "broadcast_mul",
    "_npi_true_divide": "broadcast_div",
    "_npi_add_scalar": "_plus_scalar",
    "_npi_subtract_scalar": "_minus_scalar",
    "_npi_rsubtract_scalar": "_rminus_scalar",
    "_npi_multiply_scalar": "_mul_scalar",
    "_npi_true_divide_scalar": "_div_scalar",
    "_npi_rtrue_divide_scalar": "_rdiv_scalar",
    "_npi_power_scalar": "_power_scalar",
    "_npi_greater_scalar": "_greater_scalar",
    "_npi_less_scalar": "_lesser_scalar",
    "_npi_equal_scalar": "_equal_scalar",
    "_npi_zeros": "_zeros",
    "_npi_ones": "_ones",
    "_npx_sigmoid": "sigmoid",
    "_npx_relu": "relu",
}


def libraries() -> list[str]:
    with open("/proc/self/maps") as maps:
        return sorted({line.split(None, 5)[-1].strip() for line in maps if ".so" in line})


def features() -> list[str]:
    if hasattr(mx, "runtime"):
        return sorted(name for name, feature in mx.runtime.Features().items() if feature.enabled)
    # Before 1.5 a build does not say, but it loads these as shared libraries.
    loaded = " ".join(libraries())
    return [name for name, library in (("CUDA", "/libcudart"), ("MKLDNN", "/libmkldnn")) if library in loaded]


def bind(symbol: Any, *arguments: Any) -> Any:
    return (symbol._bind if GLUON_2 else symbol.bind)(*arguments)


def executor_backward(executor: Any, heads: list[Any], training: bool) -> None:
    if not GLUON_2:
        executor.backward(heads, is_train=training)
    elif training:
        executor.backward(heads)
    else:
        # This executor is a wrapper around autograd, and offers no way to pass the flag on.
        mx.autograd.backward(executor.outputs, heads, train_mode=False)


@contextlib.contextmanager
def block_semantics() -> Iterator[None]:
    """Gluon 2's blocks work on `mx.np` arrays, under NumPy's rules for shapes."""
    with contextlib.ExitStack() as stack:
        if GLUON_2:
            stack.enter_context(mx.util.np_shape(True))
            stack.enter_context(mx.util.np_array(True))
        yield


def for_block(array: Any) -> Any:
    return array.as_np_ndarray() if GLUON_2 else array


def plain(array: Any) -> Any:
    return array.as_nd_ndarray() if GLUON_2 else array


def named_parameters(block: Any) -> dict[str, Any]:
    """By names that are the same for every instance of the block."""
    return dict(block.collect_params() if GLUON_2 else block._collect_params_with_prefix())


def initialize(parameter: Any, initializer: Any, context: Any) -> None:
    # Gluon 2 puts a fused RNN's own initializer before the one given.
    parameter.init = None
    parameter.initialize(None, context, initializer)


def tell_cell(cell: Any, step_shape: tuple[int, ...]) -> None:
    """Gluon 2's cells have to be told their input's shape."""
    if GLUON_2:
        cell.infer_shape(0, mx.np.zeros(step_shape), False)


def zero_states(cell: Any, batch: int, like: Any, dtype: str) -> list[Any]:
    if isinstance(like, mx.sym.Symbol):
        return list(cell.begin_state(batch_size=batch, func=mx.sym.zeros, dtype=dtype))
    place = {"device" if GLUON_2 else "ctx": like.context}
    return list(cell.begin_state(batch_size=batch, dtype=dtype, **place))


def trace(call: Callable[[list[Any]], list[Any]], names: list[str], arrays: list[Any]) -> Any:
    """The symbol of what `call` does to its arguments."""
    variables = [mx.sym.var(name) for name in names]
    if not GLUON_2:
        return mx.sym.Group(call(variables))
    deferred = mx._deferred_compute
    arrays = [array.detach() for array in arrays]
    deferred.set_variable(arrays, variables)
    with mx.autograd.pause(), deferred.context():
        outputs = call(arrays)
    return deferred.get_symbol(outputs, sym_cls=mx.sym.Symbol)


def graph_of(symbol: Any) -> dict[str, Any]:
    # Later releases leave casts out unless told not to.
    keeps_casts = {"remove_amp_cast": False} if "remove_amp_cast" in symbol.tojson.__code__.co_varnames else {}
    return dict(json.loads(symbol.tojson(**keeps_casts)))


def as_in_version_1(op: str, params: dict[str, str], dtype: str) -> tuple[str, dict[str, str]]:
    """An operator of MXNet 1 that computes the same in this dtype, with its parameters. Otherwise the same again."""
    unset = {name for name, text in params.items() if text == "None"}
    if op == "Pooling" and "output_size" in unset:
        return op, {name: text for name, text in params.items() if name != "output_size"}
    if op in ("_npi_sum", "_npi_mean"):
        plain = "initial" in unset and params.get("dtype") in ("None", dtype)
        # No axes are none to NumPy, and all to MXNet 1.
        if plain and params.get("axis") not in ("()", "[]"):
            return op[len("_npi_") :], {name: params[name] for name in ("axis", "keepdims") if name in params}
    return _SAME_AS.get(op, op), params
