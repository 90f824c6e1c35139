"""Real run folders, written by the store from real specs, with verdicts that a test plants."""

import tempfile
from collections import Counter
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from sweep.defects.find import find_defects
from sweep.model.verdict import TensorResult, Verdict
from sweep.spec.builds import catalog_of
from sweep.spec.filter import Overrides
from sweep.spec.load import load_specs
from sweep.store import rows
from sweep.store.manifest import BuildEntry, Manifest, SpecEntry, TargetEntry, now
from sweep.store.reader import open_results
from sweep.store.writer import Writer

# 24 points and 432 cases.
SMALL = """
name: small
op: Convolution
axes: {channels: [1, 16, 64], kernel: [3, 5], stride: [1, 2], no_bias: [true, false]}
params: {kernel: "${[kernel]}", stride: "${[stride]}", num_filter: "${channels}", no_bias: "${no_bias}"}
inputs: {data: "${[2, channels, 7]}"}
"""
_ERRORS = {None: 0.001, "not_written": 4.0}
MKLDNN, NATIVE = ("mkldnn", "local"), ("native", "local")


@cache
def specs_of(text, strength=None):
    """A shipped stem, or YAML."""
    with tempfile.TemporaryDirectory() as scratch, catalog_of([], asks_builds=False) as catalog:
        path = Path(scratch) / "spec.yaml"
        path.write_text(text)
        return load_specs([str(path) if "\n" in text else text], Overrides(strength=strength), catalog)


def plant(
    folder,
    rule=None,
    spec=SMALL,
    places=(MKLDNN,),
    builds=("candidate",),
    seed=0,
    shard=(1, 1),
    stop_at=None,
    strength=None,
    day=None,
):
    """`rule` gets a case, with its axes, requests and settings as attributes. It returns None for a pass, a status,
    {tensor: symptom}, or a Verdict."""
    specs = specs_of(spec, strength)
    points = [(one, [one.point(index) for index in one.indices()][shard[0] - 1 :: shard[1]]) for one in specs]
    manifest = Manifest(
        sweep_version="0",
        sweep_id=repr((spec, places, builds, seed)),
        command=[],
        started=f"2026-01-{day:02}T02:00:00+00:00" if day else now(),
        seed=seed,
        timeout=60,
        shard=shard,
        specs=[
            SpecEntry(
                name=one.name,
                definition=one.to_json(),
                backends=one.backends,
                points=len(some),
                cases=sum(len(point.cases) for point in some),
            )
            for one, some in points
        ],
        builds=[BuildEntry(name=name, source=name, identity=name, version="1", features=[]) for name in builds],
        targets=[TargetEntry(build=name, backend=backend, pool=pool) for name in builds for backend, pool in places],
    )
    folder.mkdir(parents=True)
    writer = Writer(folder, manifest)
    for target in manifest.targets:
        where = {"build": target.build, "backend": target.backend, "pool": target.pool}
        for one, some in points:
            if target.backend in one.backends and some:
                judged = [(point, [_verdict(rule, one, point, case, where) for case in point.cases]) for point in some]
                judged = judged[:stop_at]
                data = rows.encode(judged, where | {"node": "host", "seed": seed})
                statuses = Counter(verdict.status for _, verdicts in judged for verdict in verdicts)
                writer.add(one.name, target.key, [data], statuses)
    writer.finish("interrupted")
    return folder


def _verdict(rule, spec, point, case, where):
    axes = spec.space.values(spec.space.choice(point.index))
    requests = {"data": None, "weight": None, "bias": None} | case.grad_req
    settings = {"mode": case.mode, "phase": case.phase, "dtype": case.dtype, "id": case.id, "point": point.index}
    found = rule and rule(SimpleNamespace(**axes | requests | settings | where, spec=spec.name, requests=case.grad_req))
    size = sum(value for value in axes.values() if type(value) is int)
    kernel = "convolution:jit:avx2" if where["backend"] == "mkldnn" else ""
    if isinstance(found, Verdict):
        return found
    if isinstance(found, str):
        symptom = found if found in ("error", "crash", "timeout") else None
        return Verdict(found, symptom=symptom, message=f"A planted {found}.", size=size)
    wrong = {name: symptom for name, symptom in (found or {}).items() if symptom}
    names = dict.fromkeys(["output", *(f"grad:{name}" for name, req in case.grad_req.items() if req != "null"), *wrong])
    tensors = tuple(TensorResult(name, _ERRORS.get(wrong.get(name), 5.0), 1.0, wrong.get(name)) for name in names)
    tensor, symptom = next(iter(wrong.items()), (None, None))
    status, message, ratio = ("mismatch", "A planted mismatch.", 5.0) if wrong else ("pass", None, 0.001)
    return Verdict(status, "reference", symptom, tensor, message, ratio, tensors, kernel, kernel, 0.001, size=size)


def wanted(request):
    return request in ("write", "add")


def bias_without_weight(case):
    """The defect of MKLDNN's convolution up to 1.5.0."""
    return {"grad:bias": case.weight == "null" and wanted(case.bias) and "not_written"}


def defects_of(*folders):
    with open_results(folders) as results:
        return find_defects(results)
