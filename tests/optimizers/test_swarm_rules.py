"""The comparison optimizers, one step at a time, against values worked from their equations.

Unless a test says otherwise, the population is x0 = (0.2, 0.9), x1 = (0.6, 0.4), x2 = (0.7, 0.2), with losses
0.5, 0.1 and 0.9. So the best position b is x1, and the mean m is (0.5, 0.5).
"""

import math

import numpy as np
import pytest

from survsel.optimizers import BGWO, GOA, GWO, HGSO, HHO, MFO, MPA, MRFO, MVO, PSO, SCA, SMA, SSA, TLBO, WOA

FOUR = {"start": [[0.2, 0.9], [0.6, 0.4], [0.7, 0.2], [0.4, 0.6]], "losses": [0.5, 0.1, 0.9, 0.7]}
HAWK = {"jump": 0.25, "r1": 0.5, "r2": 0.25, "other": 2}  # J = 1.5
WOLVES_AT_LEADERS = {"A1": 0.5, "C1": 0.9, "A2": 0.5, "C2": 0.9, "A3": 0.5, "C3": 0.9}


def test_sma_approaches_shrinks_or_restarts(trace, check):
    # vb = atanh(0.5) and vc = 0.25. W is 1 + log10(1.5) / 2 for x0, and 1 - log10(2) / 2 for x2.
    found = trace(SMA(), (1, 2), **FOUR).propose(
        weight=0.5,
        partners=[[[0]], [[3]]],
        vb=1,
        vc=0.75,
        approaches=[[0.37, 0.39], [0, 0], [0.66, 0.66], [0.9, 0.9]],  # against 0.380, 0, 0.664 and 0.537
        restarts=[0.5, 0.5, 0.04, 0.02],
        restarted=[0.11, 0.22],
    )
    x2 = [0.6 + 0.549306 * (0.849485 * 0.2 - 0.4), 0.4 + 0.549306 * (0.849485 * 0.9 - 0.6)]
    check(found, [[0.6 + 0.549306 * (1.088046 * 0.2 - 0.4), 0.225], [0.15, 0.1], x2, [0.11, 0.22]])


@pytest.mark.parametrize(
    ("energy", "branch", "expected"),
    [
        pytest.param(0.875, 0.6, [-0.025, -0.225], id="E=1.2, perch by the mean"),
        pytest.param(0.875, 0.4, [0.4, 0.075], id="E=1.2, perch by another hawk"),
        pytest.param(0.75, 0.6, [-0.16, -0.74], id="E=0.8, soft siege"),
        pytest.param(0.75, 0.4, [0.04, 0.16], id="E=0.8, dive"),
        pytest.param(0.375, 0.6, [0.76, 0.6], id="E=-0.4, hard siege"),
        pytest.param(0.375, 0.4, [0.76, 0.44], id="E=-0.4, dive"),
    ],
)
def test_hho_has_six_moves(trace, check, energy, branch, expected):
    check(trace(HHO(), (2, 5)).propose(energy=energy, branch=branch, **HAWK)[0], expected)


def test_hho_follows_a_missed_dive_with_a_flight_and_stays_if_that_misses(trace, check):
    steps = trace(HHO(), (2, 5), (2, 5))
    check(steps.propose(energy=0.75, branch=0.4, **HAWK), [[0.04, 0.16], [0.36, 0.24], [0.44, 0.08]])
    steps.score(0.4, 0.2, 0.95)
    check(steps.propose(R=0.5, u=1, v=-8), [[0.447075, 0.327075], [0.527075, 0.167075]])  # Levy = 0.6966 / 4
    steps.score(0.3, 0.6)
    # A hard siege, b + 0.4 |b - x|, shows where each hawk ended.
    check(steps.propose(energy=0.375, branch=0.6, **HAWK), [[0.824, 0.496], [0.6, 0.4], [0.62917, 0.49317]])


def test_mvo_copies_from_the_best_and_tunnels(trace, check):
    # b = x0, TDR = 0.5, WEP = 0.2125, and the sorted losses over their norm are 0.097, 0.483 and 0.870.
    found = trace(MVO(), (1, 64), losses=(0.1, 0.9, 0.5)).propose(
        copies=[[0, 0], [0.48, 0.49], [0.86, 0.88]], travel=0.25, tunnels=[[0, 0], [0.9, 0.22], [0.9, 0.21]]
    )
    check(found, [[0.2, 0.9], [0.2, 0.4], [0.2, 0.65]])


def test_ssa_followers_use_the_updated_salp_ahead(trace, check):
    found = trace(SSA(), (1, 4), **FOUR).propose(leaps=[[0.75, 0.25], [0.5, 0.625]])  # c1 = 2 / e
    check(found, [[0.967879, 0.032121], [0.6, 0.58394], [0.65, 0.39197], [0.525, 0.495985]])


