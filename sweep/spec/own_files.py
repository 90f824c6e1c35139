"""The user's files that a spec names under `block`, `load` and `reference`. They are read here, and never run."""

import ast
from collections.abc import Iterable
from importlib.util import decode_source
from pathlib import Path

from sweep.builds.attachments import attach
from sweep.errors import SweepError, nearest
from sweep.model.subject import Extension, Formula
from sweep.spec.values import Mistake, Place, as_list, shown
from sweep.syntax import imported_by
from sweep.yamlfile import read_bytes

_BESIDE = "It is looked for beside the spec."


def beside(folder: Path, written: object) -> Path:
    return folder / Path(str(written).strip()).expanduser()


def _read_python(file: Path, place: Place) -> tuple[str, ast.Module]:
    try:
        text = decode_source(read_bytes(file))
        return text, ast.parse(text)
    except SweepError as failure:
        raise Mistake(place, f"{failure} {_BESIDE}") from None
    except (SyntaxError, ValueError, RecursionError, MemoryError) as failure:
        raise Mistake(place, f"{file} is not valid Python, saved as UTF-8: {failure}.") from None


def read_function(path: str, folder: Path, place: Place) -> str:
    """The text of the file in `file.py:function`."""
    name, _, function = path.rpartition(":")
    text, tree = _read_python(file := beside(folder, name), place)
    defined = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    defined |= {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    defined |= {node.asname or node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}
    if function not in defined and "*" not in defined:
        raise Mistake(place, f"{file} has no function '{function}'. {nearest(function, defined)}")
    return text


def read_extensions(written: object, folder: Path) -> tuple[Extension, ...]:
    found = []
    for number, name in enumerate(as_list(written)):
        file, place = beside(folder, name), ("load", number)
        if file.suffix == ".py":
            found.append(Extension(file.name, source=_read_python(file, place)[0]))
        elif file.suffix == ".so":
            try:
                found.append(Extension(file.name, library=attach(file)))
            except SweepError as failure:
                raise Mistake(place, f"{failure} {_BESIDE}") from None
        else:
            raise Mistake(place, f"'load' takes Python files (.py) and extension libraries (.so), not {shown(name)}.")
    return tuple(found)


def read_formulas(written: object, lone: str | None, folder: Path) -> dict[str, Formula]:
    """By the operator, as the spec spells it. `lone` is the key of a formula that is written without one."""
    if not isinstance(written, dict) and (lone is None or "${" in lone):
        raise Mistake(("reference",), "say which operator each formula is for: `reference: {swish: file.py:function}`.")
    found = {}
    for op, path in written.items() if isinstance(written, dict) else [(str(lone).strip(), written)]:
        place = ("reference", op)
        if not isinstance(path, str) or ":" not in path:
            raise Mistake(place, f"a formula is named as file.py:function, not {shown(path)}.")
        source = read_function(path.strip(), folder, place)
        if "mxnet" in imported_by(source):
            remedy = "Move the formula to a file of its own, and write it with NumPy."
            raise Mistake(place, f"{path.rpartition(':')[0]} imports MXNet, which a reference must not use. {remedy}")
        found[op] = Formula(Path(path.strip()).name, source)
    return found


def require_used(formulas: Iterable[str], operators: Iterable[str]) -> None:
    """A misspelt name would leave its operator to a weaker oracle without a word."""
    for op in set(formulas) - set(operators):
        raise Mistake(("reference", op), f"the spec has no operator '{op}'. {nearest(op, operators)}")
