"""Defines `sweep cluster up|status|down`."""

from pathlib import Path
from typing import Annotated

import typer

from sweep.cli.output import say, show_table

_File = Annotated[str, typer.Argument(metavar="FILE", help="A cluster file with `address: local`, or a shipped stem.")]


def up(file: _File) -> None:
    """Start a cluster on this machine, with a node for each pool.

    Runs with --cluster FILE use it until `down`. It listens on loopback only, and asks for a token.

    Example: sweep cluster up cpu-generations
    """
    from sweep.fleet.clusterfile import read_cluster
    from sweep.fleet.connect import local_cluster

    standing, started = local_cluster.up(read_cluster(file))
    say(f"{'Started' if started else 'Already up'}, at {standing.address}. Its token is in {standing.token_file}.")
    status(file)


def status(file: Annotated[str, typer.Argument(metavar="FILE|ADDRESS", help="Any cluster.")]) -> None:
    """Show a cluster's nodes by pool.

    Example: sweep cluster status cpu-generations
    """
    from sweep.fleet.census import take_census
    from sweep.fleet.clusterfile import read_cluster
    from sweep.fleet.pools import hardware_name

    census = take_census(read_cluster(file))
    groups = [(pool.name, ", ".join(pool.backends), census.members(pool)) for pool in census.pools]
    show_table(
        ("pool", "backends", "node", "address", "CPUs", "GPUs", "hardware"),
        [
            (name, backends, node.name, node.address, node.cpus, node.gpus, hardware_name(node))
            for name, backends, nodes in [*groups, ("(none)", "", census.unpooled)]
            for node in nodes
        ],
    )
    for lack in filter(None, map(census.lack, census.pools)):
        say(f"warning: {lack}")


def down(file: _File) -> None:
    """End what `up` started for a file, and nothing else.

    Example: sweep cluster down cpu-generations
    """
    from sweep.fleet.clusterfile import read_cluster
    from sweep.fleet.connect import local_cluster

    # The path is tried first, since the file may have been changed or removed since `up`.
    ended = local_cluster.down(Path(file).expanduser())
    ended = ended or local_cluster.down(local_cluster.own_file(read_cluster(file)))
    say(f"Ended the cluster of {file}." if ended else f"{file} is not up.")
