"""The one rule for exit 3: what keeps results from standing as a verdict."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sweep.words import JUDGED_STATUSES

if TYPE_CHECKING:
    from sweep.store.manifest import Manifest

# Rows by (spec, build, backend, pool, status).
Tally = Mapping[tuple[str, str, str, str, str], int]
# Build, backend and pool.
TargetKey = tuple[str, str, str]


def expected_rows(shards: Sequence[Manifest]) -> Counter[tuple[str, TargetKey]]:
    """The number of rows that each spec must have on each target where it applies."""
    cases: Counter[tuple[str, TargetKey]] = Counter()
    for shard in shards:
        for target in shard.targets:
            for spec in shard.specs:
                if target.backend in spec.backends:
                    cases[spec.name, (target.build, target.backend, target.pool)] += spec.cases
    return cases


def recorded_tally(manifest: Manifest) -> Tally:
    return {(row.spec, row.build, row.backend, row.pool, row.status): row.cases for row in manifest.counts}


def shortfalls(shards: Sequence[Manifest], tally: Tally, *, whole: bool = True) -> list[str]:
    """A sentence for each reason why these shards of one sweep, holding these rows, are incomplete.

    With `whole` off, the shards answer only for their own share: another may hold what they did not judge.
    """
    expected = expected_rows(shards)
    stored: Counter[tuple[str, TargetKey]] = Counter()
    judged_on: Counter[TargetKey] = Counter()
    judged_of: Counter[str] = Counter()
    for (spec, build, backend, pool, status), count in tally.items():
        stored[spec, (build, backend, pool)] += count
        if status in JUDGED_STATUSES:
            judged_on[build, backend, pool] += count
            judged_of[spec] += count

    total = shards[0].shard[1]
    absent = sorted(set(range(1, total + 1)) - {shard.shard[0] for shard in shards})
    reasons = [f"shard {number}/{total} is missing" for number in absent] if whole else []
    missing = expected - stored
    for target in dict.fromkeys((t.build, t.backend, t.pool) for shard in shards for t in shard.targets):
        name = "{} on {} in pool {}".format(*target)
        due = [count for (_, key), count in expected.items() if key == target]
        if lacking := sum(count for (_, key), count in missing.items() if key == target):
            reasons.append(f"{lacking:,} of {sum(due):,} cases are missing for {name}")
        elif not due:
            reasons.append(f"{name} judged nothing: no spec applies to {target[1]}. Choose targets with --backend")
        elif not judged_on[target] and (any(due) or not absent):
            reasons.append(f"{name} judged nothing: it has no case that is not unsupported or inconclusive")
    if not absent:
        unfinished = {spec for spec, _ in missing}
        reasons += [
            f"spec '{spec}' was judged on no target: it has no case that is not unsupported or inconclusive"
            for spec in dict.fromkeys(spec for spec, _ in expected)
            if not judged_of[spec] and spec not in unfinished
        ]
    return reasons
