"""The built-in worlds as Gymnasium environments. Importing this needs Gymnasium."""

from typing import Any

import gymnasium
import numpy as np

from tmcore import Floats
from tmcore_xcsf.worlds import World


class WorldEnv(gymnasium.Env[Floats, Any]):
    def __init__(self, world: World) -> None:
        self.world = world
        self.observation_space = gymnasium.spaces.Box(0.0, 1.0, (world.inputs,), np.float64)
        self.action_space = gymnasium.spaces.Discrete(world.actions)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, Any]:
        super().reset(seed=seed)
        return self.world.start(self.np_random, options)

    def step(self, action: int) -> tuple[Floats, float, bool, bool, Any]:
        return self.world.step(action)
