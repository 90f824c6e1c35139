"""From the names on a command line to checked specs. Every mistake is reported here, before anything starts."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from sweep.errors import SweepError, nearest
from sweep.shipped import shipped
from sweep.spec import names as canonical
from sweep.spec.catalog import Catalog
from sweep.spec.expand import WHERE_FLAG, Spec
from sweep.spec.expression import Expression, ExpressionError
from sweep.spec.form import bare, read_form
from sweep.spec.model_specs import ModelRequest, is_graph_file, model_specs
from sweep.spec.values import Mistake
from sweep.spec.verify import verified
from sweep.yamlfile import Document, parse_documents, read_documents

_SUFFIXES = (".yaml", ".yml")
_Word = TypeVar("_Word", bound=str)


@dataclass(frozen=True)
class Overrides:
    """The flags that change what specs say."""

    modes: Sequence[str] = ()
    phases: Sequence[str] = ()
    dtypes: Sequence[str] = ()
    where: str | None = None
    strength: int | None = None
    # For a model's graph file.
    inputs: Sequence[str] = ()
    weights: str | None = None
    tags: Sequence[str] = ()


def load_specs(names: Sequence[str], overrides: Overrides, catalog: Catalog) -> list[Spec]:
    """`names` are files, folders, graph files, shipped files' stems, or `all`. `--where` may empty a spec."""
    if overrides.strength is not None and overrides.strength < 1:
        raise SweepError(f"--strength is 1 or more, not {overrides.strength}. With 2, every pair of values is run.")
    modes = _flag("--mode", overrides.modes, canonical.mode)
    phases = _flag("--phase", overrides.phases, canonical.phase)
    if (overrides.inputs or overrides.weights) and not any(map(is_graph_file, names)):
        raise SweepError(
            "--input and --weights go with a model's graph file, NAME-symbol.json. A spec has keys for them."
        )

    def documents_of(file: Path) -> list[Document]:
        if not is_graph_file(str(file)):
            return read_documents(file)
        request = ModelRequest(file, overrides.inputs, overrides.weights, modes, phases)
        return parse_documents(model_specs(request, catalog, file.parent).encode(), file)

    drafts = _tagged(_drafts(names, documents_of), _flag("--tag", overrides.tags, canonical.tag))
    selection = None if overrides.where is None else bare(overrides.where)
    narrowed = _narrowed_by(selection, [spec for _, spec in drafts])
    specs = []
    for document, draft in drafts:
        spec = replace(
            draft,
            # A model's specs were written with them.
            modes=draft.modes if is_graph_file(str(document.path)) else modes or draft.modes,
            phases=phases or draft.phases,
            dtypes=_flag("--dtype", overrides.dtypes, canonical.dtype) or draft.dtypes,
            selection=selection if draft.name in narrowed else None,
            strength=overrides.strength,
        )
        try:
            if spec.space.count():
                specs.append(verified(spec, catalog, document.path.parent))
                # The covering array has a limit of its own.
                specs[-1].indices()
            elif not draft.space.count():
                raise Mistake(("where",), "'where' is false at every point, so nothing would be checked. Loosen it.")
        except Mistake as mistake:
            if mistake.place == WHERE_FLAG:
                raise SweepError(f"--where, on the spec '{spec.name}': {mistake}") from None
            raise document.error(mistake.place, str(mistake)) from None
    if not specs:
        raise SweepError(f"--where `{selection}` is false at every point, so nothing would be checked. Loosen it.")
    return specs


def spec_files(name: str) -> list[Path]:
    path = Path(os.path.expanduser(name))
    stems = {file.stem: file for file in _in_folder(shipped("specs"))}
    if os.path.isdir(path) and name:
        # A run's folder may well be named after its spec.
        if found := _in_folder(path):
            return found
        if name != "all" and name not in stems:
            raise SweepError(f"{path}: the folder has no .yaml or .yml file.")
    elif name and os.path.exists(path):
        return [path]
    if name == "all":
        return list(stems.values())
    if name in stems:
        return [stems[name]]
    nearby = [str(file) for file in _in_folder(path.parent)] if os.path.isdir(path.parent) else []
    raise SweepError(f"'{name}' is no file, folder or shipped spec. {nearest(name, ['all', *stems, *nearby])}")


def _in_folder(folder: Path) -> list[Path]:
    try:
        files = sorted(folder.iterdir())
    except OSError as failure:
        raise SweepError(f"{folder}: cannot be read: {failure.strerror}.") from None
    # Editors and macOS leave hidden files with the same suffix.
    return [file for file in files if file.suffix.lower() in _SUFFIXES and file.name[0] != "." and not file.is_dir()]


def _drafts(names: Sequence[str], documents_of: Callable[[Path], list[Document]]) -> list[tuple[Document, Spec]]:
    if not names:
        raise SweepError("no spec is named. Give a file, a folder, a shipped spec such as `convolution`, or `all`.")
    files = {os.path.realpath(file): file for name in names for file in spec_files(name)}
    drafts: dict[str, tuple[Document, Spec]] = {}
    for file in files.values():
        documents = documents_of(file)
        if not documents:
            raise SweepError(f"{file}:1: the file holds no spec. `sweep new OPERATOR` writes a first one.")
        for document in documents:
            try:
                spec = read_form(document)
            except Mistake as mistake:
                raise document.error(mistake.place, str(mistake)) from None
            if spec.name in drafts:
                other = drafts[spec.name][0]
                place = f"{other.path}:{other.line(['name'])}"
                raise document.error(["name"], f"the name '{spec.name}' is taken by {place}. Give each spec its own.")
            drafts[spec.name] = document, spec
    return list(drafts.values())


def _tagged(drafts: list[tuple[Document, Spec]], tags: Sequence[str]) -> list[tuple[Document, Spec]]:
    """Those that have any of the tags."""
    known = {tag for _, spec in drafts for tag in spec.tags}
    for tag in tags:
        if tag not in known:
            raise SweepError(
                f"--tag: no spec has the tag '{tag}'. {nearest(tag, known) if known else 'They have none.'}"
            )
    return [(document, spec) for document, spec in drafts if not tags or set(tags) & set(spec.tags)]


def _flag(flag: str, typed: Sequence[str], word: Callable[[object], _Word]) -> tuple[_Word, ...]:
    try:
        return tuple(dict.fromkeys(map(word, typed)))
    except SweepError as failure:
        raise SweepError(f"{flag}: {failure}") from None


def _narrowed_by(selection: str | None, specs: Sequence[Spec]) -> set[str]:
    """The specs that have every axis that `--where` uses. The others are run whole."""
    if selection is None:
        return set()
    axes: dict[str, list[object]] = {}
    for axis, values in (item for spec in specs for item in spec.axes.items()):
        axes.setdefault(axis, []).extend(values)
    try:
        expression = Expression(selection, axes)
        expression.check_texts(axes)
    except ExpressionError as failure:
        raise SweepError(f"--where: {failure}") from None
    used = expression.names
    found = {spec.name for spec in specs if used <= set(spec.axes)}
    if not found:
        raise SweepError(f"--where: no spec has all of the axes {', '.join(sorted(used))}. Use those of one spec.")
    return found
