"""Which MKLDNN kernels really ran, read from the lines that MKLDNN prints."""

from __future__ import annotations

import re

# A line begins with mkldnn_, dnnl_ or onednn_verbose. Later releases put the engine before the kernel's kind.
_KERNEL = re.compile(rb"_verbose,(?:[^,\n]*,){0,2}?exec,(?:cpu,)?+(?!reorder,)([^,\n]*,[^,\n]*)")


def kernels_in(printed: bytes) -> str:
    """Such as `convolution:jit:avx2`, with commas between."""
    return ",".join(
        dict.fromkeys(found.decode(errors="replace").replace(",", ":") for found in _KERNEL.findall(printed))
    )
