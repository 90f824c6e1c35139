"""Makes the digests: flat columns that restate what the readers need of the nested ones.

DuckDB reads a column of maps or lists ten times more slowly than one of text, and `explain`, `compare`, `gate` and
`report` go through every row. `migration` works out the same columns for older folders.
"""

from __future__ import annotations

import json
import math
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sweep.model.fingerprint import Fingerprint
    from sweep.model.review import OnBaseline
    from sweep.model.signature import FailureSignature
    from sweep.model.verdict import Verdict

# This writes text as DuckDB does, so that rows of different formats fall into the same groups.
as_json = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode
# This ends the hash of a random result's fingerprint, which has no sums.
RANDOM = " random"


def requests_json(grad_req: Mapping[str, str]) -> str:
    return _pairs_as_json(tuple(grad_req.items()))


@lru_cache(1024)
def _pairs_as_json(pairs: tuple[tuple[str, str], ...]) -> str:
    return as_json(dict(pairs))


def failures_json(signature: FailureSignature) -> str:
    """Writes a signature's failures, such as `[["grad:data","wrong_value"]]`."""
    return as_json(signature.failures)


def details_json(verdict: Verdict) -> str:
    """Writes a verdict's failures, each with what is needed to tell whether it is worse than in another run."""
    return as_json([item._asdict() for item in verdict.details])


def review_json(baseline: OnBaseline, is_new: bool) -> str:
    """Writes how a case stands beside the baseline's. Its two lists of failures are spelt as in `failures_json`."""
    failures, old_failures, worse = baseline.review
    facts = {"failures": failures, "old_failures": old_failures, "worse": worse, "change": baseline.change}
    marks = {"new": is_new, "weakened": baseline.weakened, "caveat": baseline.caveat}
    return as_json({name: value for name, value in (*facts.items(), *marks.items()) if value})


def hashes_json(fingerprints: Sequence[Fingerprint]) -> str:
    """Writes a hash of each fingerprint, by its tensor and call. Two runs' sums are read only where these differ."""
    return as_json({f"{item.tensor} {item.call}": _hash(item) for item in fingerprints})


def _hash(item: Fingerprint) -> str:
    # Only the number of sums is spelt out, since spelling them all would be slow.
    text = repr(item._replace(sums=item.sums and [len(item.sums)]))
    digits = blake2b(text.encode() + array("d", item.sums or ()).tobytes(), digest_size=8).hexdigest()
    return digits + RANDOM if item.sums is None else digits


def cases_hash(ids: Iterable[str]) -> int:
    """Hashes the ids of a point's cases. Two runs have the same cases at a point if they have the same hash."""
    return int.from_bytes(blake2b(" ".join(ids).encode(), digest_size=8).digest(), signed=True)


def ratio_range(verdicts: Iterable[Verdict]) -> tuple[float, float]:
    """Returns the least and the greatest `error_ratio` of a point's passing cases, or infinity and 0 if it has none."""
    given = [v.error_ratio for v in verdicts if v.status == "pass" and v.error_ratio is not None]
    # DuckDB takes NaN to be above every number.
    ratios = [math.inf if math.isnan(ratio) else ratio for ratio in given]
    return min(ratios, default=math.inf), max(ratios, default=0.0)


def where_point_is_described(text: str, verdicts: Sequence[Verdict]) -> Iterator[str | None]:
    """Yields `text` for the first of a point's rows and for each with a new `size` or `operators`, and otherwise None.

    The rows that have the text then say all that is known of the point.
    """
    last = None
    for verdict in verdicts:
        facts = verdict.size, verdict.operators
        yield text if facts != last else None
        last = facts
