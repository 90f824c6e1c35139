"""Judges specs in this process, with real builds and no Ray."""

import zlib
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sweep.judge.point import judge_point
from sweep.judge.runner import Settings
from sweep.model.case import Case, Point
from sweep.model.verdict import Verdict
from sweep.spec.builds import catalog_of
from sweep.spec.filter import Overrides
from sweep.spec.load import load_specs
from tests import support


class Row(NamedTuple):
    point: Point
    case: Case
    verdict: Verdict


def load(name, build=support.DEFAULT_BUILD, **overrides):
    with catalog_of([support.need(build)], asks_builds=True, say=lambda text: None) as catalog:
        return load_specs([str(name)], Overrides(**overrides), catalog)


def written(folder, text, **overrides):
    path = folder / "spec.yaml"
    path.write_text(text)
    (spec,) = load(path, **overrides)
    return spec


def judge(spec, build, backend="native", **options):
    settings = Settings(backend, **options)
    points = [spec.point(index) for index in spec.indices()]
    return [
        Row(point, *pair)
        for point in points
        for pair in zip(point.cases, judge_point(point, build, settings), strict=True)
    ]


def statuses(rows):
    return {row.verdict.status for row in rows}


class Planted:
    """A real build in which `plant` puts one of the faults of planted/sitecustomize.py."""

    def __init__(self, build, folder):
        self._control = folder / "fault"
        self.plant("none")
        env = {"PYTHONPATH": str(Path(__file__).parent / "planted"), "PLANTED_FAULT": str(self._control)}
        self.build = replace(build, env=build.env | env)

    def plant(self, fault):
        self._control.write_text(fault)
        for flag in (".struck", ".once"):
            self._control.with_suffix(flag).unlink(missing_ok=True)

    @property
    def struck(self):
        """Whether the fault found something to spoil."""
        return self._control.with_suffix(".struck").exists()


def breaking(folder, source):
    """The variables under which a build is broken by this Python source, as broken/sitecustomize.py describes."""
    path = folder / f"broken-{zlib.crc32(source.encode())}.py"
    path.write_text(source)
    return {"PYTHONPATH": str(Path(__file__).parent / "broken"), "BROKEN_BY": str(path)}
