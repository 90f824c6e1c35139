"""Describes defects in words, for a terminal."""

from collections.abc import Sequence

from sweep.defects.find import Defect, find_defects
from sweep.store.location import Location
from sweep.store.reader import open_results
from sweep.text import case_in_words, count, one_line

# A run describes at most this many defects in full. More would push its own summary off the screen.
_IN_FULL = 10
_LONGEST_MESSAGE = 300


def defects_of_run(folders: Sequence[Location]) -> str:
    """Returns the list of defects that `sweep run` prints at its end, or an empty text if there are none."""
    with open_results(folders) as results:
        defects = find_defects(results)
        if len(defects) <= _IN_FULL:
            return describe_all(defects) if defects else ""
        lines = [f"{count(len(defects), 'defect')}:", ""]
        lines += [f"{number:4}. {brief(defect)}" for number, defect in enumerate(defects, 1)]
        return "\n".join([*lines, "", f"For the smallest case of each: {one_line(results.command('explain'))}"])


def describe_all(defects: Sequence[Defect], kind: str = "defect") -> str:
    if not defects:
        return f"No {kind}s."
    blocks = [f"{number}. {describe(defect)}" for number, defect in enumerate(defects, 1)]
    return "\n\n".join([f"{count(len(defects), kind)}:", *blocks])


def describe(defect: Defect) -> str:
    lines = [f"   {label:10}{one_line(text)}" for label, text in details(defect)]
    return "\n".join([one_line(f"{defect.op}: {defect.effect}"), *lines])


def brief(defect: Defect) -> str:
    """Describes a defect in one line. The line names the specs, since the condition holds only within them."""
    return one_line(f"{defect.title} ({count(defect.cases, 'case')} of {', '.join(defect.specs)})")


def details(defect: Defect) -> list[tuple[str, str]]:
    """Returns the facts about a defect as pairs of a label and a text. The caller has to escape the texts."""
    facts = [("when", defect.when.removeprefix("when "))]
    if not defect.exact:
        share = f"{defect.cases:,} such cases fail and {defect.passing:,} do not"
        facts.append(("", f"no short condition separates them: {share}. It may depend on the data."))
    targets = "; ".join(map(str, defect.targets))
    case = defect.example
    settings = case_in_words(case.axes, case.grad_req, case.mode, case.phase, case.dtype)
    if case.status == "flaky":
        settings += ", flaky"
    facts += [
        ("cases", f"{defect.cases:,} of {', '.join(defect.specs)}, on {targets}"),
        ("smallest", f"{case.case_id}: {settings}"),
    ]
    if message := " ".join((defect.example.message or "").split()):
        facts.append(("message", message if len(message) <= _LONGEST_MESSAGE else f"{message[:_LONGEST_MESSAGE]}..."))
    facts += [("also in", brief(graph)) for graph in defect.in_graphs]
    return [*facts, ("rerun", defect.rerun), ("script", defect.repro)]
