"""Settles which builds run on which backends in which pools. Nothing that was asked for is dropped or swapped.

Ray is embedded if the run starts its own on this machine, as it does without `--cluster`. A `Source` says how to
install a build. A `Survey` lists the builds of each pool, and is sent to the controller over a `Link`.
"""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sweep.builds import install
from sweep.builds.build import Build
from sweep.builds.source import Source
from sweep.errors import SweepError, nearest
from sweep.fleet.cluster import EMBEDDED, Cluster, Pool
from sweep.fleet.link import Link
from sweep.fleet.messages import Survey, Surveyed
from sweep.framework.queries import BuildInfo
from sweep.launch.options import Progress, RunOptions
from sweep.model.case import Target
from sweep.spec import names


@dataclass
class Deployment:
    """The pools and the builds with which a run takes place."""

    # The cluster has only the pools of this run.
    cluster: Cluster
    sources: dict[str, Source]
    # This is what each build says about itself, by pool and then by build.
    infos: Mapping[str, Mapping[str, BuildInfo]]
    # If Ray is embedded, these builds have been made ready on this machine.
    ready: dict[str, Build] = field(default_factory=dict)
    # This has the name of each pool's baseline, and what that says about itself. `sources` has the baselines too.
    baselines: Mapping[str, tuple[str, BuildInfo]] = field(default_factory=dict)

    @property
    def builds(self) -> dict[str, BuildInfo]:
        return {name: info for own in self.infos.values() for name, info in own.items()}

    def baseline_of(self, target: Target) -> str | None:
        """Returns the name of the pool's baseline, if there is one and it can run on the target's backend."""
        baseline = self.baselines.get(target.pool)
        return baseline[0] if baseline and not obstacle(*baseline, target.backend) else None


def choose_builds(options: RunOptions, cluster: Cluster) -> Survey:
    """Chooses each pool's builds, as far as that is possible before the cluster is reached."""
    backends = names.from_flag("--backend", options.backends, names.backend)
    flagged, flagged_baselines = options.builds_by_pool(), options.baselines_by_pool()
    if cluster.pools:
        _check_pool_names(flagged, flagged_baselines, cluster.pools)
        _check_backends_offered(backends, cluster.pools)
    own = {name: _parsed(builds) for name, builds in flagged.items()}
    for pool in _wanted_pools(cluster, backends):
        if pool.builds and pool.name not in own:
            if options.builds:
                raise SweepError(
                    f"{cluster.path}: pool '{pool.name}' would run its own {', '.join(pool.builds)} in place of "
                    f"--build. Say what it is to run, with --pool-build {pool.name}=BUILD."
                )
            own[pool.name] = [_beside(cluster, name) for name in pool.builds]
    common = _parsed(options.builds or [install.DEFAULT_BUILD])
    baseline = None if options.baseline_build is None else install.parse_source(options.baseline_build)
    own_baselines = {pool: install.parse_source(name) for pool, name in flagged_baselines.items()}
    return Survey(cluster, common, own, backends, options.wait, baseline, own_baselines)


def local_builds(survey: Survey) -> list[Source]:
    """Lists the builds and the baselines that a cluster will run, if its pools are known without asking it."""
    pools = _wanted_pools(survey.cluster, survey.backends)
    return list(dict.fromkeys(s for pool in pools for s in survey.needed_by(pool)))


def prepare_builds(survey: Survey, link: Link, progress: Progress) -> Deployment:
    """Makes the builds ready and has them describe themselves: here if Ray is embedded, or else on the nodes."""
    ready: dict[str, Build] = {}
    if link.embedded:
        pools = _wanted_pools(survey.cluster, survey.backends)
        ready = {source.name: install.ensure(source, progress.note) for source in local_builds(survey)}
        described = {name: install.info(build) for name, build in ready.items()}
        found = Surveyed(
            pools, {pool.name: {s.name: described[s.name] for s in survey.needed_by(pool)} for pool in pools}
        )
    else:
        found = link.ask(survey, progress.note)
        if not survey.cluster.pools:
            _check_backends_offered(survey.backends, found.pools)
            _check_pool_names(survey.pool_builds, survey.pool_baselines, found.pools)
    versions: dict[str, str] = {}
    for pool_name, own in found.infos.items():
        for name, info in own.items():
            if info.version != (other := versions.setdefault(name, info.version)):
                raise SweepError(
                    f"build '{name}' is {info.version} in pool '{pool_name}', and {other} in another. "
                    "Pin its version, or name a wheel file."
                )
    baselines = {pool.name: source.name for pool in found.pools if (source := survey.baseline_of(pool))}
    return Deployment(
        dataclasses.replace(survey.cluster, pools=tuple(found.pools)),
        {source.name: source for pool in found.pools for source in survey.needed_by(pool)},
        {pool.name: {s.name: found.infos[pool.name][s.name] for s in survey.builds_of(pool)} for pool in found.pools},
        ready,
        {pool: (name, found.infos[pool][name]) for pool, name in baselines.items()},
    )


