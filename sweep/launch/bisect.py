"""Carries out `sweep bisect`: finds by halving the first of several builds in which defects appear or go away."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from sweep.builds import install
from sweep.errors import Exit, Incomplete, SweepError
from sweep.launch.options import Progress, RunOptions
from sweep.launch.run import run_sweep
from sweep.launch.summary import summarize
from sweep.store import folder as folders
from sweep.store.location import Location
from sweep.store.runs import read_manifest


@dataclass(frozen=True)
class Tried:
    """The outcome of the run of one build."""

    build: str
    folder: Location | None = None
    cases: int = 0
    failing: int = 0
    # This says why the build could not be judged, if it could not.
    obstacle: str | None = None

    @property
    def fails(self) -> bool | None:
        return None if self.obstacle else bool(self.failing)


@dataclass(frozen=True)
class Bisection:
    """The outcome of a bisection. `tried` has the builds that were run, by their position in `builds`."""

    builds: list[str]
    tried: dict[int, Tried]
    # This is the position of the first build whose verdict differs, if one does.
    change: int | None

    @property
    def _judged(self) -> list[int]:
        return sorted(place for place, tried in self.tried.items() if tried.fails is not None)

    @property
    def _in_doubt(self) -> list[str]:
        """Lists the builds that could not be judged, and in any of which the verdict may have changed."""
        if self.change is None:
            return [self.builds[place] for place in sorted(self.tried.keys() - self._judged)]
        return self.builds[max(place for place in self._judged if place < self.change) + 1 : self.change]

    @property
    def rows(self) -> list[tuple[object, ...]]:
        words = {True: "defects", False: "no defect", None: "not judged"}
        return [
            (tried.build, words[tried.fails], tried.failing, tried.cases, tried.folder)
            for _, tried in sorted(self.tried.items())
        ]

    @property
    def exit_code(self) -> Exit:
        """Returns the exit status of the build in which the verdict changes or, if none does, of the first build."""
        return Exit.of(self._in_doubt, self.tried[self.change or 0].fails)

    @property
    def conclusion(self) -> str:
        doubt = ", ".join(self._in_doubt)
        if not self._judged:
            return "No build could be judged."
        if self.change is None:
            verdict = "has defects" if self.tried[self._judged[0]].fails else "is without a defect"
            return f"No change: every build {verdict}" + (f", but for {doubt}, with no verdict." if doubt else ".")
        how = "Defects appear" if self.tried[self.change].fails else "The defects are gone"
        return f"{how} in {self.builds[self.change]}" + (f", or already in {doubt}, with no verdict." if doubt else "")


def first_change(count: int, fails: Callable[[int], bool | None]) -> int | None:
    """Finds the first position at which `fails` changes, skipping those for which it returns None.

    It assumes that a verdict which has changed stays changed. It runs every build only to say that none changes.
    """
    known: dict[int, bool | None] = {}

    def verdict(place: int) -> bool | None:
        if place not in known:
            known[place] = fails(place)
        return known[place]

    # `start` is the first position with a verdict. `low` has the same verdict, and `high` another, or is the end.
    low = next((place for place in range(count) if verdict(place) is not None), count)
    start, high = low, count
    # The last build is not run first: if an earlier one differs, it is never needed.
    while between := [place for place in range(low + 1, high) if place not in known]:
        middle = between[len(between) // 2]
        if verdict(middle) == known[start]:
            low = middle
        elif known[middle] is not None:
            high = middle
    if high < count:
        return high
    return next((place for place in range(start + 1, count) if verdict(place) not in (None, known[start])), None)


def bisect(options: RunOptions, progress: Callable[[], contextlib.AbstractContextManager[Progress]]) -> Bisection:
    """Bisects `options.builds`, which are in order. Each run gets a folder in `options.out`, and its own `progress`."""
    builds = list(options.builds)
    if len(builds) < 2:
        raise SweepError("bisect needs two builds or more, in order: --build OLDEST ... --build NEWEST.")
    for place, name in enumerate(builds):
        install.parse_source(name)
        if name in builds[:place]:
            raise SweepError(f"--build {name} is given twice.")
    if options.out:
        folders.refuse_occupied(options.out)
        for place, name in enumerate(builds):
            folders.refuse_occupied(options.out / _label(place, name))
    is_new = not (options.out and options.out.exists())
    runs = _Runs(replace(options, out=folders.make(options.out)), progress)
    try:
        change = first_change(len(builds), runs.fails)
    finally:
        # This removes the folder only if it was made here and is still empty.
        if is_new and isinstance(runs.options.out, Path):
            with contextlib.suppress(OSError):
                runs.options.out.rmdir()
    return Bisection(builds, runs.tried, change)


def _label(place: int, build: str) -> str:
    """Names the folder of one build's run, such as `2-mxnet-1.9.1`."""
    return f"{place + 1}-" + re.sub(r"[^\w.]+", "-", Path(build).name)[:80].strip("-")


@dataclass
class _Runs:
    """Runs the sweep on one build at a time, and remembers each outcome."""

    options: RunOptions
    progress: Callable[[], contextlib.AbstractContextManager[Progress]]
    tried: dict[int, Tried] = field(default_factory=dict)

    def fails(self, place: int) -> bool | None:
        build = self.options.builds[place]
        with self.progress() as progress:
            progress.note(f"build {place + 1} of {len(self.options.builds)}: {build}")
            tried = self.tried[place] = self._run(place, build, progress)
            if tried.obstacle:
                progress.note(f"{build} has no verdict: {tried.obstacle}")
        return tried.fails

    def _run(self, place: int, build: str, progress: Progress) -> Tried:
        assert self.options.out
        try:
            folder = run_sweep(
                replace(self.options, builds=[build], out=self.options.out / _label(place, build)), progress
            )
        except SweepError as error:
            # Until one build has run, the fault may as well be the spec's or the cluster's.
            if not self.tried or isinstance(error, Incomplete):
                raise
            return Tried(build, obstacle=str(error))
        summary = summarize(folder)
        if summary.resumable:
            raise Incomplete(f"the run of {build} in {folder} did not finish: {'; '.join(summary.shortfalls)}")
        if not self.options.backends and not summary.shortfalls:
            # A build that merely lacks the faulty backend must not pass for the fix.
            backends = dict.fromkeys(target.backend for target in read_manifest(folder).targets)
            self.options = replace(self.options, backends=list(backends))
        return Tried(build, folder, summary.cases, summary.failing, "; ".join(summary.shortfalls) or None)
