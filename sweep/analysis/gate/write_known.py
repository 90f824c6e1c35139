"""Writes entries of the known-defects file for defects that were found."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml
from yaml.reader import Reader

from sweep.analysis.gate.result import GateResult
from sweep.analysis.gate.undecided import Unjudged
from sweep.analysis.known.entries import ABSENT, ANY_GRADIENT
from sweep.defects.condition import Feature, Value
from sweep.defects.defect import Defect, DefectPart
from sweep.errors import SweepError
from sweep.model.words import Reason, Status, Symptom
from sweep.spec.values import meaning, spelling
from sweep.text import count
from sweep.yamlfile import parse_documents

_HEADER = "# Written by `sweep gate --write-known`. Give each entry its real reason, and remove it once it is fixed.\n"


def refuse_to_overwrite(path: Path) -> None:
    if path.exists():
        raise SweepError(f"{path}: exists already, and its reasons would be lost. Name a new file, or add --append.")


def write_entries(path: Path, gate: GateResult) -> None:
    """Adds to a known-defects file, which may be new, the entries that accept what the gate did not."""
    sightings = (one for defect in gate.new for one in defect.sightings)
    entries = [entry for one in sightings for entry in _entries(one, on_purpose=gate.has_own_baseline)]
    entries += [_unjudged_entry(item) for item in (*gate.undecided, *gate.dropped) if item.reason]
    # Several specs of one operator may give the same entry.
    texts = [*dict.fromkeys(yaml.safe_dump([e], sort_keys=False, default_flow_style=None, width=120) for e in entries)]
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        with path.open("x", encoding="utf-8") as file:
            file.write("\n".join([_HEADER, *(texts or ["[]\n"])]))
    elif texts:
        _append(path, "\n".join(["\n---", *texts]))


def _append(path: Path, document: str) -> None:
    """Adds a further YAML document to a file, which leaves the user's own layout and comments as they are."""
    old = path.read_bytes()
    # The document is ASCII, and PyYAML's reader knows which encoding the file has.
    added = document.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode(Reader(old).encoding or "utf-8")
    parse_documents(old + added, path)
    with path.open("ab") as file:
        file.write(added)


def _entries(defect: Defect, on_purpose: bool) -> Iterator[dict[str, object]]:
    """Yields an entry for each part of a defect, which is one tensor with the condition under which it is wrong.

    Parts share an entry only if they differ in nothing but the tensor, so that the entry accepts nothing more. An entry
    for a change that was made `on_purpose` names no build in which it was found.
    """
    builds = [] if on_purpose else list(dict.fromkeys(target.build for target in defect.targets))
    reason = f"Present in {count(defect.cases, 'case')}."
    if not defect.exact:
        reason += " It fails in only some of these cases."
    # Each entry is kept with the tensors that share it, under its own text.
    entries: dict[str, tuple[dict[str, object], list[str]]] = {}
    for part in defect.parts:
        terms, tensor = defect.fixed | part.terms, part.tensor
        if defect.is_generated:
            # The next exploration will have other names for its specs, and for the inputs of its graphs.
            named = ("spec", "axes", "shapes", "grad_req") if "," in defect.op else ("spec", "axes")
            terms = {f: values for f, values in terms.items() if f.column not in named or f == part.own}
            tensor = ANY_GRADIENT if part.own and "," in defect.op else tensor
        # Only a condition that nothing else can express is tied to its specs.
        specs = part.specs if any(feature.column in ("spec", "axes") for feature in terms) else []
        # The results say nothing of a backend that they lack, such as a GPU.
        when = {"backend": _one_or_list(sorted({target.backend for target in defect.targets}))}
        when |= _when(part._replace(terms=terms))
        # An entry for an error gives its words, so that it accepts no other error.
        message = _one_or_list(part.wordings) if part.symptoms == [Symptom.ERROR] and not part.flaky else None
        entry: dict[str, object] = {"id": defect.id, "op": defect.op, "spec": _one_or_list(specs), "when": when}
        entry |= {"tensors": None, "symptoms": sorted(part.symptoms), "message": message, "flaky": part.flaky}
        entry |= {"reason": defect.label.reason if defect.label else reason, "found_in": _one_or_list(builds)}
        _, tensors = entries.setdefault(repr(entry), (entry, []))
        if tensor and tensor not in tensors:
            tensors.append(tensor)
    for entry, tensors in entries.values():
        yield {key: value for key, value in (entry | {"tensors": tensors}).items() if value}


def _unjudged_entry(item: Unjudged) -> dict[str, object]:
    status = Reason(item.reason or "").status
    reason = (
        "The build does not support this any more." if status == Status.UNSUPPORTED else "No oracle can decide this."
    )
    return {"op": item.op, "when": {"backend": _one_or_list(item.backends)}, str(status): item.reason, "reason": reason}


def _when(part: DefectPart) -> dict[str, object]:
    """Translates a part's terms into an entry's `when`. A term that the file has no way to say is left out."""
    when: dict[str, object] = {}
    by_name: dict[str, dict[str | None, object]] = {}
    tests: list[str] = []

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
            tests.append(f"{size} in {sorted(int(value or 0) for value in values)}")
        elif feature.column == "usage":
            tests += _usage_tests(feature, values)
        elif feature.key is None and feature.column not in ("spec", "op", "calls"):
            when[feature.column] = _one_or_list(sorted(map(str, values)))
        elif feature.key and None not in values:
            add_under(feature.column, feature.key, [_typed(value) for value in sorted(values, key=str)])
    return when | {"where": " and ".join(dict.fromkeys(tests))} if tests else when


def _usage_tests(feature: Feature, values: frozenset[Value]) -> Iterator[str]:
    """Yields the expression for a term on the column `usage`, if the names in `where` can say it."""
    kind, _, name = (feature.key or "").partition(":")
    if kind in ("order", "backwards"):
        yield f"{kind} in {sorted(int(value or 1) for value in values)}"
    elif kind == "out" and (None not in values or len(values) == 1):
        yield "len(out) == 0" if None in values else "len(out) > 0"
    elif None not in values:
        listing = "dtypes" if kind == "dtype" else "grad_storages" if name.startswith("grad:") else "storages"
        tests = [f"{value!r} in {listing}" for value in sorted(map(str, values))]
        yield f"({' or '.join(tests)})" if tests[1:] else tests[0]


def _typed(value: Value) -> object:
    """Turns the text of an integer or a boolean into that value, and leaves any other text as it is."""
    typed = meaning(value)
    return typed if isinstance(typed, int) and spelling(typed) == value else value


def _one_or_list(values: Sequence[object]) -> object:
    return values[0] if len(values) == 1 else values
