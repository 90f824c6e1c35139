import itertools
import math

import pytest

from sweep.launch.bisect import Bisection, Tried, first_change
from tests.support import ROOT, need, sweep

RELEASES = ["mxnet-mkl==1.3.1", "mxnet-mkl==1.4.0", "mxnet-mkl==1.5.0", "mxnet-mkl==1.5.1", "mxnet-mkl==1.6.0"]
SPEC = ROOT / "tests" / "cases" / "history" / "convolution-bias-without-weight.yaml"


def searched(verdicts):
    tried = {}

    def fails(place):
        assert place not in tried
        verdict = verdicts[place]
        tried[place] = Tried(f"b{place}", failing=int(bool(verdict)), obstacle="skipped" if verdict is None else None)
        return verdict

    change = first_change(len(verdicts), fails)
    return Bisection([f"b{place}" for place in range(len(verdicts))], tried, change)


@pytest.mark.parametrize("first", [True, False])
def test_one_change_takes_as_few_runs_as_any_search_could(first):
    for count in range(2, 34):
        for change in range(1, count):
            found = searched([first] * change + [not first] * (count - change))
            assert (found.change, found.exit_code) == (change, int(not first))
            assert len(found.tried) <= 1 + math.ceil(math.log2(count))


def test_a_change_is_never_missed_or_made_up():
    for verdicts in itertools.product([True, False, None], repeat=6):
        found, judged = searched(verdicts), [verdict for verdict in verdicts if verdict is not None]
        assert (found.change is not None) == (len(set(judged)) > 1)
        if found.change is None:
            assert len(found.tried) == len(verdicts)
        else:
            before = [verdict for verdict in verdicts[: found.change] if verdict is not None]
            assert before[-1] == judged[0] != verdicts[found.change]


@pytest.mark.parametrize(
    ("verdicts", "code", "conclusion"),
    [
        ([False, False], 0, "No change: every build is without a defect."),
        ([True, True], 1, "No change: every build has defects."),
        ([False, True, False, False, False], 1, "Defects appear in b1"),
        ([True, None, False], 3, "The defects are gone in b2, or already in b1, with no verdict."),
        ([False, None], 3, "No change: every build is without a defect, but for b1, with no verdict."),
        ([None, None], 3, "No build could be judged."),
    ],
)
def test_what_it_concludes(verdicts, code, conclusion):
    found = searched(verdicts)
    assert (found.exit_code, found.conclusion) == (code, conclusion)


def bisected(tmp_path, builds, spec=SPEC):
    flags = [word for name in builds for word in ("--build", need(name))]
    return sweep("bisect", spec, *flags, "--workers", 1, "--out", tmp_path / "runs")


@pytest.mark.build
@pytest.mark.ray
def test_it_names_the_release_that_mended_the_bias_gradient(tmp_path):
    done = bisected(tmp_path, RELEASES)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "The defects are gone in mxnet-mkl==1.5.1")
    assert len(list(tmp_path.glob("runs/*/run.json"))) == 3


@pytest.mark.build
@pytest.mark.ray
def test_a_build_without_the_faulty_backend_is_no_fix(tmp_path):
    done = bisected(tmp_path, ["mxnet-mkl==1.4.0", "mxnet==1.4.0"])
    assert (done.returncode, "has no MKLDNN" in done.stderr, "gone" in done.stdout) == (3, True, False)


@pytest.mark.build
@pytest.mark.ray
@pytest.mark.parametrize(
    ("builds", "spec", "words"),
    [(RELEASES[:1], SPEC, "two builds or more"), (RELEASES[:1] * 2, SPEC, "twice"), (RELEASES, "nothing", "nothing")],
)
def test_a_wrong_command_runs_nothing(tmp_path, builds, spec, words):
    done = bisected(tmp_path, builds, spec)
    assert (done.returncode, words in done.stderr, list(tmp_path.iterdir())) == (2, True, [])
