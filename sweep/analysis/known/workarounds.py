"""Lists the ways round any defect that needs a certain setting, for an entry that has no workaround of its own."""

from sweep.framework.modes import MODES, defaults
from sweep.model.graph import Calling

_STATIC = {name for name, mode in MODES.items() if mode.calling == Calling.HYBRIDIZED and name.startswith("static")}
_INT8 = {name for name, mode in MODES.items() if mode.int8}
# Each row has some keys of `when`, some values, and the workaround for any defect that needs one of those values.
WORKAROUNDS = [
    (["request", "other_request", "grad_req"], {"add"}, "Use `write`, and add the gradients up yourself."),
    (["grad_req"], {"null"}, "Give that input the request `write`."),
    (["mode"], _STATIC, "Hybridize without `static_alloc`."),
    (["mode"], set(defaults.FOR_OPERATORS), "Run it imperatively."),
    (["mode"], _INT8, "Leave that layer out of the quantization."),
    (["dtype"], {"float16", "bfloat16"}, "Compute it in float32."),
    (["backend"], {"mkldnn"}, "Set `MXNET_MKLDNN_ENABLED=0`."),
]
