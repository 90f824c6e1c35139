"""Holds what the gate has decided about some results. A *gap* is a sentence that says why they are incomplete."""

from collections import Counter
from dataclasses import dataclass, field

from sweep.analysis.compare import StatusChange
from sweep.analysis.gate.undecided import Unjudged
from sweep.analysis.known.entries import KnownDefect
from sweep.defects.defect import Defect
from sweep.errors import Exit
from sweep.model.case import Target
from sweep.store.manifest import Tally


@dataclass
class EntryUsage:
    """Records what one entry of the known-defects file met in the results."""

    entry: KnownDefect
    # This counts the cases in which the entry accepted a failure, or that the case was not judged.
    accepted: int = 0
    # These count the cases that meet its condition and pass, and those that meet it and fail in any way.
    passing: int = 0
    failing: int = 0
    # `asked` has the entry's tensors that some case computes, and `right` those that passed. None is the forward.
    right: set[str | None] = field(default_factory=set)
    asked: set[str | None] = field(default_factory=set)
    # This is true if passing cases prove no fix, since failing ones may have been left out or hidden by a tolerance.
    doubtful: bool = False

    @property
    def fixed(self) -> bool:
        """Tells whether the results show that the entry's defect is gone, so that the entry can be removed."""
        return self.passing > 0 and not self.failing and not self.doubtful and self.right == self.asked

    @property
    def unmatched(self) -> bool:
        """Tells whether the entry met no judged case, and accepted nothing."""
        return not (self.passing or self.failing or self.accepted)


@dataclass
class GateResult:
    # `gaps` has a sentence for each reason why the results are incomplete, and `notes` for what else is worth knowing.
    gaps: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # This has a sentence with the build and the time of each run that was judged, and of each baseline.
    judged: list[str] = field(default_factory=list)
    # `tally[spec, target][status]` is a number of cases.
    tally: Tally = field(default_factory=dict)
    # Nothing accepts these defects. `unaccepted` counts their cases for each spec and target.
    new: list[Defect] = field(default_factory=list)
    unaccepted: Counter[tuple[str, Target]] = field(default_factory=Counter)
    # These cases passed in the baseline, and are now not judged, or not judged against a reference.
    lost: list[StatusChange] = field(default_factory=list)
    # This has the same cases as `lost`, but for those that still pass, in the form that `--write-known` needs.
    dropped: list[Unjudged] = field(default_factory=list)
    # Each of these sentences names a backend that the baseline has, and its build lacks.
    lost_backends: list[str] = field(default_factory=list)
    # This tells whether the results were held against a build that their own runs had as `--baseline-build`.
    has_own_baseline: bool = False
    # Nothing accepts these inconclusive cases. `gate` counts them as gaps, but `explain` and `report` do not.
    undecided: list[Unjudged] = field(default_factory=list)
    # These are sentences about failures that got worse, tolerances that grew (by spec), and what was not checked.
    worse: list[str] = field(default_factory=list)
    loosened: dict[str, str] = field(default_factory=dict)
    not_checked: list[str] = field(default_factory=list)
    # This has an item for each entry of the known-defects files.
    known: list[EntryUsage] = field(default_factory=list)
    # The baseline has the `inherited` defects too, and no entry accepts them. Only the baseline has the `fixed` ones.
    inherited: list[Defect] = field(default_factory=list)
    fixed: list[Defect] = field(default_factory=list)
    # Entries accept these defects. The list is filled only for `explain` and `report`.
    accepted: list[Defect] = field(default_factory=list)

    @property
    def defects(self) -> list[tuple[Defect, str | None]]:
        """Returns each defect with what accepts it, which is None for the new ones. Those come first."""
        groups = {None: self.new, "baseline": self.inherited, "known": self.accepted}
        return [(defect, accepted_by) for accepted_by, some in groups.items() for defect in some]

    def to_json(self) -> list[dict[str, object]]:
        """Returns the defects as `sweep explain --format json` lists them."""
        return [defect.to_json() | {"accepted_by": accepted_by} for defect, accepted_by in self.defects]

    @property
    def statuses_by_target(self) -> dict[Target, Counter[str]]:
        totals: dict[Target, Counter[str]] = {}
        for (_, target), statuses in self.tally.items():
            totals.setdefault(target, Counter()).update(statuses)
        return totals

    @property
    def has_failed(self) -> bool:
        return bool(self.new or self.lost or self.lost_backends or self.loosened)

    @property
    def exit_code(self) -> Exit:
        return Exit.of(self.gaps, self.has_failed)
