"""Writes entries of the known-defects file for defects that were found."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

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
    entries = [entry for defect in defects for one in (defect, *defect.in_graphs) for entry in _entries(one)]
    entries += [_undecided_entry(item) for item in undecided if item.reason]
    texts = [yaml.safe_dump([entry], sort_keys=False, default_flow_style=None, width=120) for entry in entries]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write("\n".join([_HEADER, *(texts or ["[]\n"])]))


def _entries(defect: Defect) -> Iterator[dict[str, Any]]:
    """Tensors share an entry only if their conditions and symptoms are the same, so that it accepts no more."""
    builds = list(dict.fromkeys(target.build for target in defect.targets))
    reason = f"Present in {count(defect.cases, 'case')}." + " It fails in only some of these cases." * (
        not defect.exact
    )
    entries: dict[str, dict[str, Any]] = {}
    for part in defect.parts:
        # The results say nothing of a backend that they lack, such as a GPU.
        when = {"backend": _one_or_list(sorted({target.backend for target in defect.targets}))} | _when(part)
        entry: dict[str, Any] = {"op": defect.op, "spec": _one_or_list(part.specs), "when": when, "tensors": []}
        entry |= {"symptoms": sorted(part.symptoms), "message": _messages(part), "flaky": part.flaky}
        entry |= {"reason": reason, "found_in": _one_or_list(builds)}
        tensors = entries.setdefault(repr(entry), entry)["tensors"]
        if part.tensor and part.tensor not in tensors:
            tensors.append(part.tensor)
    for entry in entries.values():
        yield {key: value for key, value in entry.items() if value}


def _messages(part: DefectPart) -> object:
    """An entry for an error gives its words, so that it accepts no other error."""
    if part.symptoms != [Symptom.ERROR] or part.flaky:
        return None
    return _one_or_list(part.wordings)


def _undecided_entry(item: Undecided) -> dict[str, object]:
    return {
        "op": item.op,
        "spec": item.spec,
        "when": {"backend": _one_or_list(item.backends)},
        "inconclusive": item.reason,
        "reason": f"No oracle could decide {count(item.cases, 'case')}.",
    }


def _when(part: DefectPart) -> dict[str, Any]:
    when: dict[str, Any] = {}
    for feature, values in part.terms.items():
        if feature == part.own and None not in values:
            when["request"] = _one_or_list(sorted(map(str, values)))
        elif feature.is_request:
            when.setdefault("grad_req", {})[feature.key] = _one_or_list(sorted(value or ABSENT for value in values))
        elif feature.column in ("shapes", "calls") and None not in values:
            name = f"`{feature.key or feature.column}`"
            size = f"{name}[{feature.dimension - 1}]" if feature.dimension else f"len({name})" if feature.key else name
            test = f"{size} in {sorted(int(value or 0) for value in values)}"
            when["where"] = f"{when['where']} and {test}" if "where" in when else test
        elif feature.key is None and feature.column != "spec":
            when[feature.column] = _one_or_list(sorted(map(str, values)))
        elif feature.key and None not in values:
            when.setdefault(feature.column, {})[feature.key] = _one_or_list(
                [_typed(v) for v in sorted(values, key=str)]
            )
    return when


def _typed(value: Value) -> object:
    """A number or a boolean as such. Anything else stays as its column spells it."""
    typed = meaning(value)
    return typed if isinstance(typed, int) and spelling(typed) == value else value


def _one_or_list(values: Sequence[object]) -> object:
    return values[0] if len(values) == 1 else values
