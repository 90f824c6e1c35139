"""The canonical word for a backend, mode, phase, dtype or request, however it was typed."""

from __future__ import annotations

from collections.abc import Sequence

from sweep import words
from sweep.errors import SweepError, nearest


def choose(kind: str, text: object, valid: Sequence[str], **synonyms: str) -> str:
    word = str(text).strip().lower().replace("-", "_")
    word = synonyms.get(word, word)
    if word not in valid:
        raise SweepError(f"unknown {kind} '{text!s:.60}'. {nearest(str(text)[:60], valid)}")
    return word


def backend(text: object) -> str:
    return choose("backend", text, words.BACKENDS, onednn="mkldnn", dnnl="mkldnn", mkl_dnn="mkldnn")


def mode(text: object) -> str:
    return choose("mode", text, words.MODES)


def phase(text: object) -> str:
    return choose("phase", text, words.PHASES)


def dtype(text: object) -> str:
    return choose("dtype", text, words.DTYPES)


def request(text: object) -> str:
    """YAML's bare null, which arrives as None, is the request `null`."""
    return choose("request", text, words.REQUESTS, none="null")
