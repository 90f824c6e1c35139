"""Turns a run's options into its manifest and its work. Every mistake is found here, before anything runs."""

import dataclasses
import hashlib
import itertools
import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import TypeVar

from sweep.builds.attachments import as_source
from sweep.builds.install import DEFAULT_BUILD
from sweep.fleet import shards
from sweep.fleet.cluster import Cluster
from sweep.fleet.link import Link
from sweep.fleet.messages import AskBuild, Share, Work, sources_of
from sweep.fleet.worker import onsite
from sweep.framework import switches as switching
from sweep.launch.options import Progress, RunOptions
from sweep.launch.targets import Deployment, choose_builds, choose_targets, local_builds, prepare_builds
from sweep.model.case import Target
from sweep.spec.builds import catalog_of
from sweep.spec.catalog import Catalog
from sweep.spec.load import load_specs
from sweep.spec.source import PointSource
from sweep.store.location import without_credentials
from sweep.store.manifest import BuildEntry, Manifest, SpecEntry, TargetEntry, now
from sweep.version import __version__

_Answer = TypeVar("_Answer")


def prepare(options: RunOptions, cluster: Cluster, link: Link, progress: Progress) -> tuple[Manifest, Work]:
    failed = None
    if options.failed:
        # The import is late because it loads DuckDB.
        from sweep.launch.failed import read_failed

        failed = read_failed(options.failed)
        options = failed.as_defaults(options)
    survey = choose_builds(options, cluster)
    # Specs whose operators have records are checked before any build is installed, or any node is asked.
    deployment = cache(lambda: prepare_builds(survey, link, progress))
    here = [source.source for source in (local_builds(survey) if link.embedded else sources_of(survey))]
    # A cluster's builds may not run on this machine, which has to read the specs' own files all the same.
    if not link.embedded:
        here.append(DEFAULT_BUILD)
    with catalog_of(here, eager=True, say=progress.note) as local:
        catalog = local if link.embedded else _remote_catalog(deployment, link, progress, local)
        if failed and not options.specs:
            specs = failed.stored_specs(options, progress.note)
        else:
            specs = load_specs(options.specs, options, catalog)
            specs = failed.with_stored_ids(specs) if failed else specs
    specs = failed.among(specs, progress.note) if failed else specs
    targets = choose_targets(deployment(), survey.backends)
    for name in options.builds:
        if name not in deployment().sources:
            progress.note(f"--build {name} runs nowhere, since every pool has a --pool-build")

    manifest = new_manifest(options, specs, deployment(), targets)
    work = work_for(manifest, lacking_shares(manifest, specs, {}), deployment(), options.workers, options.wait)
    return manifest, dataclasses.replace(work, broad_first=options.budget is not None)


def _remote_catalog(deployment: Callable[[], Deployment], link: Link, progress: Progress, local: Catalog) -> Catalog:
    """Makes a catalog that asks the cluster's nodes, which may be the only machines that can import the builds."""

    def ask(question: Callable[..., _Answer], build: str, *arguments: object) -> _Answer:
        pool = next(pool for pool in deployment().cluster.pools if build in deployment().infos[pool.name])
        answer: _Answer = link.ask(AskBuild(pool, deployment().sources[build], question, arguments), progress.note)
        return answer

    return Catalog(
        lambda: {name: info.operators for name, info in deployment().builds.items()},
        partial(ask, onsite.signature),
        partial(ask, onsite.block_refusal),
        local.ask,
        eager=True,
    )


def lacking_shares(
    manifest: Manifest, specs: Sequence[PointSource], stored: Mapping[tuple[str, Target, int], Sequence[int]]
) -> list[Share]:
    """Lists the work that is left, given the indices of the points that are `stored` for each spec, target and seed."""
    turns, shares = _turns(specs), []
    for seed, target in itertools.product(manifest.seeds, manifest.targets):
        for spec, entry in zip(specs, manifest.specs, strict=True):
            done = stored.get((spec.name, target.key, seed), ())
            if target.backend in spec.backends and len(done) < entry.points:
                left = entry.points - len(done), entry.cases - sum(map(spec.cases_at, done))
                shares.append(Share(spec, target.key, *left, (*manifest.shard, turns[spec.name]), done, seed))
    return shares


def _turns(specs: Sequence[PointSource]) -> dict[str, int]:
    """Numbers the specs by name for `shards.dealt`, so that shards agree whatever the order of their arguments."""
    return {name: turn for turn, name in enumerate(sorted(spec.name for spec in specs))}


def work_for(
    manifest: Manifest, shares: Sequence[Share], deployment: Deployment, workers: int | None, wait: float
) -> Work:
    versions = {build.name: build.version for build in manifest.builds}
    gpus = max(
        (deployment.builds[share.target.build].gpus for share in shares if share.target.backend == "gpu"), default=0
    )
    return Work(
        deployment.cluster,
        shares,
        deployment.sources,
        versions,
        manifest.timeout,
        workers,
        wait,
        deployment.ready,
        gpus,
        files={item: as_source(item) for share in shares for item in share.spec.files.attachments},
    )


def new_manifest(
    options: RunOptions, specs: Sequence[PointSource], deployment: Deployment, targets: Sequence[Target]
) -> Manifest:
    shard, turns = options.shard_numbers(), _turns(specs)
    spec_entries = [SpecEntry.of(spec, *shards.count(spec, *shard, turns[spec.name])) for spec in specs]
    builds = [
        BuildEntry(
            name=name,
            source=deployment.sources[name].source,
            identity=deployment.sources[name].identity,
            version=info.version,
            features=info.features,
        )
        for name, info in deployment.builds.items()
    ]
    target_entries = [_target_entry(target, deployment.cluster, bool(options.backends)) for target in targets]
    seeds = list(dict.fromkeys(options.seeds)) or [0]
    return Manifest(
        sweep_version=__version__,
        sweep_id=_sweep_id(spec_entries, builds, target_entries, seeds),
        command=list(map(without_credentials, options.command)),
        started=now(),
        seed=seeds[0],
        further_seeds=seeds[1:],
        timeout=options.timeout,
        shard=shard,
        cluster=dataclasses.asdict(deployment.cluster),
        specs=spec_entries,
        builds=builds,
        targets=target_entries,
    )


def _target_entry(target: Target, cluster: Cluster, requested: bool) -> TargetEntry:
    pool = next(pool for pool in cluster.pools if pool.name == target.pool)
    chosen = switching.switches(target.backend, pool.threads)
    in_force = {name: pool.env.get(name, value) for name, value in chosen.items()} | switching.selectors(target.backend)
    return TargetEntry(**target._asdict(), threads=pool.threads, env=pool.env, switches=in_force, requested=requested)


def _sweep_id(specs: list[SpecEntry], builds: list[BuildEntry], targets: list[TargetEntry], seeds: list[int]) -> str:
    """Hashes all that the shards of one sweep must have in common, in a way that ignores the order of arguments."""
    parts = [
        *(json.dumps(spec.definition) for spec in specs),
        *(json.dumps([build.name, build.identity, build.version]) for build in builds),
        *(json.dumps(target.model_dump(exclude={"requested"}), sort_keys=True) for target in targets),
    ]
    return hashlib.sha256(json.dumps([*sorted(seeds), *sorted(parts)]).encode()).hexdigest()[:16]
