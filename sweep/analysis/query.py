"""Runs SQL on the view `cases`, and gives the answer a batch at a time, so that its size does not matter."""

import csv
import io
import itertools
import json
import math
import re
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa

from sweep.analysis.gate.decide import decide
from sweep.analysis.known.entries import KnownDefect
from sweep.errors import SweepError, nearest
from sweep.model.case import Target
from sweep.shipped import shipped
from sweep.store.reader import Results
from sweep.store.runs import check_pages
from sweep.text import printable
from sweep.yamlfile import read_bytes

Batches = Iterator[list[tuple[object, ...]]]
_BATCH = 2048
# A spreadsheet would evaluate a cell that begins like this. A number with a sign is harmless.
_FORMULA = re.compile(r"\s*(?![-+](?:[\d.]+(?:e[-+]?\d+)?|inf)\Z)[-+=@]")
_DEFECTS = pa.schema(
    [
        *((name, pa.string()) for name in ("op", "symptom", "tensor", "condition")),
        ("exact", pa.bool_()),
        *((name, pa.int64()) for name in ("cases", "passing")),
        *((name, pa.list_(pa.string())) for name in ("specs", "symptoms", "tensors")),
        ("targets", pa.list_(pa.struct([*((name, pa.string()) for name in Target._fields), ("cases", pa.int64())]))),
        *((name, pa.string()) for name in ("spec", "case_id", "rerun", "repro")),
        *((name, pa.string()) for name in ("id", "harm", "reason", "workaround", "in_words", "accepted_by")),
        ("ops", pa.list_(pa.string())),
    ]
)


def named_sql(name: str) -> str:
    """Returns the text of a shipped query, or of the user's own `.sql` file."""
    files = {path.stem: path for path in sorted(shipped("results/queries").glob("*.sql"))}
    if name.endswith(".sql") and Path(name).is_file():
        try:
            return read_bytes(Path(name)).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise SweepError(f"{name}: this is not UTF-8 text. Save the file as UTF-8.") from None
    stem = name.removesuffix(".sql").lower().replace("_", "-")
    if stem not in files:
        hint = nearest(name, files)
        choices = "" if hint.startswith("Choose") else f" There are: {', '.join(files)}."
        raise SweepError(f"no query is named '{name}'. {hint}{choices}")
    return files[stem].read_text(encoding="utf-8")


def answer(results: Results, sql: str, form: str, entries: Sequence[KnownDefect] = ()) -> Iterator[str]:
    """Runs a query, and yields its answer in pieces of text. `form` is `table`, `csv` or `json`.

    `entries` are those of `--known`, which only the view `defects` uses.
    """
    # The limits suit sweep's own queries, which can spill to disk. A user's query may not be able to.
    results.db.execute("RESET memory_limit; RESET threads")
    # DuckDB is deaf to Ctrl-C while it works in the main thread, and a user's query may take hours.
    worker = ThreadPoolExecutor(1)
    try:
        if not results.db.extract_statements(sql):
            raise SweepError("the query is empty. Try: --sql 'SELECT status, count(*) FROM cases GROUP BY status'")
        if re.search(r"(?i)\bdefects\b", sql):
            # The view `defects` takes seconds to make, so only a query that mentions the word gets it.
            defects = decide(results, None, entries, list_accepted=True).to_json()
            results.db.register("defects", pa.Table.from_pylist(defects, _DEFECTS))
        cursor = worker.submit(results.db.execute, sql).result()
        header = [column[0] for column in cursor.description or ()]
        batches = iter(lambda: worker.submit(cursor.fetchmany, _BATCH).result(), [])
        # The first batch is fetched now, so that a query which fails at once has printed nothing.
        batches = itertools.chain([next(batches, [])], batches)
        yield from {"table": _table, "csv": _csv, "json": _json}[form](header, batches)
    except duckdb.Error as error:
        if not isinstance(error, duckdb.ParserException | duckdb.BinderException | duckdb.CatalogException):
            # The SQL is well formed, so a damaged Parquet file may be the cause. If so, this raises a better error.
            for run in results.runs:
                check_pages(run)
        raise SweepError(f"in the query: {error}") from None
    except KeyboardInterrupt:
        results.db.interrupt()
        raise
    finally:
        worker.shutdown()


def _table(header: list[str], batches: Batches) -> Iterator[str]:
    """Yields the answer as aligned columns, whose widths are set by the first batch."""

    def cell(value: object) -> str:
        text = f"{value:.4g}" if isinstance(value, float) else _text(value)
        return printable(text).replace("\n", "\\n").replace("\t", "\\t")

    def line(cells: list[str]) -> str:
        padded = (
            text.rjust(width) if right else text.ljust(width)
            for text, width, right in zip(cells, widths, numeric, strict=True)
        )
        return "  ".join(padded).rstrip() + "\n"

    first = next(batches)
    columns = [[row[n] for row in first] for n in range(len(header))]
    widths = [max(len(cell(value)) for value in (name, *column)) for name, column in zip(header, columns, strict=True)]
    numeric = [any(type(value) in (int, float, Decimal) for value in column) for column in columns]
    yield line(list(map(cell, header))) + line(["-" * width for width in widths])
    for batch in itertools.chain([first], batches):
        yield "".join(line(list(map(cell, row))) for row in batch)


def _csv(header: list[str], batches: Batches) -> Iterator[str]:
    first: list[tuple[object, ...]] = [tuple(header)]
    for batch in itertools.chain([first], batches):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_csv_cell, row) for row in batch)
        yield text.getvalue()


def _csv_cell(value: object) -> str:
    """Writes a value so that neither a spreadsheet nor a terminal will take it for a command."""
    text = printable(_text(value))
    return "'" + text if isinstance(value, str) and _FORMULA.match(text) else text


def _json(header: list[str], batches: Batches) -> Iterator[str]:
    # A join may give two columns one name, and an object would keep only the last.
    keys = [f"{name}_{header[:n].count(name)}" if name in header[:n] else name for n, name in enumerate(header)]
    yield "["
    lead = "\n"
    for batch in filter(None, batches):
        yield lead + ",\n".join(json.dumps(dict(zip(keys, map(_for_json, row), strict=True))) for row in batch)
        lead = ",\n"
    yield "]\n" if lead == "\n" else "\n]\n"


def _text(value: object) -> str:
    """Writes a value for a cell of a table or of CSV. Booleans and containers are written as JSON."""
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(_for_json(value), ensure_ascii=False)
    return "" if value is None else str(value)


def _for_json(value: object) -> object:
    """Converts a value to what JSON can hold. An infinity becomes the largest number, and NaN becomes null."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        return None if math.isnan(value) else max(-sys.float_info.max, min(float(value), sys.float_info.max))
    if isinstance(value, dict):
        return {str(key): _for_json(item) for key, item in value.items()}
    return list(map(_for_json, value)) if isinstance(value, list | tuple) else str(value)
