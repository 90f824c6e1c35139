"""Gives a stored spec the user's own files as they are now, so that running its cases again tests a mend.

The cases keep their ids and their inputs, and so pair with those of the run that stored the spec.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from sweep.errors import SweepError
from sweep.model.subject import Extension, Formula
from sweep.spec.expand import Spec
from sweep.spec.own_files import beside, read_extensions, read_formulas, read_function
from sweep.spec.values import Mistake, as_list

_Content = TypeVar("_Content")


def with_current_files(spec: Spec, folder: str | None) -> tuple[Spec, list[str]]:
    """Reads the files under `block`, `load` and `reference` again, from the folder in which the spec lay.

    A file that is gone keeps its stored copy. Also returns a sentence for each file, which says which of the two runs.
    """
    sentences: list[str] = []

    def current(name: str, stored: _Content, read: Callable[[Path], _Content]) -> _Content:
        if folder is None:
            sentences.append(f"{name}: the stored copy runs, since the run does not record where the file lay")
            return stored
        if not os.path.isfile(file := beside(Path(folder), name)):
            sentences.append(f"{file} is not there, so the stored copy runs")
            return stored
        try:
            found = read(Path(folder))
        except Mistake as mistake:
            raise SweepError(f"the spec '{spec.name}': {mistake}") from None
        sentences.append(f"{file} runs as it is now, {'unchanged' if found == stored else 'changed'} since the run")
        return found

    extensions = tuple(
        current(str(name), stored, partial(_read_extension, name))
        for name, stored in zip(as_list(spec.body.get("load", [])), spec.extensions, strict=True)
    )
    formulas = {}
    for op, stored in spec.formulas.items():
        written = spec.body["reference"]
        path = str(written[op] if isinstance(written, dict) else written).strip()
        formulas[op] = current(path.rpartition(":")[0], stored, partial(_read_formula, path))
    blocks = {
        path: current(path.rpartition(":")[0], text, partial(read_function, path, place=("block",)))
        for path, text in (spec.block_files | spec.mended_blocks).items()
    }
    mended = replace(spec, extensions=extensions, formulas=formulas, block_files=blocks, folder=folder)
    return with_ids_of(spec, mended), list(dict.fromkeys(sentences))


def with_ids_of(earlier: Spec, spec: Spec) -> Spec:
    """Returns `spec` with the case ids that `earlier` had, where only the text of a block's file sets them apart."""
    before = {path: earlier.block_files.get(path, text) for path, text in spec.block_files.items()}
    mended = {path: text for path, text in spec.block_files.items() if text != before[path]}
    return replace(spec, block_files=before, mended_blocks=mended)


def _read_extension(name: object, folder: Path) -> Extension:
    return read_extensions([name], folder)[0]


def _read_formula(path: str, folder: Path) -> Formula:
    return read_formulas({"any": path}, None, folder)["any"]
