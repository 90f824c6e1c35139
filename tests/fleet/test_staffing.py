from collections import Counter
from types import SimpleNamespace

from sweep.fleet.backlog import Backlog
from sweep.fleet.messages import Share
from sweep.fleet.model import Node, Pool
from sweep.fleet.roster import Member
from sweep.fleet.staffing import Lane, hire, must_yield
from sweep.model.case import Target


def lane(name, gpu=False, points=100, **options):
    target = Target("b", "gpu" if gpu else "native", name)
    share = Share(SimpleNamespace(name="s"), target, points, points, (1, 1, 0))
    return Lane(Pool(name, **options), gpu, Backlog([share], print))


def member(name, **resources):
    return Member(Node(name, name, "", resources, {}), "ready")


def hired(lanes, members, most=None):
    return Counter((hand.lane.pool.name, hand.member.node.name) for hand in hire(lanes, members, most))


def test_a_pool_gets_only_its_own_nodes_and_holds_its_threads():
    lanes = [lane("wide", resource="x", threads=4), lane("plain", resource="y")]
    members = [member("a", CPU=9, x=1), member("b", CPU=2, y=1), member("c", CPU=8)]
    assert hired(lanes, members) == {("wide", "a"): 2, ("plain", "b"): 2}
    assert hired(lanes, members) == {}


def test_every_gpu_gets_a_worker_and_cpu_work_gets_the_rest():
    members = [member("a", CPU=6, GPU=4), member("b", CPU=1)]
    assert hired([lane("cpu"), lane("card", gpu=True)], members) == {("card", "a"): 4, ("cpu", "a"): 2, ("cpu", "b"): 1}


def test_pools_on_one_node_share_it():
    assert hired([lane("one"), lane("two")], [member("a", CPU=8)]) == {("one", "a"): 4, ("two", "a"): 4}


def test_no_more_workers_than_points_or_than_asked_for():
    assert hired([lane("p", points=3)], [member("a", CPU=8)]).total() == 3
    assert hired([lane("p")], [member("a", CPU=8), member("b", CPU=8)], most=2) == {("p", "a"): 1, ("p", "b"): 1}


def test_a_slow_pool_takes_turns_with_one_that_has_no_worker():
    lanes, members = [lane("slow"), lane("other")], [member("a", CPU=1)]
    (hand,) = hire(lanes, members, None)
    assert not must_yield(hand, lanes, members, None)
    hand.hired -= 60
    assert must_yield(hand, lanes, members, None)
    hand.lane.hands.remove(hand)
    assert hired(lanes, members) == {("other", "a"): 1}


def test_cpus_are_kept_for_a_wide_pool_only_once_the_others_turn_is_over():
    narrow, wide, members = lane("narrow"), lane("wide", threads=4), [member("a", CPU=4)]
    assert hired([narrow, wide], members) == {("narrow", "a"): 4}
    narrow.last_hired -= 60
    for left in (3, 2, 1, 0):
        narrow.hands.pop()
        assert hired([narrow, wide], members) == ({} if left else {("wide", "a"): 1})


def test_a_node_that_is_silent_or_refused_gets_no_worker():
    silent, refused = member("a", CPU=1), member("b", CPU=1)
    silent.state, refused.refusals = "silent", {("p", False): "no build"}
    assert hired([lane("p")], [silent, refused]) == {}
