"""Decides whether results are too incomplete to stand as a verdict. This is the one rule for exit status 3."""

from collections import Counter
from collections.abc import Collection, Sequence

from sweep.model.case import Target
from sweep.model.words import JUDGED_STATUSES
from sweep.store.manifest import Manifest, Tally


def expected_rows(shards: Sequence[Manifest]) -> Counter[tuple[str, Target]]:
    """Counts the rows that each spec must have on each target where it applies."""
    cases: Counter[tuple[str, Target]] = Counter()
    for shard in shards:
        for target in shard.targets:
            for spec in shard.specs:
                if target.backend in spec.backends:
                    cases[spec.name, target.key] += spec.cases * len(shard.seeds)
    return cases


def shortfalls(
    shards: Sequence[Manifest], tally: Tally, skipped: Collection[tuple[str, Target]] = (), partial: bool = False
) -> list[str]:
    """Returns a sentence for each reason why these shards of one sweep, which hold these rows, are incomplete.

    The shards answer only for their own share, since another may hold what they did not judge. A spec does not apply to
    a target where it is `skipped`. With `partial`, cases may be missing, but each target must have judged some.
    """
    expected = expected_rows(shards)
    stored = Counter({key: statuses.total() for key, statuses in tally.items()})
    judged_on: Counter[Target] = Counter()
    judged_of: Counter[str] = Counter()
    for (spec, target), statuses in tally.items():
        judged = sum(statuses[status] for status in JUDGED_STATUSES)
        judged_on[target] += judged
        judged_of[spec] += judged

    has_all_shards = {shard.shard[0] for shard in shards} >= set(range(1, shards[0].shard[1] + 1))
    reasons = []
    if any(shard.exploring for shard in shards):
        reasons.append("the exploration ended before its budget was spent. Explore again")
    missing = expected - stored
    expected = Counter({key: cases for key, cases in expected.items() if key in missing or key not in skipped})
    # A backend that is there by default may go without specs, if its build has some on another.
    served = {(target.build, target.pool) for _, target in expected}
    spare = {t.key for shard in shards for t in shard.targets if not t.requested and (t.build, t.pool) in served}
    for target in dict.fromkeys(t.key for shard in shards for t in shard.targets):
        name = target.in_words
        due = [count for (_, key), count in expected.items() if key == target]
        lacking = sum(count for (_, key), count in missing.items() if key == target)
        if lacking and not (partial and judged_on[target]):
            reasons.append(f"{lacking:,} of {sum(due):,} cases are missing for {name}")
        elif not due and target in spare:
            continue
        elif not due:
            reasons.append(f"{name} judged nothing: no spec applies to {target.backend}. Choose targets with --backend")
        elif not judged_on[target] and (any(due) or has_all_shards):
            reasons.append(f"{name} judged nothing: it has no case that is not unsupported or inconclusive")
    # A model's layers may have been judged where the model itself was not, and its owner asks about each target.
    models = {spec.name for shard in shards for spec in shard.specs if spec.is_model}
    reasons += [
        f"the model '{spec}' was not judged for {target.in_words}: all its cases there are unsupported or inconclusive"
        for (spec, target), cases in expected.items()
        if spec in models and cases and judged_of[spec] and (spec, target) not in missing
        if not any(tally[spec, target][status] for status in JUDGED_STATUSES)
    ]
    if has_all_shards:
        unfinished = {spec for spec, _ in missing}
        reasons += [
            f"spec '{spec}' was judged on no target: it has no case that is not unsupported or inconclusive"
            for spec in dict.fromkeys(spec for spec, _ in expected)
            if not judged_of[spec] and spec not in unfinished
        ]
    return reasons
