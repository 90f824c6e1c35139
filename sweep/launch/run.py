"""The two ways in: a new run, and the rest of an old one.

Each starts the controller first and imports what is heavy afterwards, so that Ray loads on another core meanwhile.
"""

from __future__ import annotations

import dataclasses
from pathlib import Path

from sweep.fleet.link import Link
from sweep.fleet.model import EMBEDDED, Cluster
from sweep.launch import flags
from sweep.launch.request import Progress, RunRequest
from sweep.store import folder as folders


def run_sweep(request: RunRequest, progress: Progress | None = None) -> Path:
    """Returns the run's folder, complete or not: `summary.summarize` tells. A SweepError means that nothing ran."""
    progress = progress or Progress()
    flags.check(request)
    if request.out is not None:
        folders.refuse_occupied(request.out)
    cluster = EMBEDDED if request.cluster is None else _read_cluster(request.cluster)
    with Link(cluster) as link:
        from sweep.launch.collect import collect
        from sweep.launch.prepare import prepare

        manifest, work = prepare(request, cluster, link, progress)
        folder = folders.make(request.out)
        with folders.held(folder):
            folders.refuse_occupied(folder)
            collect(folder, manifest, work, link, progress)
    return folder


def resume_sweep(
    folder: Path,
    address: str | None = None,
    workers: int | None = None,
    wait: float = 0,
    progress: Progress | None = None,
) -> None:
    """Runs what the folder lacks. `address`, or a cluster file that has one, finds the cluster if it has moved."""
    from sweep.launch.collect import collect
    from sweep.launch.remainder import lacking, prepare_remainder
    from sweep.store.recovery import take_stock
    from sweep.store.runs import read_manifest
    from sweep.store.writer import Writer

    progress = progress or Progress()
    flags.check_capacity(workers, wait)
    moved = None if address is None else _read_cluster(address)
    read_manifest(folder)  # So that no lock is left in a folder that is not a run's.
    with folders.held(folder):
        manifest = read_manifest(folder)
        holdings = take_stock(folder, manifest)
        for loss in holdings.losses:
            progress.note(f"{loss}; its cases will run again")
        shares = lacking(manifest, holdings)
        if not shares:
            progress.note(f"{folder} lacks nothing")
            if not manifest.complete or manifest != read_manifest(folder):
                Writer(folder, manifest).finish(None)
            return
        cluster = Cluster.from_json(manifest.cluster)
        if moved:
            cluster = dataclasses.replace(cluster, address=moved.address, path=moved.path)
        with Link(cluster) as link:
            work = prepare_remainder(manifest, shares, cluster, wait, link, progress)
            manifest.cluster = dataclasses.asdict(cluster)
            collect(folder, manifest, dataclasses.replace(work, workers=workers), link, progress)


def _read_cluster(text: str) -> Cluster:
    from sweep.fleet.clusterfile import read_cluster

    return read_cluster(text)
