"""Runs the functions that a probe is sent, and notes what each yields, prints and raises."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import gc
import linecache
import os
import re
import tempfile
import time
import traceback
from types import CodeType
from typing import Callable, Generator, cast

from sweep.probe.allocator import M_PERTURB, mallopt, shuffle_heap, walk_heap
from sweep.probe.channel import Channel
from sweep.probe.messages import FILE_NAME, CallList, FunctionCall, Raised, Reply, Startup

_libc = ctypes.CDLL(None)


@functools.lru_cache(512)
def _compile(source: str) -> CodeType:
    # A name of its own lets a traceback show the source's lines.
    name = f"{FILE_NAME}{hash(source) % 10**8}"
    linecache.cache[name] = (len(source), None, source.splitlines(True), name)
    return compile(source, name, "exec", dont_inherit=True)


class Interpreter:
    """Runs the start-up source once. Each call that follows runs in a copy of the namespace that the start-up made."""

    def __init__(self, startup: Startup) -> None:
        self._names: dict[str, object] = {}
        exec(_compile(startup.source), self._names)
        self._after_call = cast("Callable[[], None]", self._names[startup.after_call])
        self.greeting = self._names[startup.greeting]

    def serve(self, channel: Channel) -> None:
        """Answers lists of calls, until the channel closes."""
        # Standard output goes to a file, which `_take_printed` reads. One in memory is quicker, if Python can make it.
        with open(os.memfd_create("printed")) if hasattr(os, "memfd_create") else tempfile.TemporaryFile() as printed:
            os.dup2(printed.fileno(), 1)
        while True:
            channel.forget_arrays()
            try:
                request = cast(CallList, channel.receive())
            except (EOFError, OSError):
                return
            # What a source defines is shared by the calls of one list, and by no others. It is in reference cycles.
            modules: dict[str, dict[str, object]] = {}
            gc.collect()
            if request.heap_seed:
                shuffle_heap(request.heap_seed)
            for call in request.calls:
                # A point's cases share their inputs, so recycled memory often holds the right answer from the case
                # before, and would hide a kernel that writes nothing.
                mallopt(M_PERTURB, request.perturb_byte)
                reply = self._run(call, request, modules)
                channel.send(reply)
                if reply.last:
                    break

    def _define(self, call: FunctionCall) -> dict[str, object]:
        """Runs a call's source, and returns the names that it then has.

        Many sources differ only in what comes before the function that is called, so that is compiled apart.
        """
        names = dict(self._names)
        before, start, rest = call.source.rpartition(f"\ndef {call.function}(")
        for part in (before, start + rest):
            exec(_compile(part), names)
        return names

    def _run(self, call: FunctionCall, request: CallList, modules: dict[str, dict[str, object]]) -> Reply:
        """Runs one call to its end, frees its arrays and checks the heap. `modules` caches what each source defines."""
        started = time.perf_counter()
        yielded: list[object] = []
        stages, printed, raised = ["setup"], [], None

        # The function calls this as it enters each stage of its work, so that what it prints can be told by stage.
        def begin(stage: str) -> None:
            printed.append(_take_printed(request.echo))
            stages.append(stage)

        try:
            if call.source not in modules:
                modules[call.source] = self._define(call)
            function = cast("Callable[..., Generator[object, None, None]]", modules[call.source][call.function])
            with contextlib.closing(function(*call.arguments, begin)) as values:
                yielded.extend(values)
        except (Exception, SystemExit) as error:
            files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
            text = f"{type(error).__name__}: {error}"
            is_untraced = request.untraced and os.path.isabs(files[-1]) and request.untraced in files[-1]
            raised = Raised(text, text if is_untraced else traceback.format_exc(), files)
        # This comes before the reply, so that a damaged heap kills the process within the call that damaged it.
        self._after_call()
        walk_heap()
        printed.append(_take_printed(request.echo))
        last = raised is not None and not re.search(request.go_on_after, raised.error)
        return Reply(yielded, list(zip(stages, printed)), raised, time.perf_counter() - started, last)


def _take_printed(echo: bool) -> bytes:
    """Returns what was written to standard output since the last time. With `echo`, it goes to standard error too."""
    _libc.fflush(None)
    length = os.lseek(1, 0, os.SEEK_CUR)
    if not length:
        return b""
    text = os.pread(1, length, 0)
    os.lseek(1, 0, os.SEEK_SET)
    if echo:
        os.write(2, text)
    return text
