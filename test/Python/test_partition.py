"""The partitioner that the PyTorch and Paddle front ends share, on graphs of plain numbers."""

import cProfile
import random

import pytest

from scull._partition import MAX_REGION, Facts, Group, Grouping, Kind

INPUT = Facts(None, [], 100)


def taken(*operands, size=100):
    return Facts(Kind.COMPUTE, operands, size)


def left(*operands, may_write=False):
    return Facts(None, operands, 100, may_write)


def steps_of(nodes, **options):
    grouping = Grouping(dict(enumerate(nodes)), **options)
    steps = grouping.steps(grouping.groups)
    return [sorted(step.members) if isinstance(step, Group) else step for step in steps]


def test_a_region_does_not_reach_around_an_op_that_is_left():
    assert steps_of([INPUT, taken(0), left(1), taken(1, 2)]) == [0, [1], 2, [3]]


def test_regions_merge_across_an_op_that_does_not_depend_on_them():
    assert steps_of([INPUT, taken(0), left(0), taken(2), taken(1, 3)]) == [0, 2, [1, 3, 4]]


def test_nothing_moves_across_a_write():
    assert steps_of([INPUT, taken(0), left(0, may_write=True), taken(1)]) == [0, [1], 2, [3]]


def test_a_later_reduction_joins_the_region_that_makes_its_operand():
    nodes = [INPUT, taken(0), left(1), taken(1, size=10), taken(1), taken(2, 4)]
    assert steps_of(nodes) == [0, [1, 3], 2, [4, 5]]


def test_a_whole_region_has_any_size_and_need_not_be_connected():
    assert steps_of([INPUT, taken(0), taken(0)]) == [0, [1], [2]]
    assert steps_of([INPUT, taken(0), left(0), taken(0)], is_whole=True) == [0, 2, [1, 3]]
    assert len(steps_of(chain(3 * MAX_REGION), is_whole=True)) == 2


def chain(length):
    return [INPUT, *map(taken, range(length))]


def test_a_long_chain_is_cut():
    _, *regions = steps_of(chain(2 * MAX_REGION + 1))
    assert list(map(len, regions)) == [MAX_REGION, MAX_REGION, 1]


def random_graph(length, seed=0):
    pick = random.Random(seed)
    kinds = [Kind.COMPUTE] * pick.choice([2, 8, 200]) + [Kind.COPY, Kind.VIEW, Kind.FILL, None]
    nodes = [INPUT]
    while len(nodes) < length:
        kind, count = pick.choice(kinds), len(nodes)
        near = range(max(0, count - 6), count)
        operands = {pick.choice(near), pick.choice(pick.choice([near, range(count)]))}
        operands = {Kind.VIEW: [min(operands)], Kind.FILL: []}.get(kind, sorted(operands))
        may_write = kind is None and pick.random() < 0.1
        nodes.append(Facts(kind, operands, pick.choice([1, 10, 100, 100]), may_write))
        if kind is Kind.COMPUTE and pick.random() < 0.1:
            nodes += [Facts(Kind.PART, [count], 100), Facts(Kind.PART, [count], 10)]
    return nodes


@pytest.mark.parametrize("seed", range(200))
def test_random_graphs(seed):
    nodes = random_graph(600 if seed % 10 == 0 else 60, seed)
    grouping = Grouping(dict(enumerate(nodes)), is_whole=seed % 3 == 0)
    pick = random.Random(seed)
    groups = sorted(grouping.groups, key=lambda group: group.time)
    steps = grouping.steps({group for group in groups if pick.random() < 0.8})
    members = [step.members if isinstance(step, Group) else [step] for step in steps]
    assert sorted(node for step in members for node in step) == list(range(len(nodes)))
    when = {node: i for i, step in enumerate(members) for node in step}

    # Each step can run as a whole, so no path leaves a region and comes back: it is convex.
    for node, facts in enumerate(nodes):
        for operand in facts.operands:
            is_repeated_inside = when[grouping.base[operand]] == when[node]
            assert when[operand] <= when[node] or is_repeated_inside
        if facts.kind is Kind.PART:
            assert grouping.group_of[node] is grouping.group_of[facts.operands[0]]
        if facts.may_write:
            assert all((when[other] < when[node]) == (other < node) for other in when)
    order = [when[node] for node, facts in enumerate(nodes) if facts.kind is None]
    assert order == sorted(set(order))
    for node, facts in enumerate(nodes):
        assert (node in grouping.group_of) == (facts.kind not in (None, Kind.VIEW, Kind.FILL))


def many_regions_joined(length):
    pairs = [node for i in range(1, length, 2) for node in (taken(0), left(i))]
    return [INPUT, *pairs, taken(*range(1, length, 2))]


@pytest.mark.parametrize("make", [chain, random_graph, many_regions_joined])
@pytest.mark.parametrize("is_whole", [False, True])
def test_the_work_is_near_linear(make, is_whole):
    def calls(length):
        nodes = make(length)
        with cProfile.Profile() as profile:
            steps_of(nodes, is_whole=is_whole)
        return sum(entry.callcount for entry in profile.getstats())

    # Quadratic work would make 64 times as many.
    assert calls(8000) < 12 * calls(1000)
