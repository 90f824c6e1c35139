"""A target as this process sees it: a warm probe, and a way to have it run cases."""

from __future__ import annotations

import atexit
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sweep.builds import backends
from sweep.builds.model import Build
from sweep.builds.supervise import Died, Hung, Probe, ProbeFailed
from sweep.check.compare import Results
from sweep.check.draw import Values
from sweep.probe import wire
from sweep.runner import refusals

# Each holds an imported MXNet, about 200 MB.
_WARM_PROBES = 4


@dataclass(frozen=True)
class Setup:
    build: Build
    backend: str
    env: dict[str, str] = field(default_factory=dict)
    threads: int = 1
    seed: int = 0
    # Seconds, for each case.
    timeout: float = 60


class Call(NamedTuple):
    inputs: Mapping[str, Values]
    heads: Sequence[Values]


class Order(NamedTuple):
    """One case as the probe runs it."""

    mode: str
    phase: str
    dtype: str
    # By input or parameter.
    requests: Mapping[str, str]
    calls: Sequence[Call]
    buffers: Mapping[str, Values]
    # For the build's own random numbers, where the subject may use them. Each further call has the next seed.
    seed: int | None = None
    recovery: bool = False


class Failure(NamedTuple):
    # `error`, `unsupported`, `crash`, `timeout`, `inconclusive`, or `killed` from outside.
    kind: str
    message: str


@dataclass
class Observation:
    calls: list[Results] = field(default_factory=list)
    failure: Failure | None = None
    kernel_forward: str = ""
    kernel_backward: str = ""
    seconds: float = 0.0
    # For `check: recovery`, each failure that was provoked.
    provoked: list[dict[str, Any]] = field(default_factory=list)
    # How many cases its process had run, and whether the build had refused one of them.
    earlier: int = 0
    after_refusal: bool = False


class Bench:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self._gpu = setup.backend == "gpu"
        env = backends.switches(setup.backend, setup.threads) | setup.env | backends.selectors(setup.backend)
        self.probe = Probe(setup.build, env, forks=setup.threads == 1 and not self._gpu)
        self.probe.start()
        # Whether MXNet's own output is kept, for `probe.take_output`.
        self.echo = False
        self._spec: str | None = None
        self._earlier, self._refused = 0, False
        self._operators: dict[tuple[str, ...], tuple[str, dict[str, Any]] | None] = {}

    def begin(self, spec: str) -> None:
        """Before each point. No process serves two specs, so one operator never takes the blame for another."""
        if self._spec is None and self._gpu:
            answer = self.ask(do="device")
            if isinstance(answer, Failure):
                remedy = "Use a CUDA build, such as mxnet-cu112==1.9.1, on a node with an NVIDIA GPU and driver."
                raise ProbeFailed(f"{self.setup.build.name} cannot run on gpu: {answer.message}. {remedy}")
        if self._refused or (self._earlier and spec != self._spec):
            self.renew()
        self._spec = spec
        self.probe.take_output()

    def renew(self) -> None:
        self.probe.renew()
        self._earlier, self._refused = 0, False

    def _ended(self, how: Died | Hung) -> Failure:
        self._earlier, self._refused = 0, False
        if isinstance(how, Hung):
            return Failure("timeout", str(how))
        return Failure("killed" if how.from_outside else "crash", refusals.with_last_words(str(how), how.output))

    def ask(self, **request: Any) -> Any:
        """The answer, or the Failure that a fresh process confirmed."""
        for _ in range(3):
            fresh = not self._earlier
            try:
                reply = self.probe.ask({**request, "gpu": self._gpu}, max(self.setup.timeout, 30))
                if "answer" in reply:
                    return reply["answer"]
                failure = Failure(*refusals.classify(reply["error"]))
            except (Died, Hung) as ended:
                failure = self._ended(ended)
            self.renew()
            if fresh and failure.kind != "killed":
                break
        return failure

    def operator(self, names: tuple[str, ...]) -> tuple[str, dict[str, Any]] | None:
        """The first of the names that this build knows, with its registry entry."""
        if names not in self._operators:
            answer = self.ask(do="operator", names=names)
            if isinstance(answer, Failure):
                raise ProbeFailed(f"{self.setup.build.name} cannot list its operators: {answer.message}")
            self._operators[names] = answer
        return self._operators[names]

    def run(self, subject: Mapping[str, Any], orders: Sequence[Order]) -> list[Observation]:
        """Runs the orders in turn, going on in a new process after each error, crash or hang."""
        observed: list[Observation] = []
        while len(observed) < len(orders):
            self._run_until_failure(subject, orders[len(observed) :], observed)
        return observed

    def _run_until_failure(self, subject: Mapping[str, Any], orders: Sequence[Order], into: list[Observation]) -> None:
        arrays, cases = _number_arrays(orders)
        job: dict[str, Any] = {"do": "run", "subject": subject, "arrays": list(map(wire.pack, arrays)), "cases": cases}
        job |= {"gpu": self._gpu, "echo": self.echo, "go_on_after": refusals.GO_ON_AFTER}
        replies = self.probe.replies(job, self.setup.timeout)
        for _ in orders:
            seen = Observation(earlier=self._earlier, after_refusal=self._refused)
            into.append(seen)
            try:
                reply = next(replies)
            except (Died, Hung) as ended:
                seen.failure = self._ended(ended)
                seen.seconds = self.setup.timeout if isinstance(ended, Hung) else 0.0
                return
            arrays.extend(map(wire.unpack, reply["new"]))
            _read(reply, arrays, seen)
            self._earlier += 1
            self._refused |= seen.failure is not None
            if reply["last"]:
                self.renew()
                return


