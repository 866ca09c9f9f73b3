"""The two papers' own methods and the binary GA, one step at a time, against values worked from their equations.

Unless a test says otherwise, the population is x0 = (0.2, 0.9), x1 = (0.6, 0.4), x2 = (0.7, 0.2), with losses
0.5, 0.1 and 0.9. So the best position b is x1.
"""

import pytest

from survsel.optimizers import AOA, AOAGA, EFO, EFOAOA, GA, SGA, CodedAOA, RandomSearch

A_THIRD = (32, 243)  # the iteration at which MOP = 1 - (32/243)^(1/5) = 1/3
# The roulette's weights are 2/3, 16/15 and 4/15, so its edges lie at 0.3333 and 0.8667.
PAIRS_01_AND_12 = [0.33, 0.34, 0.86, 0.87]
NO_REDRAW = {"r1": 0.6, "r2": 0.5, "redrawn_column": 0, "redrawn": 0.0}


def test_aoa_divides_or_multiplies_above_moa_and_steps_below_it(trace, check):
    # MOA = 0.2922. The four outcomes are 1.5 b, b / 6, b - 1/6 and b + 1/6.
    found = trace(AOA(), A_THIRD).propose(
        switch=[[0.30, 0.30], [0.29, 0.29], [0.30, 0.29]], operator=[[0.4, 0.6], [0.4, 0.6], [0.6, 0.4]]
    )
    check(found, [[0.9, 0.066667], [0.433333, 0.566667], [0.1, 0.233333]])


def test_coded_aoa_explores_below_moa_and_follows_each_new_best(trace, check):
    steps = trace(CodedAOA(), A_THIRD)  # MOA = 0.3053
    check(steps.propose(switch=[0.30, 0.31], operator=0.4), [[0.6 * 3 * 0.499, 0.4 - 0.499 / 3]])
    steps.score(0.05)
    check(steps.propose(switch=0.9, operator=0.9), [[0.8982 + 0.499 / 3, 0.4]])


def test_ga_blends_mutates_and_keeps_the_best_of_both_generations(trace, check):
    steps = trace(GA(), (1, 2), (2, 2))
    # Children of x0 and x1 fall in [0, 0.8] x [0.15, 1.15]. The second pair is copied.
    children = steps.propose(
        parents=PAIRS_01_AND_12,
        crosses=[0.79, 0.81],
        blend=[[[0, 1]], [[0.5, 0.125]]],
        mutates=[[0.5, 0.5], [0.09, 0.11], [0.5, 0.5]],
        normal=2,
    )
    check(children, [[0, 1.15], [0.6 * 1.2, 0.4], [0.4, 0.275]])
    steps.score(0.3, 0.95, 0.1)
    survivors = steps.propose(parents=[0.1, 0.5, 0.95, 0.95], crosses=0.9, blend=0, mutates=0.9, normal=0)
    check(survivors, [[0.6, 0.4], [0, 1], [0.4, 0.275]])


def test_ga_draws_parents_evenly_when_losses_are_equal(trace, check):
    steps = trace(GA(), (1, 1), losses=(0.4, 0.4, 0.4))
    copies = steps.propose(parents=[0.33, 0.34, 0.67, 0], crosses=0.9, blend=0, mutates=0.9, normal=0)
    check(copies, [[0.2, 0.9], [0.7, 0.2], [0.6, 0.4]])


def test_aoaga_hands_the_best_child_to_aoa_at_a_tenth_of_the_run(trace, check):
    steps = trace(AOAGA(), (9, 100), (10, 100))
    check(
        steps.propose(parents=PAIRS_01_AND_12, crosses=0.1, blend=0.5, mutates=0.9, normal=0)[:2],
        [[0.4, 0.65], [0.65, 0.3]],
    )
    steps.score(0.05, 0.5, 0.5)
    # The schedule counts from the start of the run: MOP = 1 - 0.1^(1/5) = 0.369043, and MOA = 0.27.
    check(steps.propose(switch=[0.26, 0.28], operator=0.6), [[0.4 + 0.184521, 0.65 * 0.184521]] * 3)


