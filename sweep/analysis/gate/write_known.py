"""Writes entries of the known-defects file for defects that were found."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml

from sweep.analysis.gate.known import ABSENT
from sweep.analysis.gate.undecided import Undecided
from sweep.defects.condition import Value
from sweep.defects.find import Defect, DefectPart
from sweep.errors import SweepError
from sweep.model.words import Symptom
from sweep.spec.values import meaning, spelling
from sweep.text import count

_HEADER = "# Written by `sweep gate --write-known`. Give each entry its real reason, and remove it once it is fixed.\n"


def refuse_to_overwrite(path: Path) -> None:
    if path.exists():
        raise SweepError(f"{path}: exists already, and its reasons would be lost. Name a new file; --known takes both.")


def write_entries(path: Path, defects: Sequence[Defect], undecided: Sequence[Undecided] = ()) -> None:
    """Writes a new known-defects file that accepts these defects and these inconclusive cases."""
    entries = [entry for defect in defects for one in (defect, *defect.in_graphs) for entry in _entries(one)]
    entries += [_undecided_entry(item) for item in undecided if item.reason]
    texts = [yaml.safe_dump([entry], sort_keys=False, default_flow_style=None, width=120) for entry in entries]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write("\n".join([_HEADER, *(texts or ["[]\n"])]))


def _entries(defect: Defect) -> Iterator[dict[str, object]]:
    """Yields an entry for each part of a defect, which is one tensor with the condition under which it is wrong.

    Parts share an entry only if they differ in nothing but the tensor, so that the entry accepts nothing more.
    """
    builds = list(dict.fromkeys(target.build for target in defect.targets))
    reason = f"Present in {count(defect.cases, 'case')}."
    if not defect.exact:
        reason += " It fails in only some of these cases."
    # Each entry is kept with the tensors that share it, under its own text.
    entries: dict[str, tuple[dict[str, object], list[str]]] = {}
    for part in defect.parts:
        # The results say nothing of a backend that they lack, such as a GPU.
        when = {"backend": _one_or_list(sorted({target.backend for target in defect.targets}))} | _when(part)
        # An entry for an error gives its words, so that it accepts no other error.
        message = _one_or_list(part.wordings) if part.symptoms == [Symptom.ERROR] and not part.flaky else None
        entry: dict[str, object] = {"op": defect.op, "spec": _one_or_list(part.specs), "when": when, "tensors": None}
        entry |= {"symptoms": sorted(part.symptoms), "message": message, "flaky": part.flaky}
        entry |= {"reason": reason, "found_in": _one_or_list(builds)}
        _, tensors = entries.setdefault(repr(entry), (entry, []))
        if part.tensor and part.tensor not in tensors:
            tensors.append(part.tensor)
    for entry, tensors in entries.values():
        yield {key: value for key, value in (entry | {"tensors": tensors}).items() if value}


def _undecided_entry(item: Undecided) -> dict[str, object]:
    return {
        "op": item.op,
        "spec": item.spec,
        "when": {"backend": _one_or_list(item.backends)},
        "inconclusive": item.reason,
        "reason": f"No oracle could decide {count(item.cases, 'case')}.",
    }


def _when(part: DefectPart) -> dict[str, object]:
    """Translates a part's terms into an entry's `when`. A term that the file has no way to say is left out."""
    when: dict[str, object] = {}
    by_name: dict[str, dict[str | None, object]] = {}

    def add_under(column: str, name: str | None, values: Sequence[object]) -> None:
        when[column] = by_name[column] = by_name.get(column, {}) | {name: _one_or_list(values)}

    for feature, values in part.terms.items():
        # A value of None stands for cases that lack the feature. The file can say that only of a request, as `absent`.
        if feature == part.own and None not in values:
            when["request"] = _one_or_list(sorted(map(str, values)))
        elif feature.is_request:
            add_under("grad_req", feature.key, sorted(value or ABSENT for value in values))
        elif feature.column in ("shapes", "calls") and None not in values:
            size = f"`{feature.key or feature.column}`"
            if feature.dimension:
                size = f"{size}[{feature.dimension - 1}]"
            elif feature.key:  # The feature is an input's number of dimensions.
                size = f"len({size})"
            test = f"{size} in {sorted(int(value or 0) for value in values)}"
            when["where"] = f"{when['where']} and {test}" if "where" in when else test
        elif feature.key is None and feature.column != "spec":
            when[feature.column] = _one_or_list(sorted(map(str, values)))
        elif feature.key and None not in values:
            add_under(feature.column, feature.key, [_typed(value) for value in sorted(values, key=str)])
    return when


def _typed(value: Value) -> object:
    """Turns the text of an integer or a boolean into that value, and leaves any other text as it is."""
    typed = meaning(value)
    return typed if isinstance(typed, int) and spelling(typed) == value else value


def _one_or_list(values: Sequence[object]) -> object:
    return values[0] if len(values) == 1 else values