def _number_arrays(orders: Sequence[Order]) -> tuple[list[Values], list[dict[str, Any]]]:
    """The orders' arrays, each once, and the orders with numbers in their place."""
    arrays: list[Values] = []
    numbers: dict[int, int] = {}
    calls: dict[int, list[dict[str, Any]]] = {}

    def number(array: Values) -> int:
        if id(array) not in numbers:
            numbers[id(array)] = len(arrays)
            arrays.append(array)
        return numbers[id(array)]

    def numbered(named: Mapping[str, Values]) -> dict[str, int]:
        return {name: number(array) for name, array in named.items()}

    cases = []
    for order in orders:
        if id(order.calls) not in calls:
            calls[id(order.calls)] = [
                {"inputs": numbered(call.inputs), "heads": list(map(number, call.heads))} for call in order.calls
            ]
        cases.append(order._asdict() | {"calls": calls[id(order.calls)], "buffers": numbered(order.buffers)})
    return arrays, cases


def _read(reply: dict[str, Any], arrays: list[Values], seen: Observation) -> None:
    seen.kernel_forward, seen.kernel_backward, seen.seconds = reply["forward"], reply["backward"], reply["seconds"]
    seen.provoked = reply.get("provoked", [])
    seen.calls = [
        Results(
            [arrays[number] for number in call["outputs"]],
            {name: arrays[number] for name, number in call["gradients"].items()},
            {name: arrays[number] for name, number in call["changed"].items()},
        )
        for call in reply["calls"]
    ]
    if reply["error"]:
        kind, message = refusals.classify(reply["error"])
        seen.failure = Failure(kind, f"{reply['stage']}: {message}")


_benches: dict[str, Bench] = {}


def bench_for(setup: Setup) -> Bench:
    """Kept from task to task, the least recently used going first."""
    key = repr((setup.build, setup.backend, sorted(setup.env.items()), setup.threads))
    bench = _benches.pop(key, None) or Bench(setup)
    bench.setup = setup
    # A GPU that Ray has since given to another task must not stay occupied.
    for other in [name for name, kept in _benches.items() if kept.setup.backend == "gpu"]:
        _benches.pop(other).probe.close()
    while len(_benches) >= _WARM_PROBES:
        _benches.pop(next(iter(_benches))).probe.close()
    _benches[key] = bench
    return bench


@atexit.register
def close_probes() -> None:
    while _benches:
        _benches.popitem()[1].probe.close()
