"""Plants a fault in a real MXNet. Python loads this when its folder is on a build's PYTHONPATH.

The file that PLANTED_FAULT names holds `FAULT` or `FAULT:INPUT`, and is read at every backward. The fault strikes
wherever the request that it needs is present. Outside an executor, every input is called `autograd`. The faults of
outputs strike in an executor's forward, and in the imperative operators that a case calls.
"""

import ctypes
import os
import signal
import sys
import time
from pathlib import Path

import mxnet as mx
import numpy as np

CONTROL = Path(os.environ["PLANTED_FAULT"])
OF_OUTPUTS = ("wrong_tail", "wrong_dtype", "integer_off", "nan_lost", "output_off", "biased_sample")
marked, latest = [], []
backwards = 0


def once():
    """True for the first caller alone, in whichever process."""
    flag = CONTROL.with_suffix(".once")
    if flag.exists():
        return False
    flag.touch()
    return True


def strike():
    CONTROL.with_suffix(".struck").touch()


def like(array, values):
    made = mx.nd.array(values, dtype=values.dtype).reshape(values.shape)
    return made.as_np_ndarray() if "numpy" in type(array).__module__ else made.tostype(array.stype)


def put(array, values):
    like(array, np.asarray(values)).copyto(array)


def spoiled(fault, request, before, after):
    """What the buffer holds with the fault, or None where the fault does not apply."""
    gradient = after - before if request == "add" else after
    if fault == "add_overwrites" and request == "add":
        return gradient
    if fault == "write_accumulates" and request == "write":
        return before + after
    if fault == "write_reads_buffer" and request == "write":
        return 0 * before + after
    if not after.size:
        return None
    if fault == "one_unwritten" and request == "write":
        after.flat[after.size // 2] = before.flat[after.size // 2]
        return after
    if fault == "null_touched" and request == "null":
        after.flat[-1] = np.nextafter(after.flat[-1], after.dtype.type(0))
        return after
    if request != "null" and (
        fault == "slightly_off" or (fault == "off_once" and once()) or (fault == "off_after_others" and backwards > 1)
    ):
        return after + gradient * 1e-3
    return None


def spoiled_output(fault, values):
    """What the output is with the fault, or None where the fault does not apply."""
    sizes = np.abs(values.astype(float))
    if fault == "wrong_tail" and values.dtype.kind == "f":
        tail = (sizes > 0) & (sizes < 1e-6 * np.nanmax(sizes))
        return np.where(tail, -values, values) if tail.any() else None
    if fault == "wrong_dtype":
        return values.astype("float32" if values.dtype == "float64" else "float64")
    if fault == "integer_off" and values.dtype.kind in "iu":
        values.flat[np.argmax(sizes)] ^= 1
        return values
    if fault == "nan_lost" and np.isnan(sizes).any():
        return np.where(np.isnan(values), values.dtype.type(0), values)
    if fault == "output_off" and values.dtype.kind == "f" and (sizes[np.isfinite(sizes)] > 0).any():
        return np.asarray(values * values.dtype.type(1.001 if values.itemsize > 2 else 1.05))
    if fault == "biased_sample" and max(values.shape, default=0) >= 100:
        draws = np.moveaxis(values, np.argmax(values.shape), 0)
        draws[::10] = draws.max(0)
        return values
    return None


def out_of_order(array):
    """The same values, with their indices descending. None if there are too few for that."""
    data, indices = array.data.asnumpy(), array.indices.asnumpy()
    if array.stype == "row_sparse":
        made = data[::-1], indices[::-1]
        return mx.nd.sparse.row_sparse_array(made, array.shape, dtype=array.dtype) if len(indices) > 1 else None
    offsets = array.indptr.asnumpy()
    order = np.lexsort((-indices, np.repeat(np.arange(array.shape[0]), np.diff(offsets))))
    made = data[order], indices[order], offsets
    return mx.nd.sparse.csr_matrix(made, array.shape, dtype=array.dtype) if np.diff(offsets).max() > 1 else None


def with_spoiled_outputs(fault, outputs):
    found = list(outputs)
    for index, output in enumerate(outputs):
        made = None
        if fault in OF_OUTPUTS and output.size:
            values = spoiled_output(fault, output.asnumpy())
            made = None if values is None else like(output, values)
        elif fault == "malformed_sparse" and output.stype != "default" and output.asnumpy().any():
            made = out_of_order(output)
        elif fault == "wrong_storage" and output.stype != "default":
            made = output.tostype("default")
        if made is not None:
            found[index] = made
            strike()
    return found


def write_past(array):
    """Any other bytes would now and then equal glibc's mark, which depends on the address, and so change nothing."""
    array.wait_to_read()
    address = ctypes.c_void_p()
    mx.base._LIB.MXNDArrayGetData(array.handle, ctypes.byref(address))
    ctypes.memset(address.value + array.size * np.dtype(array.dtype).itemsize, 1, 4)
    strike()


def with_fault(backward, entries, heads=(), again=False):
    """`entries` holds the name, value, gradient buffer and request of each input."""
    global backwards
    backwards += 1
    fault, _, only = CONTROL.read_text().partition(":")
    fault = "slightly_off" if fault == "second_backward_off" and again else fault
    entries = [entry for entry in entries if entry[2] is not None and only in ("", entry[0])]
    adds = any(request == "add" for *_, request in entries)
    if fault in ("segfault", "hang") and adds:
        strike()
    if fault == "segfault" and adds:
        os.write(2, b"last words")
        ctypes.string_at(0)
    if adds and (fault == "hang" or (fault == "hang_once" and once())):
        time.sleep(1000)
    if fault == "hang_every_second" and backwards % 2 == 0:
        time.sleep(1000)
    if adds and (fault == "killed" or (fault == "killed_once" and once())):
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == "raises" and adds:
        raise mx.MXNetError("Check failed: planted == 0")
    befores = [buffer.asnumpy() for _, _, buffer, _ in entries]
    backward()
    for head in [head for head in heads[:1] if head.size] if fault == "head_changed" else ():
        values = head.asnumpy()
        values.flat[-1] *= 2
        put(head, values)
        strike()
    for (_, value, buffer, request), before in zip(entries, befores):  # noqa: B905 (the build's Python may be old)
        result = spoiled(fault, request, before, buffer.asnumpy())
        if result is not None and not np.array_equal(result, buffer.asnumpy()):
            put(buffer, result)
            strike()
        if fault == "gradient_overrun" and request == "add":
            write_past(buffer)
        if fault == "input_modified" and value.size:
            values = value.asnumpy()
            values.flat[0] = np.nextafter(values.flat[0], values.dtype.type(1e4))
            put(value, values)
            strike()


def bind(symbol, context, arguments, buffers=None, requests="write", real=mx.sym.Symbol.bind, **rest):
    executor = real(symbol, context, arguments, buffers, requests, **rest)
    names = symbol.list_arguments()
    asked = [requests if isinstance(requests, str) else requests.get(name, "null") for name in names]
    executor.entries = list(zip(names, executor.arg_arrays, executor.grad_arrays or [None] * len(names), asked))  # noqa: B905
    return executor


def executor_backward(executor, *arguments, real=mx.executor.Executor.backward, **keywords):
    with_fault(lambda: real(executor, *arguments, **keywords), executor.entries, arguments[0])


def executor_forward(executor, *arguments, real=mx.executor.Executor.forward, **keywords):
    # With every request null there is no backward to strike in.
    if all(request == "null" for *_, request in executor.entries) and CONTROL.read_text().startswith("null_touched"):
        with_fault(lambda: None, executor.entries)
    outputs, fault = list(real(executor, *arguments, **keywords)), CONTROL.read_text()
    if fault == "output_overrun":
        write_past(outputs[0])
    return with_spoiled_outputs(fault, outputs)


def is_the_subject():
    """Whether a case calls this operator, and neither its program's helpers nor this file."""
    frame = sys._getframe(2)
    while frame and frame.f_code.co_name != "call_operators" and frame.f_code.co_filename != __file__:
        frame = frame.f_back
    return frame is not None and frame.f_code.co_filename != __file__


def invoke(handle, inputs, keys, values, out, *rest, real=mx.nd.register._imperative_invoke):
    if mx.autograd.is_recording() or not is_the_subject():
        return real(handle, inputs, keys, values, out, *rest)
    fault = CONTROL.read_text()
    written = out if isinstance(out, (list, tuple)) else [out] * (out is not None)
    states = [(x, x.asnumpy()) for x in inputs if fault == "wrong_state" and all(x is not y for y in written)]
    befores = [x.copy() for x in written if fault == "out_ignored"]
    result = real(handle, inputs, keys, values, out, *rest)
    for array, before in zip(written, befores):  # noqa: B905
        if array.asnumpy().tobytes() != before.asnumpy().tobytes():
            result = array.copy() if len(written) == 1 else result
            before.copyto(array)
            strike()
    for state, before in states:
        after = state.asnumpy()
        if after.tobytes() != before.tobytes():
            put(state, after * after.dtype.type(1.001 if after.itemsize > 2 else 1.05))
            strike()
    if fault == "view_overrun":
        write_past(inputs[0])
    if isinstance(result, (list, tuple)):
        return with_spoiled_outputs(fault, result)
    return with_spoiled_outputs(fault, [result])[0]


def seed(*arguments, real=mx.random.seed, **keywords):
    if CONTROL.read_text() == "seed_ignored":
        strike()
    else:
        real(*arguments, **keywords)


def mark_variables(variables, buffers, request="write", real=mx.autograd.mark_variables):
    real(variables, buffers, request)
    if request == "null" and CONTROL.read_text() == "null_touched":
        with_fault(lambda: None, [("autograd", variables[0], buffers[0], request)])
    marked.append(("autograd", variables[0], buffers[0], request))


def autograd_backward(*arguments, real=mx.autograd.backward, **keywords):
    again = not marked and keywords.get("retain_graph", False)
    latest[:] = latest if again else marked
    marked.clear()
    with_fault(lambda: real(*arguments, **keywords), latest, arguments[1], again)


mx.nd.register._imperative_invoke = invoke
mx.random.seed = seed
mx.sym.Symbol.bind = bind
mx.executor.Executor.forward = executor_forward
mx.executor.Executor.backward = executor_backward
mx.autograd.mark_variables = mark_variables
mx.autograd.backward = autograd_backward