def test_mfo_spirals_round_ever_fewer_flames(trace, check):
    steps = trace(MFO(), (1, 2), (2, 2))
    # The flames are x1, x0, x2, two of them alight. l = (0, -0.5), so the spiral's factors are 1 and -0.606531.
    check(steps.propose(turn=[0.4, 0.6]), [[1, 0.096735], [0.6, 0.596735], [0.2, 0.9]])
    steps.score(0.05, 0.95, 0.95)  # now the first moth, x1 and x0, one alight
    check(steps.propose(turn=1 / 3), [[1, 0.096735], [1, 0.293469], [1, 0.096735]])


def test_goa_pulls_two_grasshoppers_together(trace, check):
    # They are 0.5 apart: s(2.5) = 0.012353 and c = 0.50002, so each moves by c^2 s / 2 = 0.001544 along (0.6, 0.8).
    found = trace(GOA(), (1, 2), start=[[0.1, 0.2], [0.4, 0.6]], losses=(0.1, 0.2)).propose()
    check(found, [[0.100927, 0.201235], [0.099073, 0.198765]])


def test_goa_equals_plain_loops_over_many_pairs_and_an_odd_coordinate(trace, check):
    start = np.random.default_rng(0).random((3, 1031))
    expected = np.tile(start[1], (3, 1))
    for i, k, first in np.ndindex(3, 3, 516):
        pair = slice(2 * first, 2 * first + 2)
        if i != k:
            distance = math.dist(start[i, pair], start[k, pair])
            social = 0.5 * math.exp(-(2 + distance % 2) / 1.5) - math.exp(-(2 + distance % 2))
            expected[i, pair] += 0.75001**2 / 2 * social * (start[k, pair] - start[i, pair]) / distance
    check(trace(GOA(), (1, 4), start=start).propose(), expected)


def test_pso_keeps_momentum_and_remembers_each_particles_best(trace, check):
    steps = trace(PSO(), (1, 5), (2, 5))
    check(steps.propose(own=0.9, swarm=0.25), [[0.4, 0.65], [0.6, 0.4], [0.65, 0.3]])
    steps.score(0.7, 0.1, 0.2)
    check(steps.propose(own=0.5, swarm=0.1), [[0.38, 0.675], [0.6, 0.4], [0.605, 0.39]])  # w = 0.7


def test_pso_limits_speed(trace, check):
    check(trace(PSO(max_speed=0.1), (1, 5)).propose(own=0.9, swarm=0.25)[0], [0.3, 0.8])


def test_gwo_averages_three_points_near_the_best_three_so_far(trace, check):
    steps = trace(GWO(), (2, 2), (2, 2))
    # a = 1. The first wolf's points are (0.4, 0.15), (0.25, 1.125) and (0.7, 0.2).
    check(steps.propose(A1=0.75, C1=0.5, A2=0.25, C2=0.25, A3=0.5, C3=0.9)[0], [0.45, 0.491667])
    steps.score(0.3, 0.95, 0.95)  # it displaces x2
    check(steps.propose(**WOLVES_AT_LEADERS), [[0.416667, 0.597222]] * 3)


def test_bgwo_draws_bits_through_a_sigmoid(trace, check):
    # The first bits are 10, 01 and 01. Their mean (1/3, 2/3) gives the chances 0.15887 and 0.84113.
    found = trace(BGWO(), (1, 2)).propose(**WOLVES_AT_LEADERS, bits=[[0.158, 0.841], [0.159, 0.842], [0.158, 0.842]])
    check(found, [[1.0, 1], [0, 0], [1, 0]])


def test_mrfo_forages_then_somersaults_over_the_earlier_best(trace, check):
    steps = trace(MRFO(), (1, 2))
    found = steps.propose(
        cyclone=[[0.6], [0.4], [0.4]],
        anchor=[[0.9], [0.4], [0.6]],  # a chain, a cyclone round b, and one round the fresh point
        fresh=[0.3, 0.5],
        follow=0.5,
        r=0.25,  # beta = 2 exp(0.25)
        R2=0.125,
        R3=1 - 1 / math.e,  # alpha = 0.25
    )
    check(found, [[0.5, 0.525], [0.4, 0.65], [0.25 - 0.4 * 2.568051, 0.6 + 0.3 * 2.568051]])
    steps.score(0.05, 0.2, 0.95)
    check(steps.propose(r2=0.5, r3=0.25), [[0.85, 0.6625], [0.9, 0.6], [0.95, 0.5]])  # x / 2 + (0.6, 0.4)


