"""Gives a stored spec the user's own files as they are now, so that running its cases again tests a fix to them.

The cases keep their ids and their inputs, and so pair with those of the run that stored the spec.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from sweep.errors import SweepError
from sweep.model.subject import Extension
from sweep.spec.own_files import beside, read_extensions, read_formula, read_function
from sweep.spec.source import PointSource
from sweep.spec.values import Mistake, as_list

_Content = TypeVar("_Content")


def with_current_files(source: PointSource) -> tuple[PointSource, list[str]]:
    """Reads the files under `block`, `load` and `reference` again, from the folder in which the spec lay.

    A file that is gone keeps its stored copy. Also returns a sentence for each file, which says which copy runs.
    """
    body, files, folder = source.spec.body, source.files, source.folder
    sentences: list[str] = []

    def current(name: str, stored: _Content, read: Callable[[Path], _Content]) -> _Content:
        """Returns what `read` makes of the file now, or `stored` if the file cannot be found, and notes which."""
        if folder is None:
            sentences.append(f"{name}: the stored copy runs, since the run does not record where the file lay")
            return stored
        if not os.path.isfile(file := beside(Path(folder), name)):
            sentences.append(f"{file} is not there, so the stored copy runs")
            return stored
        try:
            found = read(Path(folder))
        except Mistake as mistake:
            raise SweepError(f"the spec '{source.name}': {mistake}") from None
        sentences.append(f"{file} runs as it is now, {'unchanged' if found == stored else 'changed'} since the run")
        return found

    extensions = tuple(
        current(str(name), stored, partial(_read_extension, name))
        for name, stored in zip(as_list(body.get("load", [])), files.extensions, strict=True)
    )
    formulas = {}
    for op, stored in files.formulas.items():
        written = body["reference"]
        path = str(written[op] if isinstance(written, dict) else written).strip()
        formulas[op] = current(path.rpartition(":")[0], stored, partial(read_formula, path, place=("reference",)))
    blocks = {
        path: current(path.rpartition(":")[0], text, partial(read_function, path, place=("block",)))
        for path, text in (files.blocks | files.mended_blocks).items()
    }
    mended = replace(source, files=replace(files, extensions=extensions, formulas=formulas, blocks=blocks))
    return with_ids_of(source, mended), list(dict.fromkeys(sentences))


def with_ids_of(earlier: PointSource, source: PointSource) -> PointSource:
    """Gives `source` the case ids that `earlier` had, where only the text of a block's file sets the two apart.

    Ids are hashed from `files.blocks`, so the old text goes there. The new text, which runs, goes in `mended_blocks`.
    """
    before = {path: earlier.files.blocks.get(path, text) for path, text in source.files.blocks.items()}
    mended = {path: text for path, text in source.files.blocks.items() if text != before[path]}
    return replace(source, files=replace(source.files, blocks=before, mended_blocks=mended))


def _read_extension(name: object, folder: Path) -> Extension:
    return read_extensions([name], folder)[0]
