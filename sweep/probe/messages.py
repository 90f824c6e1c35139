"""Defines the messages between a probe and the process that started it (`builds.supervise`)."""

from __future__ import annotations

from typing import NamedTuple, Sequence

# In tracebacks, the file name of any source that a probe was sent begins with this.
FILE_NAME = "<sweep>"
# Given this byte by `mallopt`, malloc fills each new block with its complement, 0x45, which is finite in every float.
PERTURB_BYTE = 0xBA
# A case's first attempt uses this byte instead, so that a result made of unwritten memory differs in the second.
OTHER_PERTURB_BYTE = 0xB9
# A new block is filled with one of these two bytes.
FILLINGS = (PERTURB_BYTE ^ 0xFF, OTHER_PERTURB_BYTE ^ 0xFF)
# A probe exits with this status if it has no memory for a message. No code of MXNet's ends a process with it.
NO_MEMORY_STATUS = 112


class Startup(NamedTuple):
    """Tells a new probe how to set itself up. It is the first message."""

    # This source is run once, before any fork. All later source sees its names.
    source: str
    # The function of this name is called after each call, whether or not that raised.
    after_call: str
    # The probe sends the value of this variable to say that it is ready.
    greeting: str


class FunctionCall(NamedTuple):
    """Asks for `function(*arguments, begin)`, a generator that `source` defines. It calls `begin(stage)` as it goes."""

    source: str
    function: str
    arguments: tuple[object, ...] = ()


class CallList(NamedTuple):
    """Asks for a `Reply` to each call. The list is dropped at an error that the regex `go_on_after` does not match."""

    calls: Sequence[FunctionCall]
    go_on_after: str
    # If this is set, standard output is copied to standard error.
    echo: bool = False
    perturb_byte: int = PERTURB_BYTE
    # An exception from a file whose path holds this gets no frames in its traceback, which saves reading their files.
    untraced: str | None = None
    # If this is not 0, it seeds a shuffle of the heap before the first call (see `allocator.shuffle_heap`).
    heap_seed: int = 0


class Raised(NamedTuple):
    """Describes an exception. `error` is its type and text, and `files` has each frame's file, innermost last."""

    error: str
    traceback: str
    files: Sequence[str]


class Reply(NamedTuple):
    """Says what one `FunctionCall` yielded, printed and raised."""

    yielded: Sequence[object]
    # This lists each stage that was begun, with what it wrote to standard output.
    stages: Sequence[tuple[str, bytes]]
    raised: Raised | None
    seconds: float
    # If this is set, the rest of the list gets no replies.
    last: bool
