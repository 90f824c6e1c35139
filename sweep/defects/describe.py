"""Describes defects in words, for a terminal."""

from collections import Counter
from collections.abc import Sequence

from sweep.defects.defect import Defect
from sweep.defects.harm import Harm
from sweep.text import case_in_words, count, listed, one_line

# A run names the first number of defects. It describes them in full if there are no more than the second.
_MOST_NAMED, _MOST_IN_FULL = 10, 2
_LONGEST_MESSAGE, _LONGEST_LINE = 300, 200
# So many other subjects of a defect get a line each. The rest are only named.
_MOST_ELSEWHERE = 6
_HARMS = {
    Harm.SILENT: "a wrong result under MXNet's default settings",
    Harm.LOUD: "no result under MXNet's default settings",
    Harm.HIDDEN: "it takes other settings than MXNet's defaults",
}


def on_one_screen(defects: Sequence[Defect], kind: str, command: str) -> str:
    """Returns the list with which a run ends. `command` is the one that describes all of the defects."""
    if len(defects) <= _MOST_IN_FULL:
        return describe_all(defects, kind)
    harms = ", ".join(f"{number:,} {harm}" for harm, number in Counter(defect.harm for defect in defects).items())
    lines = [f"{count(len(defects), kind)} ({harms}):", ""]
    for number, defect in enumerate(defects[:_MOST_NAMED], 1):
        lines.append(_shortened(f"{number:4}. {defect.harm:7}{brief(defect)}", _LONGEST_LINE))
    rest = f"For the other {len(defects) - _MOST_NAMED:,}, and" if len(defects) > _MOST_NAMED else "For"
    return "\n".join([*lines, "", f"{rest} the reason and the smallest case of each: {one_line(command)}"])


def _shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}..."


def describe_all(defects: Sequence[Defect], kind: str = "defect") -> str:
    if not defects:
        return f"No {kind}s."
    blocks = [f"{number}. {describe(defect)}" for number, defect in enumerate(defects, 1)]
    return "\n\n".join([f"{count(len(defects), kind)}:", *blocks])


def describe(defect: Defect) -> str:
    lines = [f"   {label:11}{one_line(text)}" for label, text in details(defect)]
    return "\n".join([one_line(f"{defect.op}: {defect.effect}"), *lines])


def brief(defect: Defect) -> str:
    """Describes a defect in one line. The line names the specs, since the condition holds only within them."""
    others = f"; also in {count(len(defect.elsewhere), 'other subject')}" if defect.elsewhere else ""
    return one_line(f"{defect.title} ({count(defect.cases, 'case')} of {', '.join(defect.specs)}{others})")


def details(defect: Defect) -> list[tuple[str, str]]:
    """Returns the facts about a defect as pairs of a label and a text. The caller has to escape the texts."""
    facts = [("id", defect.id), ("harm", f"{defect.harm}: {_HARMS[defect.harm]}")]
    if label := defect.label:
        known = {"reason": label.reason, "workaround": label.workaround, "link": label.link}
        facts += [(name, text) for name, text in known.items() if text]
    facts += [("when", defect.when.removeprefix("when ")), ("sql", defect.condition)]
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
        facts.append(("message", _shortened(message, _LONGEST_MESSAGE)))
    facts += [("also in", brief(other)) for other in defect.elsewhere[:_MOST_ELSEWHERE]]
    if more := {other.op for other in defect.elsewhere[_MOST_ELSEWHERE:]}:
        facts.append(("also in", listed(more, len(more))))
    return [*facts, ("rerun", defect.rerun), ("script", defect.repro)]
