"""The ranges that inputs and targets are scaled from, and their saved form."""

import logging
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tmcore import Array, DataError, Space, State, Units
from tmcore_xcsf.settings import Range

LARGEST = 1e100
"""Inputs, targets and rewards past this are refused, as their squares would overflow."""
_MOST_ACTIONS = 100_000
_OVERSHOOT = 0.5
"""Later batches of a steady stream seldom pass the first one's range by this share of it."""


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{i}" for i in range(count)]


def units_between(names: Sequence[Any], low: Any, high: Any) -> Units:
    low, high = np.array(low, np.float64), np.array(high, np.float64)
    if not len(names) or low.shape != (len(names),) or high.shape != low.shape:
        raise DataError(f"There should be a range for each of {len(names)} columns, and at least one column.")
    if not ((low >= -2 * LARGEST) & (high - low >= 1 / LARGEST) & (high <= 2 * LARGEST)).all():
        raise DataError(
            f"Each range should rise from its low end to its high end, by {1 / LARGEST:g} or more, "
            f"within ±{LARGEST:g}."
        )
    return Units(tuple(map(str, names)), low, high - low)


def declared_units(names: Sequence[Any], declared: Range, setting: str) -> Units:
    ends = np.array([declared] * len(names) if isinstance(declared, tuple) else declared).reshape(-1, 2)
    if len(ends) != len(names):
        raise DataError(f"{setting} has {len(ends)} pairs, but the data has {len(names)} columns.")
    return units_between(names, *ends.T)


def units_of(names: Sequence[Any], values: Array, declared: Range | None, setting: str) -> Units:
    """The declared range, or that of these rows. A constant column gets [0, 1], or else twice its value."""
    if declared is not None:
        return declared_units(names, declared, setting)
    if len(values) == 1:
        logging.getLogger("tmcore").warning("One row shows no range, so it is guessed. Set %s.", setting)
    low, high = values.min(axis=0).astype(np.float64), values.max(axis=0).astype(np.float64)
    rounding = 4 * np.finfo(values.dtype if values.dtype.kind == "f" else np.float64).eps * np.abs(low)
    constant, small = high - low < np.maximum(1 / LARGEST, rounding), (low > -1 / LARGEST) & (low <= 1)
    guesses = np.minimum(0, 2 * low), np.where(small, 1, np.maximum(0, 2 * low))
    return units_between(names, *np.where(constant, guesses, (low, high)))


def doubted_columns(units: Units, batch: Array, first: bool) -> list[int]:
    """Those whose range, which came from a stream's first batch, looks wrong for this one."""
    low, high = batch.min(axis=0), batch.max(axis=0)
    if first:
        doubted = (low == high) & (low != 0) & (low != 1) & (len(batch) > 1)
    else:
        doubted = (units.from_user(low) < -_OVERSHOOT) | (units.from_user(high) > 1 + _OVERSHOOT)
    return list(np.flatnonzero(doubted).tolist())


def doubt_about(units: Units, batch: Array, at: int, first: bool) -> str:
    name, known = units.names[at], f"{units.low[at]:g}..{units.low[at] + units.span[at]:g}"
    low, high = batch[:, at].min(), batch[:, at].max()
    if first:
        return f"'{name}' is {low:g} all through the first batch, so its range is guessed as {known}."
    return f"'{name}' has values in {low:g}..{high:g}, but the first batch fixed its range as {known}."


def space_state(space: Space) -> State:
    units = {"inputs": space.inputs, "outputs": space.outputs}
    saved = {role: {"names": list(u.names), "low": u.low, "span": u.span} for role, u in units.items()}
    return saved | {"shape": list(space.shape), "actions": space.actions, "seed": space.seed}


def restore_space(state: State, stateful: bool) -> Space:
    def restore(saved: State) -> Units:
        low, span = np.array(saved["low"], np.float64), np.array(saved["span"], np.float64)
        return Units(units_between(saved["names"], low, low + span).names, low, span.reshape(low.shape))

    inputs, outputs = restore(state["inputs"]), restore(state["outputs"])
    return checked_space(inputs, outputs, state["shape"], state["actions"], stateful, state["seed"])


def checked_space(
    inputs: Units, outputs: Units, shape: Any, actions: Any, stateful: bool, seed: Any
) -> Space:
    if not all(isinstance(number, int) and number >= 0 for number in (*shape, actions, seed)):
        raise DataError("The shape, the number of actions and the seed should be whole numbers.")
    if math.prod(shape) != len(inputs):
        raise DataError(f"The shape {tuple(shape)} does not hold {len(inputs)} inputs.")
    if not 1 <= actions <= _MOST_ACTIONS:
        raise DataError(f"There should be 1 to {_MOST_ACTIONS:,} actions, but there are {actions:,}.")
    return Space(inputs, outputs, tuple(shape), actions, stateful, seed)
