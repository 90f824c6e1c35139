"""What a run says about each model, for its owner: where it is right, and whether an upgrade is safe."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from sweep.analysis.gate.decide import decide
from sweep.analysis.gate.known import read_known
from sweep.analysis.gate.matching import resembles
from sweep.model.subject import BLOCK_WEIGHTS
from sweep.model.words import DEFECT_STATUSES, JUDGED_STATUSES, Status
from sweep.oracles.sketch import relative_distance
from sweep.shipped import SHIPPED
from sweep.spec.expand import Spec
from sweep.store.reader import IS_UNAVAILABLE, Results, literals
from sweep.text import count

_MOST_NAMED = 6


class _Row(NamedTuple):
    case_id: str
    spec: str
    build: str
    backend: str
    pool: str
    mode: str
    phase: str
    dtype: str
    # That of the weights.
    request: str | None
    status: str
    symptom: str | None
    tensor: str | None
    point: int
    draw: int
    subgraph: list[str] | None
    sketches: list[list[float]] | None


def about_models(results: Results) -> list[list[str]]:
    """For each model, a title and its lines. Its layers are the specs whose names begin with its own and a slash."""
    manifest, blocks = results.runs[0].manifest, []
    for whole in (Spec.from_json(spec.resolved) for spec in manifest.specs if spec.resolved.get("model")):
        model = whole.name
        specs = [spec.name for spec in manifest.specs if spec.name == model or spec.name.startswith(f"{model}/")]
        query = f"""
            SELECT {", ".join(_Row._fields)} FROM (SELECT *, grad_req['{BLOCK_WEIGHTS}'] AS request FROM {results.view})
            WHERE spec IN ({literals(specs)}) AND NOT {IS_UNAVAILABLE} ORDER BY phase, mode, spec
        """
        rows = [_Row(*row) for row in results.db.sql(query).fetchall()]
        lines = [
            line for target in results.targets for line in _on_target(model, [r for r in rows if r[2:5] == target])
        ]
        blocks.append([f"The model {model}:", *lines, *_known(results, whole, specs, rows)])
        blocks += [_upgrade(model, old.name, new.name, rows) for old, new in pairwise(manifest.builds)]
    return blocks


def _outcome(row: _Row) -> str:
    if row.status in DEFECT_STATUSES:
        return "WRONG" + (f" from the node {row.subgraph[-1]} on" if row.subgraph else "")
    return "right" if row.status == Status.PASS else "not checked"


def _on_target(model: str, rows: Sequence[_Row]) -> Iterator[str]:
    ways: dict[tuple[str, str], list[_Row]] = defaultdict(list)
    for row in (row for row in rows if row.spec == model):
        ways[row.phase, row.mode].append(row)
    modes: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (phase, mode), some in ways.items():
        # One case that is not right spoils its mode.
        modes[phase, min(map(_outcome, some))].append(mode)
    target = " ".join(rows[0][2:5]) if rows else ""
    yield from (f"{target}, {phase}: {outcome} in {', '.join(some)}" for (phase, outcome), some in modes.items())
    layers = {row.spec for row in rows} - {model}
    wrong = {row.spec for row in rows if row.status in DEFECT_STATUSES} & layers
    undecided = {row.spec for row in rows if row.status not in JUDGED_STATUSES} & layers - wrong
    if layers:
        others = [f"{what}: {_named(some)}" for what, some in (("WRONG", wrong), ("not checked", undecided)) if some]
        right = f"{len(layers - wrong - undecided):,} of {count(len(layers), 'distinct operator call')} right"
        yield "; ".join([f"{target}, layer by layer: {right}", *others])


def _named(names: set[str]) -> str:
    return ", ".join(sorted(names)[:_MOST_NAMED]) + f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)


def _known(results: Results, model: Spec, specs: list[str], rows: Sequence[_Row]) -> list[str]:
    failing = [row for row in rows if row.status in DEFECT_STATUSES]
    entries = [entry.model_copy(update={"specs": specs}) for entry in read_known(Path(SHIPPED))] if failing else []
    met = [usage.entry for usage in decide(results, None, entries).known if usage.accepted] if entries else []
    # An entry for an operator or a small graph never accepts a whole model.
    parts = [(model.point(row.point).subject, row.subgraph, row._asdict()) for row in failing if row.subgraph]
    like = [entry for entry in entries if entry not in met and any(resembles(entry, *part) for part in parts)]
    return [
        *(f"it meets a known defect: {entry.reason}" for entry in met),
        *(f"the part that fails is like a known defect: {entry.reason}" for entry in like),
    ]


def _upgrade(model: str, old: str, new: str, rows: Sequence[_Row]) -> list[str]:
    before = {(row.case_id, row.backend, row.pool): row for row in rows if row.build == old}
    after = {(row.case_id, row.backend, row.pool): row for row in rows if row.build == new}
    changes: dict[str, set[str]] = defaultdict(set)
    moved: dict[str, float] = {}
    for key, row in (before | after).items():
        was, now = (side[key].status if key in side else None for side in (before, after))
        what = f"{row.spec} on {row.backend}" + f" in {row.mode} {row.phase}" * (row.spec == model)
        if now in DEFECT_STATUSES:
            changes["still wrong" if was in DEFECT_STATUSES else "newly wrong"].add(what)
        elif was in DEFECT_STATUSES and now == Status.PASS:
            changes["fixed"].add(what)
        elif was in JUDGED_STATUSES and now != Status.PASS:
            changes["no longer checked"].add(what)
        if key in after and key in before and row.draw == before[key].draw and row.sketches and before[key].sketches:
            moved[what] = max(moved.get(what, 0.0), *map(relative_distance, before[key].sketches or (), row.sketches))
    compared = any(row.spec == model and row.status in JUDGED_STATUSES for row in after.values())
    unknown = "is not known to be safe" if changes["no longer checked"] or not compared else "breaks nothing in it"
    lines = [f"The upgrade of {model} from {old} to {new} {'is NOT safe' if changes['newly wrong'] else unknown}:"]
    for title in ("newly wrong", "fixed", "still wrong", "no longer checked"):
        lines += [f"{title}: {_named(changes[title]) or 'nothing'}"] * bool(
            changes[title] or title in ("newly wrong", "fixed")
        )
    if moved:
        worst = max(moved, key=moved.__getitem__)
        lines.append(f"the outputs moved by up to about {moved[worst]:.1g} of their size ({worst})")
    return lines
