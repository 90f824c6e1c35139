"""A gate's verdict for people: in a terminal, and as Markdown."""

import re
from collections import Counter
from collections.abc import Sequence

from sweep.analysis.gate.decide import EntryUsage, GateResult
from sweep.defects.describe import brief, describe_all, details
from sweep.defects.find import Defect
from sweep.errors import Exit
from sweep.model.case import Target
from sweep.model.words import Status
from sweep.text import count, one_line

# GitHub drops a job's summary that is larger than 1 MiB.
_MOST_IN_A_LIST = 200


def headline(gate: GateResult) -> str:
    cases = count(sum(statuses.total() for statuses in gate.tally.values()), "case")
    faults = [f"{count(len(gate.new), 'defect')} not accepted"] * bool(gate.new)
    faults += [f"{count(sum(change.cases for change in gate.lost), 'case')} no longer judged"] * bool(gate.lost)
    faults += [f"{count(len(gate.loosened), 'tolerance')} loosened"] * bool(gate.loosened)
    if gate.exit_code == Exit.INCOMPLETE:
        if gate.undecided:
            faults.append(f"{count(sum(item.cases for item in gate.undecided), 'case')} inconclusive")
        return "; ".join(["Gate incomplete: results are missing", *faults])
    if faults:
        return f"Gate failed: {' and '.join(faults)}, in {cases}"
    return f"Gate passed: no new defect in {cases}"


def to_text(gate: GateResult) -> str:
    def listed(title: str, items: Sequence[str]) -> list[str]:
        return ["\n  ".join([f"{title}:", *map(one_line, items)])] if items else []

    used, unmatched = sum(1 for usage in gate.known if usage.accepted), sum(usage.unmatched for usage in gate.known)
    entries = f"Known defects: {len(gate.known):,} listed, {used:,} still there, {unmatched:,} met no judged case."
    blocks = [
        *[describe_all(gate.new, "new defect")] * bool(gate.new),
        *listed("Worse than in the baseline", gate.worse),
        *listed("Tolerances looser than in the baseline", list(gate.loosened.values())),
        *listed("Passed in the baseline, and no longer judged", list(map(str, gate.lost))),
        *listed("Accepted, as the baseline has them too", list(map(brief, gate.inherited))),
        *listed("Fixed since the baseline", list(map(brief, gate.fixed))),
        *listed(
            "Known defects that are fixed: remove these entries", [_entry(usage) for usage in gate.known if usage.fixed]
        ),
        *[entries] * bool(gate.known),
        *listed("Not checked", gate.not_checked),
        *listed("Incomplete", gate.gaps),
        *listed("Judged", gate.judged),
        headline(gate) + ".",
    ]
    return "\n\n".join(blocks)


def to_explanation(gate: GateResult, kind: str) -> str:
    """`kind` is what the defects that nothing accepts are called."""
    accepted = {"baseline defect": gate.inherited, "known defect": gate.accepted}
    return "\n\n".join(
        [describe_all(gate.new, kind), *(describe_all(some, name) for name, some in accepted.items() if some)]
    )


def to_markdown(gate: GateResult) -> str:
    """Every word that is not ours stands in a code span, where neither Markdown nor HTML is read."""

    def section(title: str, items: Sequence[str]) -> list[str]:
        more = [f"and {len(items) - _MOST_IN_A_LIST:,} more"] * (len(items) > _MOST_IN_A_LIST)
        return [f"## {title}", "\n".join(f"- {item}" for item in [*items[:_MOST_IN_A_LIST], *more])] if items else []

    accepted = [f"{_known(usage)}: {count(usage.accepted, 'case')}" for usage in gate.known if usage.accepted]
    blocks = [
        f"# {headline(gate)}",
        *section("Judged", list(map(_code, gate.judged))),
        *section("Incomplete", list(map(_code, gate.gaps))),
        *section("New defects", list(map(_in_full, gate.new))),
        *section("Worse than in the baseline", list(map(_code, gate.worse))),
        *section("Tolerances looser than in the baseline", list(map(_code, gate.loosened.values()))),
        *section("Passed in the baseline, and no longer judged", [_code(str(change)) for change in gate.lost]),
        *section("Not checked", list(map(_code, gate.not_checked))),
        *section("Fixed since the baseline", [_code(brief(defect)) for defect in gate.fixed]),
        *section("Known defects that are fixed", [_known(usage) for usage in gate.known if usage.fixed]),
        *(["## Cases", _table(gate)] if gate.tally else []),
        *section("Accepted, as the baseline has them too", [_code(brief(defect)) for defect in gate.inherited]),
        *section("Accepted as known defects", accepted),
        *section("Known defects that met no judged case", [_known(usage) for usage in gate.known if usage.unmatched]),
        *section("Notes", list(map(_code, gate.notes))),
    ]
    return "\n\n".join(blocks) + "\n"


def _entry(usage: EntryUsage) -> str:
    return f"{usage.entry.title} ({usage.entry.place})"


def _known(usage: EntryUsage) -> str:
    link = usage.entry.link or ""
    return _code(_entry(usage)) + (f" <{link}>" if re.fullmatch(r"[\w:/.#?=&%+~-]+", link) else "")


def _in_full(defect: Defect) -> str:
    lines = [f"  - {label or 'note'}: {_code(text)}" for label, text in details(defect)]
    return "\n".join([f"**{_code(f'{defect.op}: {defect.effect}')}**", *lines])


def _table(gate: GateResult) -> str:
    totals: dict[Target, Counter[str]] = {}
    for (_, target), statuses in gate.tally.items():
        totals.setdefault(target, Counter()).update(statuses)
    shown = [status for status in Status if status == "pass" or any(row[status] for row in totals.values())]
    rows = [["target", *shown], ["---", *["---:"] * len(shown)]]
    for target, statuses in totals.items():
        # In a table, a bar ends the cell even inside a code span, and a backslash could undo its escape.
        rows.append([_code(str(target).replace("|", "\N{BROKEN BAR}")), *(f"{statuses[name]:,}" for name in shown)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * (len(fence) > 1)
    return f"{fence}{padding}{one_line(text)}{padding}{fence}"
