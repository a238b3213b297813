"""What the engine's kernels can reach: ``e.fitness``, ``e.settings.beta``, ``e.match`` and so on."""

from typing import Any

import numba
import numpy as np
from numba import types

from tmcore import Layout, Rules
from tmcore_xcsf.compiling import record_type

STATS = ("error", "fitness", "numerosity", "experience", "set_size", "stamp", "born", "hits")
"""Saved for each rule. ``stamp`` is the time of its last evolution; ``born`` the inputs seen before it."""
PARTS = ("condition", "action", "prediction")
READING = 2
"""The set that predicting uses. Sets 0 and 1 take turns as the current and the previous action set."""


SETTINGS = record_type(
    "pop_size children loss tournament set_subsumption ea_subsumption reset_predictions compaction actions "
    "conditions_learn",
    "e0 alpha nu beta delta theta_del theta_sub theta_ea init_fitness init_error probation huber_delta "
    "tournament_size p_crossover error_reduction fitness_reduction gamma p_explore",
)
CLOCK = record_type(
    "time seen updates matches count micro dead side has_previous too_narrow",
    "system_error loss_sum matched_sum reward",
)
"""``count`` rules stand for ``micro`` copies. ``side`` is the current set; the sums feed the history."""

_VECTOR, _MATRIX, _SLOTS = types.float64[::1], types.float64[:, ::1], types.uint32[::1]
_INT, _BOOL = types.int64, types.boolean
RULES = numba.typeof(Rules.allocate(Layout(1), 1, np.random.default_rng(0)))

_OF_ONE_RULE = {"randomize": types.void, "mutate": _BOOL, "size": _INT}
PART_KERNELS = {
    "match": _INT(RULES, _INT, _VECTOR, _SLOTS),
    "cross": _BOOL(RULES, _INT, _INT),
    "more_general": types.void(RULES, _SLOTS, _SLOTS, _BOOL[::1]),
    "index": types.void(RULES, _INT),
    "act": types.void(RULES, _SLOTS, _VECTOR, _SLOTS),
    "compute": types.void(RULES, _SLOTS, _VECTOR, _MATRIX),
    "cover_condition": _BOOL(RULES, _INT, _VECTOR, _INT),
    "cover_action": _BOOL(RULES, _INT, _VECTOR, _INT),
    "update_condition": types.void(RULES, _SLOTS, _VECTOR),
    "update_prediction": types.void(RULES, _SLOTS, _VECTOR, _VECTOR, _VECTOR, _MATRIX),
    **{f"{name}_{part}": result(RULES, _INT) for name, result in _OF_ONE_RULE.items() for part in PARTS},
}
"""Each is named for a part's method, and for the part where several have that method."""
PHASES = {"form_match_set": types.void(_INT, _VECTOR), "learn_set": types.void(_INT, _INT, _BOOL)}
KERNELS = PART_KERNELS | PHASES

DATA: dict[str, Any] = {
    "address": _INT,
    "settings": numba.from_dtype(SETTINGS),
    "clock": numba.from_dtype(CLOCK),
    "rng": RULES.types[3],
    "conditions": RULES,
    "actions": RULES,
    "predictions": RULES,
    "actor": RULES,  # whichever of the first two chooses the action
    "rows": types.UniTuple(_MATRIX, 3),
    "layouts": _INT[:, ::1],  # for each part: genes, memory, grows
    "stats": _MATRIX,  # one row for each of STATS, then the digests
    **dict.fromkeys(STATS, _VECTOR),
    "digest": _VECTOR,
    "action": _SLOTS,  # each matching rule's, for the current input
    "past": types.float64[:, :, ::1],  # each prediction's memory as it was before each set's input
    "dead": _SLOTS,
    "sets": types.uint32[:, ::1],
    "sizes": _INT[::1],
    "low": _VECTOR,
    "span": _VECTOR,
    "inputs": _MATRIX,  # for each set: scaled
    "clipped": _MATRIX,
    "target": _VECTOR,
    "outputs": _MATRIX,  # of each rule in a set
    "values": _MATRIX,  # the prediction array
    "support": _VECTOR,  # the fitness behind each of its rows
    "rates": _VECTOR,
    "work": _VECTOR,
    "pairs": types.uint32[:, ::1],
    "flags": _BOOL[::1],
}