def test_hgso_moves_by_group_leader_and_solubility(trace, check):
    # S = 50 x 0.0025 exp(-0.005 (exp(0.5) - 1 / 298.15)) = 0.123976, and gamma = 0.7613 for x0. x2 leads its own group.
    found = trace(HGSO(groups=2), (1, 2)).propose(H=0.5, C=0.5, P=0.5, R1=0.5, R2=0.25, F=[[0.6], [0.6], [0.4]])
    sb = 0.123976 * np.array([0.6, 0.4])
    x0 = [0.2, 0.9] + 0.5 * 0.7613 * np.array([0.4, -0.5]) + (sb - [0.2, 0.9]) / 4
    check(found, [x0, [0.6, 0.4] + (sb - [0.6, 0.4]) / 4, [0.7, 0.2] - (sb - [0.7, 0.2]) / 4])


def test_hgso_restarts_the_worst_even_to_its_loss(trace, check):
    steps = trace(HGSO(groups=1), (1, 2), (2, 2))
    steps.propose(H=0.5, C=0.5, P=0.5, R1=0.5, R2=0.25, F=0.6)
    steps.score(1, 1, 1)
    check(steps.propose(share=0.9, restarted=[0.11, 0.22]), [[0.11, 0.22]])
    steps.score(2)
    check(steps.propose(R1=0, R2=0, F=0.6), [[0.2, 0.9], [0.6, 0.4], [0.11, 0.22]])


def test_mpa_has_three_stages(trace, check):
    x0, b, x2 = np.array([[0.2, 0.9], [0.6, 0.4], [0.7, 0.2]])
    v = 0.05 * 0.6966 * 10
    check(trace(MPA(), (1, 3)).propose(B=2, u=10, v=1, R=0.25)[0], [0.25, 0.55])
    middle = trace(MPA(), (2, 3)).propose(u=10, v=1, B=2, R=0.5)  # CF = (2/3)^(2/3)
    check(middle, [x0 + 0.25 * v * (b - v * x0), b + 0.763143 * b, b + 0.763143 * (2 * b - x2)])
    last = trace(MPA(), (3, 3)).propose(unused_u=0, unused_v=0, u=10, v=1, R=0)  # CF = (1/3)^(4/3)
    check(last[0], b + 0.5 * 0.231120 * v * (v * b - x0))


@pytest.mark.parametrize(
    ("eddy", "expected"),
    [
        ({"jumps": 0.19, "length": 0.5, "changes": [0.19, 0.21]}, [[0.75, 0.55], [1.1, 0.4], [1.2, 0.2]]),
        ({"jumps": 0.21, "r": 0.375, "p": [1, 2, 0], "q": [2, 1, 0]}, [[0.2, 0.65], [0.65, 0.3], [0.7, 0.2]]),
    ],
)
def test_mpa_keeps_a_tied_move_and_then_eddies(trace, check, eddy, expected):
    steps = trace(MPA(), (1, 3))
    steps.propose(B=2, u=10, v=1, R=0.25)
    steps.score(0.5, 0.2, 0.95)
    check(steps.propose(**eddy), expected)


def test_tlbo_learns_from_the_teacher_then_from_a_classmate(trace, check):
    steps = trace(TLBO(), (1, 1))
    check(steps.propose(teaching_factor=[[1], [2], [1]], R=0.5), [[0.25, 0.85], [0.4, 0.1], [0.75, 0.15]])
    steps.score(0.4, 0.1, 0.95)  # only the first moves: a tie is no gain
    check(steps.propose(seats_along=[2, 1, 2], R=0.5), [[0.025, 1.175], [0.55, 0.5], [0.65, 0.3]])


def test_woa_encircles_searches_or_spirals(trace, check):
    # A = 0.8 and 1.2, C = 0.5 and l = -0.5. The other whale is x0 in the first coordinate and x2 in the second.
    found = trace(WOA(), (2, 5)).propose(
        A=[[0.75], [0.875], [0.5]], C=0.25, others=[0, 2], turn=1.5 / 2.2, spirals=[[0.6], [0.6], [0.4]]
    )
    check(found, [[0.52, -0.16], [-0.4, -0.16], [0.6 - 0.060653, 0.4 - 0.121306]])


def test_sca_swings_by_a_sine_or_a_cosine(trace, check):
    # a = 1.5; sin 30 degrees = 0.5 and cos 120 degrees = -0.5.
    found = trace(SCA(), (1, 4)).propose(angle=[1 / 12, 1 / 3], cosine=[0.4, 0.6], R2=0.25)
    check(found, [[0.275, 0.375], [0.825, 0.25], [1, 0.2]])