@pytest.mark.parametrize(("r1", "last"), [(0.6, 0.2), (0.4, 0.77)])
def test_efo_moves_active_fish_in_one_coordinate_and_passive_fish_towards_guides(trace, check, r1, last):
    # Frequencies and amplitudes are 0.5, 1 and 0. Fish 0 has nobody within 0.5; fish 1 takes fish 0 as its neighbour.
    # For fish 2 the guides weigh 0.5 / 0.8602 and 1 / 0.2236, an edge at 0.115; their centre has x = 0.466667.
    found = trace(EFO(guides=2), (1, 1)).propose(
        activity=[0.4, 0.5, 0.5],
        column=[0, 1],
        neighbour=[0.9, 0.99, 0.5],
        active_phi=[0.75, 0.25],
        guides=[0.11, 0.12],
        changes=[0.5, 0],
        passive_phi=0.75,
        r1=r1,
        r2=0.5,
        redrawn_column=1,
        redrawn=0.77,
    )
    check(found, [[0.2 + 0.5 * 0.5, 0.9], [0.6, 0.4 - 0.5 * 0.5], [0.583333, last]])


def test_efo_keeps_only_gains_and_blends_the_amplitude(trace, check):
    steps = trace(EFO(memory=0.99), (1, 2), (2, 2))
    moves = {"column": 0, "neighbour": 0.5, "phi": 0.75, "guide": 0.5, "changes": 0.5, "passive_phi": 0.75}
    steps.propose(activity=[0.4, 0.5, 0.5], **moves, **NO_REDRAW)
    steps.score(0.05, 0.1, 0.95)
    # Only fish 0 moved, to (0.45, 0.9). Its amplitude is 0.99 x 0.5 + 0.01 x 1, short of fish 1 at 0.522.
    moves = {"column": 0, "neighbour": 0.5, "phi": 1, "guide_1": 0.5, "guide_2": 0.5, "changes": 0, "passive_phi": 1}
    check(steps.propose(activity=[0.5, 0.99, 0.5], **moves, **NO_REDRAW), [[0.955, 0.9], [0.6, 0.4], [0.7, 0.2]])


def test_efoaoa_gives_passive_fish_either_move(trace, check):
    found = trace(EFOAOA(), A_THIRD).propose(
        activity=[0.6, 0.5, 0.5],
        column=0,
        neighbour=[0.1, 0.1, 0.9],
        active_phi=0.75,
        pro=[0.49, 0.5],
        switch=[0.30, 0.29],
        operator=0.4,
        guide=0.5,
        changes=0.5,
        passive_phi=0.25,
        **NO_REDRAW,
    )
    check(found, [[1.5 * 0.6, 0.4 - 1 / 6], [0.65, 0.4], [0.75, 0.1]])


def test_sga_swaps_tails_flips_bits_and_keeps_the_best(trace, check):
    steps = trace(SGA(), (1, 2), (2, 2), start=[[0.1] * 4, [0.9] * 4, [0.1, 0.9] * 2])  # bits 1111, 0000, 1010
    flips = [[0.9] * 4, [0.26, 0.26, 0.24, 0.26], [0.9, 0.9, 0.9, 0.24]]  # the rate is 1/4
    children = steps.propose(parents=PAIRS_01_AND_12, crosses=[[0.79], [0.81]], cuts=1, flips=flips)
    check(children, [[1.0, 0, 0, 0], [0, 0, 1, 0], [0, 1, 1, 0]])
    steps.score(0.5, 0.95, 0.9)  # 0000 takes the second child's place, and with it the roulette's edges stay
    copies = steps.propose(parents=[0.33, 0.87, 0.34, 0], crosses=0.9, cuts=1, flips=0.9)
    check(copies, [[1.0, 0, 0, 0], [0, 0, 0, 0], [0, 1, 1, 0]])


def test_random_search_proposes_its_draws(trace, check):
    draws = [[0.1, 0.2], [0.3, 0.4], [0.5, 0.6]]
    check(trace(RandomSearch(), (1, 1)).propose(draws=draws), draws)
