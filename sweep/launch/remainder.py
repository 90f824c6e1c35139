"""Checks that the rest of a run can be done with the same builds as the part that is stored."""

import dataclasses
from collections.abc import Sequence

from sweep.builds import install
from sweep.builds.source import Source
from sweep.errors import SweepError
from sweep.fleet.cluster import Cluster
from sweep.fleet.link import Link
from sweep.fleet.messages import Share, Survey
from sweep.launch.options import Progress
from sweep.launch.targets import Deployment, obstacle, prepare_builds
from sweep.store.manifest import BuildEntry, Manifest
from sweep.version import __version__

_REMEDY = "Its results must not be mixed with those that are there. Put the old one back, or start a new run."


def prepare_remainder(
    manifest: Manifest, shares: Sequence[Share], cluster: Cluster, wait: float, link: Link, progress: Progress
) -> Deployment:
    """Makes ready the pools and builds that have work left, and refuses a build that has changed."""
    if manifest.sweep_version != __version__:
        progress.note(f"this run was begun by sweep {manifest.sweep_version}, and this is {__version__}")
    targets = list(dict.fromkeys(share.target for share in shares))
    entries = {build.name: build for build in manifest.builds}
    sources = {name: _unchanged(entries[name]) for name in dict.fromkeys(target.build for target in targets)}
    pools, builds = [], {}
    for pool in cluster.pools:
        if own := [target for target in targets if target.pool == pool.name]:
            pools.append(dataclasses.replace(pool, backends=tuple(dict.fromkeys(target.backend for target in own))))
            builds[pool.name] = [sources[name] for name in dict.fromkeys(target.build for target in own)]
    survey = Survey(dataclasses.replace(cluster, pools=tuple(pools)), (), builds, wait=wait)
    deployment = prepare_builds(survey, link, progress)
    for target in targets:
        info, recorded = deployment.infos[target.pool][target.build], entries[target.build].version
        if info.version != recorded:
            raise SweepError(f"build '{target.build}' has changed from {recorded} to {info.version}. {_REMEDY}")
        if reason := obstacle(target.build, info, target.backend):
            raise SweepError(f"pool '{target.pool}': {reason}")
    return deployment


def _unchanged(entry: BuildEntry) -> Source:
    source = install.recorded(entry.name, entry.source, entry.identity)
    if source.identity != entry.identity:
        raise SweepError(f"build '{entry.name}' has changed since this run began. {_REMEDY}")
    return source
