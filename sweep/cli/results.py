"""Defines the commands that read results: `query`, `explain`, `compare`, `trend`, `gate` and `report`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from sweep import errors
from sweep.cli.ending import Gating
from sweep.cli.options import Folders, Format, JUnit, Known, Markdown, OnlyBackends, OnlyBuilds, OnlyPools
from sweep.cli.output import say, show, show_table
from sweep.model.case import Selection
from sweep.store.location import Location, locate
from sweep.text import count, one_line

_NAMED = "failures-by-request, support-matrix, nearest-bound, mkldnn-fallback, disagreements, slowest, or a .sql file."
_Baselines = Annotated[
    list[str] | None, Option(metavar="DIR", help="Accept the failures that this run has too. Repeatable.")
]
_BaselineBuilds = Annotated[list[str] | None, Option(metavar="B", help="If --baseline has several builds.")]


def query(
    folders: Folders,
    sql: Annotated[
        str | None, Option(metavar="TEXT", help="DuckDB's SQL, over the views `cases` and `defects`.")
    ] = None,
    named: Annotated[str | None, Option(metavar="NAME", help=_NAMED)] = None,
    form: Annotated[
        Literal["table", "csv", "json"], Option("--format", case_sensitive=False, help="For people or programs.")
    ] = "table",
    known: Known = None,
    builds: OnlyBuilds = None,
    backends: OnlyBackends = None,
    pools: OnlyPools = None,
) -> None:
    """Ask the results a question in SQL.

    Example: sweep query results/RUN --sql "SELECT status, count(*) FROM cases GROUP BY 1"
    """
    from sweep.analysis.gate.decide import Acceptance
    from sweep.analysis.query import answer, named_sql

    if (sql is None) == (named is None):
        raise errors.SweepError("give either --sql TEXT or --named NAME.")
    text = named_sql(named or "") if sql is None else sql
    opened = Acceptance(known=known or ()).open(_located(folders), Selection(builds, backends, pools))
    with opened as (results, _, entries):
        _warn(results.notes, results.gaps)
        for piece in answer(results, text, form, entries):
            sys.stdout.write(piece)


def explain(
    folders: Folders,
    form: Format = "table",
    ops: Annotated[
        list[str] | None, Option("--op", metavar="GLOB", help="List only the defects of such operators. Repeatable.")
    ] = None,
    harms: Annotated[
        list[str] | None, Option("--harm", metavar="H", help="List only silent, loud or hidden defects. Repeatable.")
    ] = None,
    baseline: _Baselines = None,
    known: Known = None,
    baseline_build: _BaselineBuilds = None,
    builds: OnlyBuilds = None,
    backends: OnlyBackends = None,
    pools: OnlyPools = None,
) -> None:
    """Group the failing cases into defects, each with its condition. New ones come first, then the most harmful.

    Example: sweep explain results/RUN --op 'Conv*' --harm silent
    """
    from sweep.analysis.explain import narrow, to_explanation
    from sweep.analysis.gate.decide import Acceptance, decide

    acceptance = Acceptance(_located(baseline), baseline_build or (), known or ())
    with acceptance.open(_located(folders), Selection(builds, backends, pools)) as opened:
        verdict = decide(*opened, list_accepted=True)
        narrow(verdict, opened[0], ops or (), harms or ())
    if form == "json":
        show(json.dumps(verdict.to_json(), indent=2))
    else:
        show(to_explanation(verdict, "new defect" if baseline or known or verdict.has_own_baseline else "defect"))
    _warn(verdict.notes, verdict.gaps)
    raise Exit(errors.Exit.of(verdict.gaps, verdict.defects))


def compare(
    old: Annotated[str, Argument(metavar="OLD", help="The earlier run's folder.")],
    new: Annotated[str, Argument(metavar="NEW", help="The later run's folder. It may be the same one.")],
    form: Format = "table",
    old_build: Annotated[str | None, Option(metavar="B", help="The build of OLD, if it has several.")] = None,
    new_build: Annotated[str | None, Option(metavar="B", help="The build of NEW, if it has several.")] = None,
    builds: OnlyBuilds = None,
    backends: OnlyBackends = None,
    pools: OnlyPools = None,
) -> None:
    """Show new and fixed defects, lost and gained coverage, and errors that grew.

    Example: sweep compare results/release results/candidate
    """
    from sweep.analysis import compare as analysis

    found = analysis.compare(locate(old), locate(new), Selection(builds, backends, pools), old_build, new_build)
    show(json.dumps(found.to_json(), indent=2) if form == "json" else found.to_text())
    _warn(found.notes, found.gaps)
    raise Exit(found.exit_code)


def trend(
    folders: Folders,
    form: Format = "table",
    builds: OnlyBuilds = None,
    backends: OnlyBackends = None,
    pools: OnlyPools = None,
) -> None:
    """Show each defect's first and last sighting in a series of runs. Defects do not make it exit 1.

    Example: sweep trend results/nightly-*
    """
    from sweep.analysis import trend as analysis
    from sweep.store.reader import all_gaps, open_results

    with open_results(_located(folders), Selection(builds, backends, pools), partial=True) as results:
        gaps = all_gaps(results, results.tally())
        found = analysis.trend(results)
    if form == "json":
        show(json.dumps(found.to_json(), indent=2))
    elif found.histories:
        names = [run.name for run in found.runs]
        rows = [(item.state, names[item.first], names[item.last], item.defect.title) for item in found.histories]
        show_table(("state", "first seen", "last seen", "defect"), rows)
    else:
        show(f"No defect in {count(len(found.runs), 'run')}.")
    _warn([], gaps)
    raise Exit(errors.Exit.of(gaps))


def gate(
    folders: Folders,
    baseline: _Baselines = None,
    known: Known = None,
    require: Annotated[
        list[str] | None, Option(metavar="BACKEND", help="Exit 3 unless this backend really ran. Repeatable.")
    ] = None,
    partial: Annotated[
        bool, Option("--partial", help="Judge a run that --budget ended, or a part of the baseline's cases.")
    ] = False,
    junit: JUnit = None,
    markdown: Markdown = None,
    write_known: Annotated[
        Path | None, Option(metavar="FILE", help="Write a new known-defects file for what is not accepted.")
    ] = None,
    append: Annotated[bool, Option("--append", help="Let --write-known add to a file that exists.")] = False,
    baseline_build: _BaselineBuilds = None,
    builds: OnlyBuilds = None,
    backends: OnlyBackends = None,
    pools: OnlyPools = None,
) -> None:
    """Fail on any defect that is not accepted, and on any missing result.

    Example: sweep gate results/shard-* --require mkldnn --junit gate.xml
    """
    from sweep.analysis.gate import decide
    from sweep.analysis.gate.summary import to_text
    from sweep.analysis.gate.write_known import refuse_to_overwrite, write_entries

    if append and not write_known:
        raise errors.SweepError("--append adds to the file that --write-known names. Give that flag too.")
    if write_known and not append:
        refuse_to_overwrite(write_known)
    elif write_known and write_known.exists() and write_known not in (known or ()):
        # What the file accepts already needs no second entry.
        known = [*(known or ()), write_known]
    chosen = Selection(builds, backends, pools)
    verdict = decide.gate(
        _located(folders), chosen, _located(baseline), baseline_build or (), known or (), require or (), partial
    )
    Gating(junit=junit, markdown=markdown).write_reports(verdict)
    show(to_text(verdict))
    _warn(verdict.notes)
    if write_known and verdict.tally:
        write_entries(write_known, verdict)
        say(f"Wrote {write_known}. Give it to the gate with --known.")
    raise Exit(verdict.exit_code)


def report(
    folders: Folders,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.html", help="The page to write.")],
    baseline: _Baselines = None,
    known: Known = None,
    baseline_build: _BaselineBuilds = None,
    builds: OnlyBuilds = None,
    backends: OnlyBackends = None,
    pools: OnlyPools = None,
) -> None:
    """Write one HTML page, which opens with no network.

    It has the verdict, the defects with their scripts, and where the failures lie. Defects do not make it exit 1.

    Example: sweep report results/RUN -o report.html
    """
    from sweep.analysis.gate.decide import Acceptance
    from sweep.analysis.report.page import write_report

    acceptance = Acceptance(_located(baseline), baseline_build or (), known or ())
    verdict = write_report(_located(folders), Selection(builds, backends, pools), output, acceptance)
    _warn(verdict.notes, verdict.gaps)
    say(f"wrote {output}")
    raise Exit(errors.Exit.of(verdict.gaps))


def _located(folders: Sequence[str] | None) -> list[Location]:
    return [locate(folder) for folder in folders or ()]


def _warn(notes: Sequence[str], gaps: Sequence[str] = ()) -> None:
    """Prints remarks on the results, and the `gaps`, which are sentences that say why results are missing."""
    for label, sentences in (("note", notes), ("incomplete", gaps)):
        for sentence in sentences:
            say(f"{label}: {one_line(sentence)}")
