"""Which MKLDNN kernels really ran, read from the lines that MKLDNN prints."""

from __future__ import annotations

import ctypes
import os
import tempfile

from .releases import KERNEL_PREFIX

_libc = ctypes.CDLL(None)


class KernelLog:
    """Takes over this process's standard output."""

    def __init__(self) -> None:
        if hasattr(os, "memfd_create"):
            descriptor = os.memfd_create("kernels")
        else:
            descriptor, path = tempfile.mkstemp()
            os.unlink(path)
        os.dup2(descriptor, 1)
        os.close(descriptor)
        # Whether the lines are passed on to standard error.
        self.echo = False

    def take(self) -> str:
        """The kernels since the last call, such as `convolution:jit:avx2`, with commas between."""
        _libc.fflush(None)
        length = os.lseek(1, 0, os.SEEK_CUR)
        if not length:
            return ""
        text = os.pread(1, length, 0)
        os.lseek(1, 0, os.SEEK_SET)
        if self.echo:
            os.write(2, text)
        found: dict[str, None] = {}
        for line in text.decode(errors="replace").splitlines():
            fields = line.split(",", 7)
            if "exec" in fields and KERNEL_PREFIX.match(line):
                # Later releases put the engine before the kernel's kind.
                kind, name = [field for field in fields[fields.index("exec") + 1 :] if field != "cpu"][:2]
                if kind != "reorder":
                    found[kind + ":" + name] = None
        return ",".join(found)
