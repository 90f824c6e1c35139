"""The modes, each in a file of its own. To add one, write its file and put the file's name in `_FILES`."""

from importlib import import_module

from sweep.framework.modes.mode import Mode

# Reports list the modes in this order.
_FILES = ("executor", "imperative", "hybrid", "static_alloc", "static_shape", "fused", "quantized", "exported")
MODES: dict[str, Mode] = {name: import_module(f"{__name__}.{name}").MODE for name in _FILES}
