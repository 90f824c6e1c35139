from collections import Counter
from types import SimpleNamespace

from sweep.fleet.cluster import Node, Pool
from sweep.fleet.driver.backlog import Backlog
from sweep.fleet.driver.nodes import Member
from sweep.fleet.driver.queues import PoolQueue, next_to_submit
from sweep.fleet.messages import Share
from sweep.model.case import Target


def queue(name, members, gpu=False, points=100, **options):
    target = Target("b", "gpu" if gpu else "native", name)
    share = Share(SimpleNamespace(name="s"), target, points, points, (1, 1, 0))
    made = PoolQueue(Pool(name, **options), gpu, Backlog([share], print))
    made.count_on(members)
    return made


def member(name, state="ready", **resources):
    return Member(Node(name, name, "", resources, {}), state, {} if state == "preparing" else {"b": "build"})


def submitted(queues, most=None):
    while chosen := next_to_submit(queues, most):
        chosen.tasks[len(chosen.tasks)], chosen.served = None, 1 + max(other.served for other in queues)
    return +Counter({each.pool.name: len(each.tasks) for each in queues})


def test_as_many_tasks_are_pending_as_a_pools_own_nodes_can_run():
    members = [member("a", CPU=9, x=1), member("b", CPU=3, y=1), member("c", CPU=8, GPU=1)]
    queues = [queue("wide", members, resource="x", threads=4), queue("plain", members, resource="y")]
    assert submitted([*queues, queue("card", members, gpu=True)]) == {"wide": 4, "plain": 6, "card": 2}


def test_a_pool_without_nodes_shows_its_need():
    assert submitted([queue("p", [])]) == {"p": 2}


def test_under_workers_the_pools_take_turns_and_one_without_nodes_goes_last():
    members = [member("a", CPU=1)]
    queues = [queue("none", []), queue("slow", members), queue("other", members)]
    for due in ("slow", "other", "slow"):
        assert submitted(queues, most=1) == {due: 1}
        for each in queues:
            each.tasks.clear()


def test_a_node_that_is_silent_or_refused_is_avoided_and_has_no_build():
    silent, refused, good = member("a", "silent", CPU=1), member("b", CPU=1), member("c", CPU=1)
    refused.refusals = {("p", False): "no build"}
    made = queue("p", [silent, refused, good])
    assert (made.slots, made.avoided, made.builds) == (1, {silent, refused}, {"b": {"c": "build"}})


def test_no_work_waits_for_a_node_that_is_being_prepared():
    new, old = member("a", "preparing", CPU=1), member("b", CPU=1)
    assert submitted([queue("p", [new])]) == {}
    assert queue("p", [new, old]).avoided == set()
    assert queue("p", [new, old], points=0).avoided == {new}
