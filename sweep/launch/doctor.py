"""Checks for `sweep doctor` that this machine, or a cluster, has what a run would need."""

import dataclasses
import functools
import json
import platform
import tempfile
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

from sweep.builds import install
from sweep.builds.checkup import Finding, attempt, check_build, check_cards, check_machine, check_process
from sweep.builds.source import Source
from sweep.errors import SweepError
from sweep.fleet import hardware
from sweep.fleet.census import check_nodes, take_census
from sweep.fleet.cluster import LOCAL, Cluster
from sweep.fleet.clusterfile import read_cluster
from sweep.fleet.connect import local_cluster
from sweep.framework.queries import BuildInfo
from sweep.launch.options import RunOptions
from sweep.launch.run import run_sweep
from sweep.launch.summary import summarize
from sweep.launch.targets import choose_builds
from sweep.shipped import shipped
from sweep.text import count
from sweep.version import __version__

# This spec of one case is run to show that a whole run works.
_TRIAL = {"op": "FullyConnected", "params": {"num_hidden": 3}, "inputs": {"data": [2, 4]}, "grad_req": ["write"]}


def examine(cluster_name: str | None, builds: Sequence[str]) -> Iterator[Finding]:
    """Yields a finding for each check. It installs only the builds that are named, and otherwise tries cached ones."""
    cluster = read_cluster(cluster_name or LOCAL)
    named = [install.parse_source(name) for name in builds]
    defaults = choose_builds(RunOptions(), cluster)
    yield Finding("sweep", "ok", f"{__version__}, Python {platform.python_version()}, Ray {version('ray')}")
    yield Finding("examples", "ok", f"{shipped('specs')}, {shipped('clusters')}")
    if named:
        defaults = dataclasses.replace(defaults, builds=named, pool_builds={})
    # Without a running cluster to ask, the checks are made on this machine.
    if cluster.is_local and not (cluster.path and local_cluster.running(Path(cluster.path))):
        used = {s: None for pool in cluster.pools for s in defaults.builds_of(pool)}
        yield from _examine_machine(cluster, list(used), install_missing=bool(named))
        return
    try:
        census = take_census(cluster)
    except SweepError as error:
        yield Finding("cluster", "mend", str(error))
        return
    if not census.nodes:
        yield Finding("cluster", "mend", f"{census.address} has no node with a CPU. Join some with `ray start`.")
        return
    yield Finding("cluster", "ok", f"{census.address}, {count(len(census.nodes), 'node')}")
    for pool in census.pools:
        lack = census.lack(pool)
        yield Finding(f"pool {pool.name}", "mend" if lack else "ok", lack or count(len(census.members(pool)), "node"))
    by_pool = {pool.name: defaults.builds_of(pool) for pool in census.pools}
    yield from check_nodes(cluster, census, by_pool, install=bool(named))


def _examine_machine(cluster: Cluster, sources: Sequence[Source], install_missing: bool) -> Iterator[Finding]:
    """Checks this machine and each of these builds on it, and ends with a trial run."""
    machine = hardware.describe()
    parts = [machine["processor"], count(machine["cores"], "core"), *machine["instruction_sets"][:1]]
    yield Finding("hardware", "ok", ", ".join([*parts, *(machine["gpus"] or ["no NVIDIA GPU"])]))
    yield from check_machine()
    for pool in cluster.pools:
        if cluster.path and pool.backends == ("gpu",) and not machine["gpus"]:
            yield Finding(f"pool {pool.name}", "mend", "it needs an NVIDIA GPU and its driver, and finds neither here.")
    working = []
    for source in sources:
        ready = install_missing or install.is_installed(source)
        finding = check_build(source.name, functools.partial(_import_afresh, source) if ready else None)
        yield finding
        if finding.state == "ok":
            working.append(source)
            build = install.ensure(source)
            yield from check_process(build, [pool.env for pool in cluster.pools])
            yield from check_cards(build)
    if working:
        yield attempt("a run", functools.partial(_try_a_run, working[0]))
    else:
        yield Finding("a run", "skipped", "it needs a build that works.")


def _import_afresh(source: Source) -> BuildInfo:
    # A library may have gone since the build last described itself.
    return install.import_build(install.ensure(source))


def _try_a_run(source: Source) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        spec = Path(scratch, "trial.yaml")
        spec.write_text(json.dumps(_TRIAL))
        cluster = Path(scratch, "cluster.yaml")
        cluster.write_text(
            json.dumps(
                {"address": "local", "pools": [{"name": "local", "backends": ["native"], "env": source.loader_env}]}
            )
        )
        options = RunOptions([str(spec)], [source.name], ["native"], out=Path(scratch, "run"))
        folder = run_sweep(dataclasses.replace(options, cluster=str(cluster)) if source.loader_env else options)
        summary = summarize(folder)
    if summary.shortfalls:
        raise SweepError(" ".join(summary.shortfalls))
    if summary.failing:
        raise SweepError(f"{source.name} fails a plain FullyConnected. `sweep run fully-connected` shows how.")
    return "Ray started, and one case passed"
