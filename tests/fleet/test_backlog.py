import pickle
import random
from array import array
from collections import Counter

import pytest

from sweep.fleet import shards
from sweep.fleet.driver.backlog import DEATHS, LOSSES, Backlog
from sweep.fleet.messages import Rows, Share
from sweep.fleet.worker.batch import Result
from sweep.model.case import Target
from sweep.spec.builds import catalog_of
from sweep.spec.filter import Overrides
from sweep.spec.load import load_specs

MKLDNN, NATIVE = Target("b", "mkldnn", "p"), Target("b", "native", "p")


@pytest.fixture(scope="module")
def spec():
    with catalog_of((), asks_builds=False) as catalog:
        return load_specs(["convolution"], Overrides(), catalog)[0]


def backlog_of(spec, events, targets=(MKLDNN,)):
    return Backlog([Share(spec, target, *spec.count(), (1, 1, 0)) for target in targets], events.append)


def take_one(backlog, slots=1):
    """The next batch of a backlog that has a single target, or None."""
    (batch,) = backlog.take(slots) if backlog.points else [None]
    return batch


def cases_in(batch, reached=None):
    points = batch.points[:reached]
    return [(index, case) for index, count in points for case in range(count) if batch.case in (None, case)]


def finish(backlog, batch, reached=None, seconds_per_case=0.002):
    """Plays the worker. The data names the cases."""
    cases, status = cases_in(batch, reached), batch.blame.status if batch.blame else "pass"
    data = pickle.dumps([(*case, status) for case in cases])
    result = Result(len(batch.points[:reached]), data, {status: len(cases)}, seconds_per_case * len(cases))
    backlog.deliver(batch, result)


def delivered(events):
    return [
        [(event.target, *case) for data in event.data for case in pickle.loads(data)]
        for event in events
        if isinstance(event, Rows)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_every_case_is_delivered_once_in_whole_points_whatever_is_lost(spec, seed):
    chance, events = random.Random(seed), []
    backlog, out = backlog_of(spec, events, [MKLDNN, NATIVE]), []
    while backlog.points or out:
        if len(out) < 4 and backlog.points:
            out += backlog.take(4)
            continue
        batch, luck = out.pop(chance.randrange(len(out))), chance.random()
        if luck < 0.15:
            backlog.worker_died(batch)
        elif luck < 0.25:
            backlog.node_lost(batch)
        else:
            finish(backlog, batch, reached=chance.randint(1, len(batch.points)))

    every = [(t, i, case) for t in (MKLDNN, NATIVE) for i in spec.indices() for case in range(spec.cases_at(i))]
    assert Counter(row[:3] for rows in delivered(events) for row in rows) == Counter(every)
    for rows in delivered(events):
        assert all(count == spec.cases_at(index) for index, count in Counter(row[1] for row in rows).items())


@pytest.mark.parametrize(("out_of_memory", "status"), [(False, "crash"), (True, "inconclusive")])
def test_only_the_case_that_kills_workers_is_blamed(spec, out_of_memory, status):
    events, deaths = [], 0
    backlog = backlog_of(spec, events)
    while batch := take_one(backlog):
        if (100, 5) in cases_in(batch) and not batch.blame:
            deaths += 1
            backlog.worker_died(batch, out_of_memory)
        else:
            finish(backlog, batch)

    assert [row for rows in delivered(events) for row in rows if row[3] != "pass"] == [(MKLDNN, 100, 5, status)]
    assert deaths == 2 + DEATHS


def test_work_that_keeps_losing_nodes_is_given_up_and_not_blamed(spec):
    events, losses = [], 0
    backlog = backlog_of(spec, events)
    while batch := take_one(backlog):
        if (0, 0) in cases_in(batch):
            losses += 1
            backlog.node_lost(batch)
        else:
            finish(backlog, batch)

    assert losses == LOSSES
    assert {row[1] for rows in delivered(events) for row in rows} == set(range(1, 192))
    assert "point 0 of spec 'convolution'" in backlog.problems[0]


def test_stored_points_are_not_run_again(spec):
    stored = array("q", range(0, 192, 3))
    cases = sum(spec.cases_at(index) for index in spec.indices() if index % 3)
    events = []
    backlog = Backlog([Share(spec, MKLDNN, 128, cases, (1, 1, 0), stored)], events.append)
    while batch := take_one(backlog):
        finish(backlog, batch)
    assert {row[1] for rows in delivered(events) for row in rows} == set(range(192)) - set(stored)


@pytest.mark.parametrize(("seconds_per_case", "points"), [(1.0, range(1, 2)), (0.002, range(10, 20))])
def test_a_batch_is_sized_by_measured_time(spec, seconds_per_case, points):
    backlog = backlog_of(spec, [])
    finish(backlog, take_one(backlog), seconds_per_case=seconds_per_case)
    assert len(take_one(backlog).points) in points


def test_batches_grow_with_the_fleet(spec):
    events, sizes = [], []
    for slots in (2, 400):
        backlog = Backlog([Share(spec, MKLDNN, 10**6, 10**8, (1, 1, 0))], events.append)
        finish(backlog, take_one(backlog, slots), seconds_per_case=0.005)
        sizes.append(take_one(backlog, slots).cases)
    assert sizes == pytest.approx([100, 2_000], abs=27)


def test_one_build_is_dealt_before_the_next(spec):
    backlog, order = backlog_of(spec, [], [MKLDNN, MKLDNN._replace(build="c"), MKLDNN]), []
    while batch := take_one(backlog, 2):
        finish(backlog, batch)
        order.append(batch.stream.target)
    assert order == sorted(order)


def test_the_backends_of_a_build_get_the_same_points_in_one_task(spec):
    backlog, shared = backlog_of(spec, [], [MKLDNN, NATIVE]), []
    while backlog.points >= 4:
        ours, theirs = backlog.take(2)
        assert (ours.stream.target, theirs.stream.target, ours.points) == (MKLDNN, NATIVE, theirs.points)
        reached = (len(ours.points) + 1) // 2
        shared += [index for index, _ in ours.points[:reached]]
        for batch in (ours, theirs):
            finish(backlog, batch, reached)
    # The last point is not shared, since one of the two workers would be idle.
    assert len(set(shared)) == len(shared) == 191
    assert [len(backlog.take(2)), len(backlog.take(2)), backlog.points] == [1, 1, 0]


def test_lost_work_and_other_seeds_are_not_shared(spec):
    shares = [Share(spec, target, *spec.count(), (1, 1, 0), seed=seed) for target, seed in ((MKLDNN, 0), (NATIVE, 1))]
    assert len(Backlog(shares, print).take(1)) == 1

    backlog = backlog_of(spec, [], [MKLDNN, NATIVE])
    for batch in backlog.take(1):
        backlog.worker_died(batch)
    (alone,) = backlog.take(1)
    assert (alone.retries, len(backlog.take(1))) == (1, 2)


@pytest.mark.parametrize("count", [1, 2, 3, 7, 200])
def test_shards_split_the_points_evenly_and_leave_none_out(spec, count):
    parts = [list(shards.dealt(spec, number, count, turn=5)) for number in range(1, count + 1)]
    assert sorted(index for part in parts for index, _ in part) == list(spec.indices())
    loads = [sum(cases for _, cases in part) for part in parts]
    assert max(loads) - min(loads) <= 27
    assert shards.count(spec, 1, count, turn=5) == (len(parts[0]), loads[0])
