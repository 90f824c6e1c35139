"""Writes the gate's decision for people to read, as text for a terminal and as Markdown."""

import re
from collections.abc import Iterable

from sweep.analysis.gate.result import EntryUsage, GateResult
from sweep.defects.defect import Defect
from sweep.defects.describe import brief, describe_all, details, on_one_screen
from sweep.errors import Exit
from sweep.model.words import Status
from sweep.text import count, one_line

# GitHub drops a job's summary that is larger than 1 MiB.
_MOST_IN_A_LIST = 200
# At the end of a run, a list has at most so many lines.
_MOST_ON_SCREEN = 8


def headline(gate: GateResult) -> str:
    """Says in one line whether the gate passed, failed or lacks results, with the counts that decide it."""
    cases = count(sum(statuses.total() for statuses in gate.tally.values()), "case")
    numbers = [
        (len(gate.new), "defect", "not accepted"),
        (sum(change.cases for change in gate.lost), "case", "no longer judged"),
        (len(gate.lost_backends), "backend", "lost"),
        (len(gate.loosened), "tolerance", "loosened"),
    ]
    faults = [f"{count(number, noun)} {what}" for number, noun, what in numbers if number]
    if gate.exit_code == Exit.INCOMPLETE:
        if gate.undecided:
            faults.append(f"{count(sum(item.cases for item in gate.undecided), 'case')} inconclusive")
        return "; ".join(["Gate incomplete: results are missing", *faults])
    if faults:
        return f"Gate failed: {' and '.join(faults)}, in {cases}"
    return f"Gate passed: no new defect in {cases}"


def to_text(gate: GateResult) -> str:
    """Returns what `sweep gate` prints."""
    used, unmatched = sum(1 for usage in gate.known if usage.accepted), sum(usage.unmatched for usage in gate.known)
    entries = f"Known defects: {len(gate.known):,} listed, {used:,} still there, {unmatched:,} met no judged case."
    blocks = [
        describe_all(gate.new, "new defect") if gate.new else "",
        *_regressions(gate),
        _section("Accepted, as the baseline has them too", map(brief, gate.inherited), _MOST_ON_SCREEN),
        _section("Fixed since the baseline", map(brief, gate.fixed)),
        _entries_to_remove(gate),
        _section(
            "Shipped known defects that are fixed",
            (u.entry.title for u in gate.known if u.fixed and u.entry.is_shipped),
        ),
        entries if gate.known else "",
        _section("Not checked", gate.not_checked),
        _section("Incomplete", gate.gaps),
        _section("Judged", gate.judged),
        headline(gate) + ".",
    ]
    return "\n\n".join(filter(None, blocks))


def to_screen(gate: GateResult, explain: str, defects: str | None = None) -> str:
    """Returns what a gated run prints before its verdict. `explain` is the command that describes every defect.

    An exploration passes its own text of the new `defects`.
    """
    numbers = {
        "the baseline has too": len(gate.inherited),
        "--known lists": len({u.entry.label.id for u in gate.known if u.accepted}),
    }
    accepted = " and ".join(f"{count(number, 'defect')} that {why}" for why, number in numbers.items() if number)
    blocks = [
        defects or (on_one_screen(gate.new, "new defect", explain) if gate.new else ""),
        *_regressions(gate, _MOST_ON_SCREEN),
        one_line(f"Accepted: {accepted}. To see them: {explain}") if accepted else "",
        _entries_to_remove(gate, _MOST_ON_SCREEN),
        _section("Not checked", gate.not_checked, _MOST_ON_SCREEN),
        _section("Incomplete", gate.gaps, _MOST_ON_SCREEN),
    ]
    return "".join(f"{block}\n\n" for block in blocks if block).removesuffix("\n")


def _regressions(gate: GateResult, most: int | None = None) -> list[str]:
    """Returns a section for each way other than a new defect in which the results are worse than the baseline."""
    return [
        _section("Worse than in the baseline", gate.worse, most),
        _section("Tolerances looser than in the baseline", gate.loosened.values(), most),
        _section("Backends that only the baseline has", gate.lost_backends, most),
        _section("Passed in the baseline, and no longer judged", map(str, gate.lost), most),
    ]


