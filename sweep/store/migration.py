"""The columns that an older format lacks, worked out from its other columns and `run.json` while its rows are read.

No file is changed.
"""

import json
import uuid
from functools import cache, lru_cache

import duckdb

from sweep.model.signature import NOT_WORDS
from sweep.model.words import DEFECT_STATUSES, UNAVAILABLE, Reason, Unchecked
from sweep.store.manifest import Manifest

_FINGERPRINTS = """STRUCT(
    tensor VARCHAR, call INTEGER, shape BIGINT[], dtype VARCHAR, sums DOUBLE[], not_finite BIGINT, allowed DOUBLE
)[]"""


def derived_columns(db: duckdb.DuckDBPyConnection, manifest: Manifest) -> dict[str, str]:
    """Gives SQL for each column that the run's files lack. It costs nothing in a query that does not use the column."""
    columns = _new_in_format_3() if manifest.format_version < 3 else {}
    return columns | (_new_in_format_2(db, manifest) if manifest.format_version < 2 else {})


def _new_in_format_3() -> dict[str, str]:
    """The signature is worked out as `Verdict.signature` does. Only two reasons can be told from the other columns."""
    wording = "coalesce(message, '')"
    for pattern in NOT_WORDS:
        wording = f"regexp_replace({wording}, '{pattern}', ' ', 'g')"
    wrong = "[{'tensor': t.name, 'symptom': t.symptom} FOR t IN tensors IF t.symptom IS NOT NULL]"
    sole = "[{'tensor': tensor, 'symptom': coalesce(symptom, status)}]"
    return {
        "reason": f"""CASE
            WHEN symptom = '{UNAVAILABLE}' THEN '{Reason.UNAVAILABLE}'
            WHEN list_contains({list(map(str, Unchecked))}, symptom) THEN '{Reason.UNCHECKED}'
        END""",
        "signature": f"""CASE WHEN list_contains({list(map(str, DEFECT_STATUSES))}, status) THEN {{
            'failures': CASE WHEN len({wrong}) > 0 THEN {wrong} ELSE {sole} END, 'wording': trim({wording})
        }} END""",
        "fingerprints": f"NULL::{_FINGERPRINTS}",
    }


def _new_in_format_2(db: duckdb.DuckDBPyConnection, manifest: Manifest) -> dict[str, str]:
    from sweep.spec.columns import params_column, shapes_column
    from sweep.spec.expand import Spec

    resolved = {entry.name: entry.resolved for entry in manifest.specs}
    specs = cache(lambda name: Spec.from_json(resolved[name]))

    @lru_cache(4096)
    def columns(spec: str, index: int) -> str:
        point = specs(spec).point(index)
        return json.dumps(
            {"params": params_column(point.subject), "shapes": shapes_column(point.subject), "calls": point.calls}
        )

    function = f"columns_{uuid.uuid4().hex}"
    db.create_function(function, lambda spec, point: columns(spec, point), ["VARCHAR", "BIGINT"], "VARCHAR")
    return {
        **{name: f"({function}(spec, point) -> '{name}')::MAP(VARCHAR, VARCHAR)" for name in ("params", "shapes")},
        "calls": f"({function}(spec, point) -> 'calls')::INTEGER",
        "started": f"'{manifest.started_at}'::TIMESTAMP",
        "operators": "NULL::VARCHAR",
        "varies": "NULL::BOOLEAN",
        "subgraph": "NULL::VARCHAR[]",
        "sketches": "NULL::DOUBLE[][]",
    }