def choose_targets(deployment: Deployment, backends: Sequence[str]) -> list[Target]:
    """Lists the targets to run. Without `backends`, it takes each one that both the build and the pool can run."""
    targets = []
    for pool in deployment.cluster.pools:
        # A pool is declared if a cluster file lists it. The others were formed from the nodes' hardware, or are local.
        declared = not pool.formed and pool not in EMBEDDED.pools
        for name, info in deployment.infos[pool.name].items():
            reasons = {backend: obstacle(name, info, backend) for backend in _wanted_backends(pool, backends)}
            runnable = [backend for backend, reason in reasons.items() if not reason]
            # A GPU that the cluster file promises and the build could use must not go unused in silence.
            promised = backends or (["gpu"] if declared and "gpu" in info.backends else [])
            for backend, reason in reasons.items():
                if reason and (backend in promised or not runnable):
                    where = f"pool '{pool.name}': " if pool not in EMBEDDED.pools else ""
                    other = f" --pool-build {pool.name}=BUILD gives this pool a build of its own." if where else ""
                    raise SweepError(where + reason + other)
            targets += [Target(name, backend, pool.name) for backend in runnable]
    return targets


def lost_targets(deployment: Deployment, backends: Sequence[str], targets: Sequence[Target]) -> list[Target]:
    """Lists the targets that are not among those to run because their build lacks a backend that its baseline has."""
    possible = (
        Target(name, backend, pool.name)
        for pool in deployment.cluster.pools
        for name in deployment.infos[pool.name]
        for backend in _wanted_backends(pool, backends)
    )
    return [target for target in possible if target not in targets and deployment.baseline_of(target)]


def obstacle(name: str, info: BuildInfo, backend: str) -> str | None:
    """Says why a build cannot run on a backend, or returns None if it can."""
    if backend == "mkldnn" and backend not in info.backends:
        return f"build '{name}' has no MKLDNN. Use --backend native, or a build that has it (before 1.7, mxnet-mkl)."
    if backend == "gpu" and backend not in info.backends:
        return f"build '{name}' has no CUDA, so it cannot run on gpu. Use a CUDA build, such as mxnet-cu112==1.9.1."
    if backend == "gpu" and not info.gpus:
        return f"build '{name}' sees no GPU. Check the card and its NVIDIA driver with nvidia-smi."
    return None


def _wanted_backends(pool: Pool, backends: Sequence[str]) -> list[str]:
    return [backend for backend in pool.backends if not backends or backend in backends]


def _wanted_pools(cluster: Cluster, backends: Sequence[str]) -> list[Pool]:
    return [pool for pool in cluster.pools if _wanted_backends(pool, backends)]


def _parsed(builds: Sequence[str]) -> list[Source]:
    return [install.parse_source(name) for name in dict.fromkeys(builds)]


def _beside(cluster: Cluster, name: str) -> Source:
    """Reads a build's name from a cluster file. A relative path is looked for beside that file first."""
    path = Path(cluster.path or ".").parent / name
    if ("/" in name or name.lower().endswith(".whl")) and os.path.exists(path):
        return dataclasses.replace(install.parse_source(str(path)), name=name)
    try:
        return install.parse_source(name)
    except SweepError as error:
        raise SweepError(f"{cluster.path}: {error}") from None


def _check_pool_names(builds: Iterable[str], baselines: Iterable[str], pools: Sequence[Pool]) -> None:
    known = [pool.name for pool in pools]
    for flag, named in (("--pool-build", builds), ("--pool-baseline", baselines)):
        for name in named:
            if name not in known:
                raise SweepError(f"{flag}: there is no pool '{name}'. {nearest(name, known)}")


def _check_backends_offered(backends: Sequence[str], pools: Sequence[Pool]) -> None:
    for backend in backends:
        if not any(backend in pool.backends for pool in pools):
            offered = "".join(f" Pool '{pool.name}' runs {', '.join(pool.backends)}." for pool in pools)
            raise SweepError(f"--backend {backend}: no pool of the cluster runs it.{offered}")
