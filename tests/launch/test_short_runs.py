"""Several seeds, `--failed`, `--fail-fast` and `--budget`."""

from collections import Counter

import pytest

from tests import support
from tests.fleet.running import RELU, manifest, rows, write

pytestmark = [pytest.mark.ray, pytest.mark.usefixtures("default_build")]

# On MXNet 1.9.1, its request `add` fails.
REVERSE = "name: reverse\nop: reverse\nparams: {axis: 0}\naxes: {n: [2, 3]}\ninputs: {data: ['${n}', 3]}\n"
ENDLESS = f"name: endless\nop: sin\naxes: {{a: &n {list(range(1, 41))}, b: *n, c: *n}}\n"
ENDLESS += "inputs: {data: ['${a}', '${b}', '${c}']}\n"


def run(*arguments):
    return support.sweep("run", *arguments, "--workers", "1")


def test_each_seed_has_its_rows_and_what_failed_runs_again(tmp_path):
    specs, first, second = write(tmp_path / "s.yaml", f"{RELU}---\n{REVERSE}"), tmp_path / "first", tmp_path / "second"
    done = run(
        specs,
        "--backend",
        "native",
        "--seed",
        "3",
        "--seed",
        "4",
        "--where",
        "n > 1",
        "--where",
        "n < 4",
        "--out",
        first,
    )
    assert done.returncode == 1, done.stderr
    assert Counter(row["seed"] for row in rows(first)) == {3: 12, 4: 12}
    assert support.sweep("gate", first, "--known", "shipped").returncode == 0
    specs.unlink()

    assert run("--failed", first, "--out", second).returncode == 1
    failed = sorted((row["case_id"], row["seed"], row["backend"]) for row in rows(first) if row["status"] != "pass")
    assert sorted((row["case_id"], row["seed"], row["backend"]) for row in rows(second)) == failed
    assert len(failed) == 4


def test_fail_fast_ends_at_the_first_defect(tmp_path):
    specs, out = write(tmp_path / "s.yaml", f"{REVERSE}---\n{ENDLESS}"), tmp_path / "out"
    done = run(specs, "--backend", "native", "--fail-fast", "--out", out)
    assert (done.returncode, manifest(out)["complete"]) == (1, False), done.stdout + done.stderr
    assert "add_overwrote" in done.stdout


def test_a_budget_goes_broad_and_needs_partial_at_the_gate(tmp_path):
    specs, out = write(tmp_path / "s.yaml", f"{ENDLESS}---\n{RELU}"), tmp_path / "out"
    done = run(specs, "--backend", "native", "--budget", "20s", "--out", out)
    assert done.returncode == 0, done.stdout + done.stderr
    # With one worker, the rows are stored in the order in which they ran.
    order = [(row["op"], *dict(row["axes"]).values()) for row in rows(out)[::3]]
    assert [op for op, *_ in order[:2]] == ["sin", "relu"]
    first = [a for op, a, *_ in order if op == "sin"][:40]
    assert len(set(first)) >= len(first) - 1
    assert "sweep resume" in done.stdout
    assert support.sweep("gate", out).returncode == 3
    partial = support.sweep("gate", out, "--partial")
    assert (partial.returncode, "of 192,009 cases" in partial.stdout) == (0, True), partial.stdout
