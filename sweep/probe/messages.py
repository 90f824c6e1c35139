"""What a probe and its supervisor say to each other."""

from __future__ import annotations

from typing import NamedTuple, Sequence

# In tracebacks, the file name of any source that a probe was sent begins with this.
FILE_NAME = "<sweep>"
# For `mallopt`. malloc then fills each new block with the complement, 0x45, a finite number in every float type.
PERTURB_BYTE = 0xBA
# A case's first attempt has this one, so that a result made of unwritten memory differs when it is confirmed.
OTHER_PERTURB_BYTE = 0xB9
# What a new block holds under those two.
FILLINGS = (PERTURB_BYTE ^ 0xFF, OTHER_PERTURB_BYTE ^ 0xFF)
# The exit status of a probe that had no memory for a message. No code of MXNet's ends a process with it.
NO_MEMORY_STATUS = 112


class Startup(NamedTuple):
    # Is run once, before any fork. All later source sees its names.
    source: str
    # The function in it to call after each call, whether or not that raised.
    after_call: str
    # The variable in it whose value the probe sends to say that it is ready.
    greeting: str


class FunctionCall(NamedTuple):
    # Defines the generator `function`, which takes `arguments` and then a function that announces each stage.
    source: str
    function: str
    arguments: tuple[object, ...] = ()


class CallList(NamedTuple):
    """Gets one Reply for each call, up to the first error that does not match `go_on_after`."""

    calls: Sequence[FunctionCall]
    go_on_after: str
    # Whether to copy standard output to standard error.
    echo: bool = False
    perturb_byte: int = PERTURB_BYTE


class Raised(NamedTuple):
    # The exception's type and text.
    error: str
    traceback: str
    # The file of each frame, the innermost last.
    files: Sequence[str]


class Reply(NamedTuple):
    yielded: Sequence[object]
    # Each stage that was begun, with what it wrote to standard output.
    stages: Sequence[tuple[str, bytes]]
    raised: Raised | None
    seconds: float
    # Whether the process ends here.
    last: bool
