"""Finds the backend, mode, phase, dtype or request that a word stands for, however it was typed."""

import re
from collections.abc import Callable, Iterable
from typing import TypeVar

from sweep.errors import SweepError, nearest
from sweep.framework.modes import MODES
from sweep.model.words import Backend, DType, GradReq, Phase, Storage

_Word = TypeVar("_Word", bound=str)


def choose(kind: str, text: object, valid: Iterable[_Word], **synonyms: str) -> _Word:
    """Returns the valid word that `text` means, ignoring case and dashes. `kind` names such words in the error."""
    word, choices = str(text).strip().lower().replace("-", "_"), {str(choice): choice for choice in valid}
    if (word := synonyms.get(word, word)) not in choices:
        raise SweepError(f"unknown {kind} '{text!s:.60}'. {nearest(str(text)[:60], choices)}")
    return choices[word]


def from_flag(flag: str, typed: Iterable[str], read: Callable[[object], _Word]) -> tuple[_Word, ...]:
    """Reads the words that were given to a flag, drops repeats, and names the flag in any error."""
    try:
        return tuple(dict.fromkeys(map(read, typed)))
    except SweepError as failure:
        raise SweepError(f"{flag}: {failure}") from None


def backend(text: object) -> str:
    return choose("backend", text, Backend, onednn="mkldnn", dnnl="mkldnn", mkl_dnn="mkldnn").value


def mode(text: object) -> str:
    return choose("mode", text, MODES)


def phase(text: object) -> Phase:
    return choose("phase", text, Phase)


def dtype(text: object) -> DType:
    return choose("dtype", text, DType)


def storage(text: object) -> Storage:
    return choose("storage", text, Storage, dense="default")


def tag(text: object) -> str:
    if isinstance(text, list | dict | None) or not re.fullmatch(r"[\w.-]+", word := str(text).strip().lower()):
        raise SweepError(f"a tag is one word, not '{text!s:.60}'. For several, write a list: [nightly, sparse].")
    return word


def request(text: object) -> GradReq:
    """Reads a request. YAML's bare null, which arrives as None, is the request `null`."""
    return choose("request", text, GradReq, none="null")
