"""Tells a limit that the build declares from an error, and trims MXNet's messages to what they say."""

from __future__ import annotations

import re

_DECLARED = (
    r"(?i)\bnot (?:yet |currently )?(?:support|implemented|available)|n't support|unsupported"
    r"|only (?:support|implemented|available|accept|works for|takes)|only [\w ,-]{1,40} (?:is|are) supported"
    r"|supports? (?:only|[\w ]{0,20}at most)|implemented only|current implementation expects|cannot take gradient"
    r"|is non-differentiable|too many broadcast dimensions|ndim=\d+ ?too large|cannot use sparse_grad"
    r"|dim1 can not be equal|not implmented|no training support|is natively supported"
)
# Worded like limits, but about MXNet's insides, which the user never chose.
_INTERNAL = (
    r"(?i)never reach here|WriteInplace|(?:mkl-?dnn|dnnl|memory) format|storage type|resource type|stypes = "
    r"|unsupported (?:mkl-?dnn|dnnl)"
)
# The probe stays in its process after these, and only these.
GO_ON_AFTER = _DECLARED
_SHAPE_ERROR = re.compile(r"(?i)Error in operator|infer_shape|InferShape|shape cannot be inferred|Shape inconsistent")
# How an operator that was written for float32 alone turns any other dtype down.
_FLOAT32_ONLY = re.compile(r"^(?!backward: ).*data type do not match specified type.*given (?:float|0)\b")
_NOISE = re.compile(
    r"\[\d\d:\d\d:\d\d\] |Traceback \(most recent call last\):|(?:MXNetError: )+|^\s*\[bt\].*$"
    r"|A fatal error occurred in asynchronous engine operation.*$|^.*StorageManager for [CG]PU$",
    re.M,
)
_LONGEST = 600


def _trim(text: str) -> str:
    words = " ".join(_NOISE.sub("", text.split("Stack trace")[0]).split())
    return words if len(words) <= _LONGEST else words[: _LONGEST - 3] + "..."


def classify(error: str) -> tuple[str, str]:
    """The status, `unsupported` or `error`, and the message."""
    message = _trim(error)
    declared = re.search(_DECLARED, message) and not re.search(_INTERNAL, message)
    return "unsupported" if declared else "error", message


def is_about_shapes(message: str) -> bool:
    return bool(_SHAPE_ERROR.search(message))


def wants_float32(message: str) -> bool:
    return bool(_FLOAT32_ONLY.search(message))


def with_last_words(how: str, output: str) -> str:
    last = _trim("\n".join(output.split("Stack trace")[0].strip().splitlines()[-3:]))
    return f"{how}: {last}" if last else how