def _entries_to_remove(gate: GateResult, most: int | None = None) -> str:
    fixed = (_entry(usage) for usage in gate.known if usage.fixed and not usage.entry.is_shipped)
    return _section("Known defects that are fixed: remove these entries", fixed, most)


def _section(title: str, items: Iterable[str], most: int | None = None) -> str:
    """Returns a title with a line for each item, or an empty text if there are none. Past `most`, they are counted."""
    lines = list(map(one_line, items))
    if most and len(lines) > most:
        lines[most - 1 :] = [f"And {len(lines) - most + 1:,} more, which `sweep gate --markdown FILE` lists."]
    return "\n  ".join([f"{title}:", *lines]) if lines else ""


def to_markdown(gate: GateResult) -> str:
    """Returns the summary in Markdown. Text from the results stands in code spans, where no markup is read."""

    def section(title: str, items: Iterable[str]) -> str:
        lines = [f"- {item}" for item in items]
        if len(lines) > _MOST_IN_A_LIST:
            lines[_MOST_IN_A_LIST:] = [f"- and {len(lines) - _MOST_IN_A_LIST:,} more"]
        return "\n".join([f"## {title}", "", *lines]) if lines else ""

    accepted = [f"{_linked_entry(usage)}: {count(usage.accepted, 'case')}" for usage in gate.known if usage.accepted]
    blocks = [
        f"# {headline(gate)}",
        section("Judged", map(_code, gate.judged)),
        section("Incomplete", map(_code, gate.gaps)),
        section("New defects", map(_in_full, gate.new)),
        section("Worse than in the baseline", map(_code, gate.worse)),
        section("Tolerances looser than in the baseline", map(_code, gate.loosened.values())),
        section("Backends that only the baseline has", map(_code, gate.lost_backends)),
        section("Passed in the baseline, and no longer judged", [_code(str(change)) for change in gate.lost]),
        section("Not checked", map(_code, gate.not_checked)),
        section("Fixed since the baseline", [_code(brief(defect)) for defect in gate.fixed]),
        section("Known defects that are fixed", [_linked_entry(usage) for usage in gate.known if usage.fixed]),
        f"## Cases\n\n{_status_table(gate)}" if gate.tally else "",
        section("Accepted, as the baseline has them too", [_code(brief(defect)) for defect in gate.inherited]),
        section("Accepted as known defects", accepted),
        section("Known defects that met no judged case", [_linked_entry(u) for u in gate.known if u.unmatched]),
        section("Notes", map(_code, gate.notes)),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _entry(usage: EntryUsage) -> str:
    return f"{usage.entry.title} ({'shipped' if usage.entry.is_shipped else usage.entry.place})"


def _linked_entry(usage: EntryUsage) -> str:
    """Names an entry in Markdown, with its link if that has no character which could end the link."""
    link = usage.entry.link or ""
    return _code(_entry(usage)) + (f" <{link}>" if re.fullmatch(r"[\w:/.#?=&%+~-]+", link) else "")


def _in_full(defect: Defect) -> str:
    """Describes a defect in Markdown, with its details as a nested list."""
    lines = [f"  - {label or 'note'}: {_code(text)}" for label, text in details(defect)]
    return "\n".join([f"**{_code(f'{defect.op}: {defect.effect}')}**", *lines])


def _status_table(gate: GateResult) -> str:
    totals = gate.statuses_by_target
    shown = [status for status in Status if status == "pass" or any(row[status] for row in totals.values())]
    rows = [["target", *shown], ["---", *["---:"] * len(shown)]]
    for target, statuses in totals.items():
        # In a table, a bar ends the cell even inside a code span, and a backslash could undo its escape.
        rows.append([_code(str(target).replace("|", "\N{BROKEN BAR}")), *(f"{statuses[name]:,}" for name in shown)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _code(text: str) -> str:
    """Puts text into a Markdown code span, whose fence is longer than any run of backquotes in the text."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if len(fence) > 1 else ""
    return f"{fence}{padding}{one_line(text)}{padding}{fence}"
