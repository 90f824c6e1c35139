"""`sweep explain`."""

from __future__ import annotations

import json

import typer

from sweep.cli.output import show
from sweep.cli.reading import Backends, Builds, Folders, Format, Pools, selection, warn
from sweep.errors import Exit


def explain(
    folders: Folders, form: Format = "table", build: Builds = None, backend: Backends = None, pool: Pools = None
) -> None:
    """Group the failing cases into defects, each with its condition."""
    from sweep.analysis.defects.describe import describe_all
    from sweep.analysis.defects.find import find_defects
    from sweep.store.reader import all_gaps, open_results

    with open_results(folders, selection(build, backend, pool)) as results:
        gaps = all_gaps(results, results.tally())
        defects = find_defects(results)
    show(json.dumps([defect.to_json() for defect in defects], indent=2) if form == "json" else describe_all(defects))
    warn(results.notes, gaps)
    raise typer.Exit(Exit.INCOMPLETE if gaps else Exit.DEFECTS if defects else Exit.OK)


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: sweep explain results/RUN --backend mkldnn")(explain)
