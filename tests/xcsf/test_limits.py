"""Step limits, and the ends of arrays."""

import os
import subprocess
import sys

import pytest

from tmcore import DataError
from tmcore_xcsf import XCSFAgent

AWKWARD_WIDTHS = """
import numpy as np
from tmcore_xcsf import XCSFRegressor

for condition in "ternary", "hyperrectangle":
    for width in 1, 63, 64, 65, 1025:
        x = np.random.default_rng(0).random((70, width))
        model = XCSFRegressor(condition=condition, pop_size=65, trials=600, set_subsumption=True, random_state=0)
        print(model.fit(x, x[:, -1]).predict(x).sum())
"""


def test_bounds_checks_find_nothing_and_change_nothing():
    def run(checks):
        environment = os.environ | {"NUMBA_BOUNDSCHECK": checks}
        return subprocess.check_output([sys.executable, "-c", AWKWARD_WIDTHS], env=environment).split()

    assert [*map(float, run("1"))] == pytest.approx([*map(float, run("0"))])


def test_evaluation_in_a_maze_follows_max_steps():
    untrained = XCSFAgent(max_steps=200).prepare("maze4")
    assert 50 < untrained.evaluate("maze4", episodes=10)["mean_steps"] <= 200


def test_replay_refuses_a_continuing_step_with_no_next_observation():
    agent = XCSFAgent(input_range=(0, 1)).prepare(inputs=1, actions=2)
    with pytest.raises(DataError, match="next observation"):
        agent.replay([[0]], [0], [1], terminated=[False])
