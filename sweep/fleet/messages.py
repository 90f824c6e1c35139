"""What the launcher and its controller say to each other. Imports nothing that a bare Ray node may lack."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sweep.fleet.cluster import Cluster, Node, Pool
from sweep.model.case import Target
from sweep.model.subject import Attachment

if TYPE_CHECKING:
    from sweep.builds.build import Build, Loaded
    from sweep.builds.source import Source
    from sweep.framework.queries import BuildInfo
    from sweep.judge.runner import Settings
    from sweep.model.case import Point
    from sweep.model.verdict import Verdict
    from sweep.spec.expand import Spec
    from sweep.store.form import FileForm

    Inspect = Callable[[Point, Sequence[Verdict], Target, Build, Settings], Sequence[object]]


@dataclass(frozen=True)
class Survey:
    """Asks which pools take part, and what their nodes say about their builds. The answer is `Surveyed`."""

    cluster: Cluster
    # For any pool that `pool_builds` does not name.
    builds: Sequence[Source]
    pool_builds: Mapping[str, Sequence[Source]]
    # Those asked for; empty for all.
    backends: Sequence[str] = ()
    wait: float = 0


@dataclass(frozen=True)
class Surveyed:
    pools: Sequence[Pool]
    # By pool, then by build.
    infos: Mapping[str, Mapping[str, BuildInfo]]


@dataclass(frozen=True)
class AskBuild:
    """The answer is what `question(build, *arguments)` returns on a node of the pool."""

    pool: Pool
    source: Source
    question: Callable[..., Any]
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class Call:
    """The answer is what the function returns in the process that is connected to the cluster."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Share:
    """What one spec still owes on one target, under one seed."""

    spec: Spec
    target: Target
    points: int
    cases: int
    # K and N of the shard, and the spec's turn in it.
    shard: tuple[int, int, int]
    # The points that are stored already, in order.
    stored: Sequence[int] = ()
    seed: int = 0


@dataclass(frozen=True)
class Work:
    """Asks for rows. The answer, once there is nothing more to be had, lists why any are missing."""

    cluster: Cluster
    shares: Sequence[Share]
    sources: Mapping[str, Source]
    # The version that every node must find for each build.
    versions: Mapping[str, str]
    timeout: float
    workers: int | None = None
    wait: float = 0
    # Where Ray is embedded: the builds that the launcher has made ready, and the GPUs that they see.
    ready: Mapping[str, Build] = field(default_factory=dict)
    gpus: int = 0
    # The specs' attachments, in the launcher's cache.
    files: Mapping[Attachment, Source] = field(default_factory=dict)
    # Whether to run a little of every spec first, since the run may be ended early.
    broad_first: bool = False
    # Called on the worker after each point. What it returns comes back as the rows' `findings`.
    inspect: Inspect | None = None
    # No batch is begun after this long.
    seconds: float = math.inf
    # With this, a worker makes the Parquet file of a large batch itself.
    form: FileForm | None = None


@dataclass(frozen=True)
class Rows:
    """All the cases of some points."""

    spec: str
    target: Target
    # Arrow data, or with `is_file` one Parquet file.
    data: Sequence[bytes]
    statuses: Mapping[str, int]
    findings: Sequence[Any] = ()
    is_file: bool = False


@dataclass(frozen=True)
class Joined:
    """A node is ready to work for these pools."""

    node: Node
    pools: Sequence[str]


@dataclass(frozen=True)
class Ran:
    """What a target's probe loaded on a node. It is sent before the first rows that come from there."""

    target: Target
    # The node's name, as the column `node` has it.
    node: str
    loaded: Loaded


@dataclass(frozen=True)
class Note:
    text: str


@dataclass(frozen=True)
class Slow:
    """Names a case that has been running for some seconds. It is sent again while that lasts."""

    text: str


@dataclass(frozen=True)
class Answer:
    value: Any


@dataclass(frozen=True)
class Failed:
    text: str


Request = Survey | AskBuild | Call | Work
# A request gets any number of the first five, then one `Answer` or `Failed`.
Event = Rows | Joined | Ran | Note | Slow | Answer | Failed
Emit = Callable[[Event], None]


def sources_of(request: Request) -> list[Source]:
    """The builds and the attachments that a request may have to bring to a node."""
    if isinstance(request, Survey):
        return [*request.builds, *(source for own in request.pool_builds.values() for source in own)]
    if isinstance(request, AskBuild):
        return [request.source]
    return [*request.sources.values(), *request.files.values()] if isinstance(request, Work) else []
