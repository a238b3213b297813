"""Training without convolution, which is bound by memory and so touches as little as it can.

While a bank trains, each clause's included automata live in a short list. Type Ib feedback moves only
those, and counts a step that the excluded automata owe. They pay when the clause next matches.
Clauses are evaluated on 64 examples at once, and again only if their list changes.
"""

from typing import NamedTuple

import numpy as np

from tmcore import Array
from tmcore_tsetlin.buffers import aligned
from tmcore_tsetlin.kernels.batch_prediction import cells_of
from tmcore_tsetlin.kernels.feedback import (
    NOISE_STEPS,
    Choices,
    choose,
    forgetting_noise,
    new_choices,
    recognised,
    rejected,
)
from tmcore_tsetlin.kernels.simd import literal_lanes, load, lowered, raised, store, top_bits
from tmcore_tsetlin.kernels.transposing import fill_literal_table
from tmcore_tsetlin.kernels.words import (
    entry,
    highest_bit,
    inline,
    item,
    low_bits,
    lowest_bit,
    prefetch,
    put,
    scrambled,
    without_lowest,
    word_at,
)
from tmcore_tsetlin.layout import Layout
from tmcore_tsetlin.training import DONE, STOP, Feedback, Visits


class Work(NamedTuple):
    automata: Array
    """(clauses, slots). An included literal's byte is kept near zero; its state is in the list."""
    real: Array
    noise: Array
    sizes: Array
    listed_slots: Array
    """(chunks, clauses, 64): the lists in chunks, so that the short ones lie together."""
    listed_states: Array
    owed: Array
    """The steps of forgetting that each clause's excluded automata have yet to take."""
    origins: Array
    """Where on the circle of noise those steps are read."""
    table: Array
    """For each slot, the examples of the window in which its literal holds."""
    cells: Array
    scratch: Array
    outputs: Array
    """For each clause, the examples of the window on which it fires."""


def train(
    layout: Layout,
    feedback: Feedback,
    automata: Array,
    weights: Array,
    rows: Array,
    visits: Visits,
    control: Array,
) -> None:
    """Train one bank in place."""
    clauses = len(automata)
    choices = new_choices(clauses)
    lists = (layout.words, clauses, 64)
    work = Work(
        automata,
        layout.real,
        forgetting_noise(feedback.s),
        choices.sizes,
        listed_slots=aligned(lists, np.uint32),
        listed_states=aligned(lists, np.uint8),
        owed=np.zeros(clauses, np.int32),
        origins=np.zeros(clauses, np.int32),
        table=aligned((layout.slots, 1), np.int64),
        cells=cells_of(layout).of_features,
        scratch=aligned((256,), np.uint8),
        outputs=np.zeros(clauses, np.int64),
    )
    _train(feedback, work, choices, weights, rows, visits, control)


@inline
def _place(work: Work, clause: int, position: int) -> int:
    """Where a position of a clause's list is stored."""
    return (position & -64) * len(work.sizes) + clause * 64 + (position & 63)


@inline
def _noise_at(work: Work, steps: int, origin: int) -> int:
    return int(steps * work.noise.shape[1] + (origin & (work.noise.shape[1] - 65)))


@inline
def _enlist(work: Work, clause: int, word: int, included: int) -> None:
    """Move automata of one word to the list."""
    size, row = item(work.sizes, clause), clause * work.automata.shape[1]
    included &= item(work.real, word)
    while included:
        slot, place = word * 64 + lowest_bit(included), _place(work, clause, size)
        put(work.listed_slots, place, slot)
        put(work.listed_states, place, item(work.automata, row + slot))
        put(work.automata, row + slot, 0)
        size += 1
        included = without_lowest(included)
    put(work.sizes, clause, size)


@inline
def _evaluate(work: Work, clause: int, examples: int) -> None:
    size = item(work.sizes, clause)
    for first in range(0, size, 64):
        start = _place(work, clause, first)
        for place in range(start, start + min(64, size - first)):
            examples &= item(work.table, item(work.listed_slots, place))
        if not examples:
            break
    put(work.outputs, clause, examples)


@inline
def _settle(work: Work, clause: int) -> None:
    """Take the steps that are owed."""
    owed, origin, slots = item(work.owed, clause), item(work.origins, clause), work.automata.shape[1]
    for slot in range(0, slots, 64):
        due = load(work.noise, _noise_at(work, owed, origin + slot), 64)
        store(
            work.automata, clause * slots + slot, lowered(load(work.automata, clause * slots + slot, 64), due)
        )
    put(work.owed, clause, 0)


@inline
def _forget(work: Work, clause: int, draw: int) -> bool:
    """Type Ib feedback. Returns whether the list changed."""
    if item(work.owed, clause) == NOISE_STEPS - 1:
        _settle(work, clause)
    owed, before = item(work.owed, clause) + 1, item(work.sizes, clause)
    origin = (draw >> 32) & 0xFFFFFF if owed == 1 else item(work.origins, clause)
    put(work.owed, clause, owed)
    put(work.origins, clause, origin)
    size = before
    for first in range((before - 1) & -64, -1, -64):
        start = _place(work, clause, first)
        forgets = load(work.noise, _noise_at(work, 1, (draw & 0xFFFFFF) + first), 64)
        states = lowered(load(work.listed_states, start, 64), forgets)
        store(work.listed_states, start, states)
        dropped = ~top_bits(states) & low_bits(before - first)
        while dropped:
            lane = highest_bit(dropped)
            dropped ^= 1 << lane
            slot = item(work.listed_slots, start + lane)
            # It has taken the steps owed so far, so it is credited with what it will be charged for them.
            credit = item(work.noise, _noise_at(work, owed, origin + slot))
            put(work.automata, clause * work.automata.shape[1] + slot, 127 + credit)
            size -= 1
            last = _place(work, clause, size)
            put(work.listed_slots, start + lane, item(work.listed_slots, last))
            put(work.listed_states, start + lane, item(work.listed_states, last))
    put(work.sizes, clause, size)
    return bool(size != before)


@inline
def _match(
    work: Work, clause: int, following: int, example: Array, type_one: bool, boost: bool, draw: int
) -> bool:
    """Type Ia or Type II feedback, with the steps that are owed. Returns whether the list changed."""
    owed, before, slots = item(work.owed, clause), item(work.sizes, clause), work.automata.shape[1]
    origin = item(work.origins, clause) if owed else (draw >> 32) & 0xFFFFFF
    row = clause * slots
    for first in range(0, before if type_one else 0, 64):  # the clause fires, so its included literals hold
        start = _place(work, clause, first)
        forgets = load(work.noise, _noise_at(work, 1, (draw & 0xFFFFFF) + first), 64)
        gain = ~(forgets & (0 if boost else 1)) & 1
        store(work.listed_states, start, raised(load(work.listed_states, start, 64), gain))
    for slot in range(0, slots, 64):
        prefetch(work.automata, following * slots + slot)
        true = literal_lanes(word_at(example, slot >> 4))
        due = load(work.noise, _noise_at(work, owed, origin + slot), 64)
        states = lowered(load(work.automata, row + slot, 64), due)
        if type_one:
            forgets = load(work.noise, _noise_at(work, owed + 1, origin + slot), 64) - due
            states = recognised(states, true, forgets, boost)
        else:
            states = rejected(states, true)
        store(work.automata, row + slot, states)
        if top_bits(states):
            _enlist(work, clause, slot >> 6, top_bits(states))
    for position in range(before if type_one else 0):
        put(work.automata, row + item(work.listed_slots, _place(work, clause, position)), 0)
    put(work.owed, clause, 0)
    return bool(item(work.sizes, clause) != before)


@entry
def _train(
    feedback: Feedback,
    work: Work,
    choices: Choices,
    weights: Array,
    rows: Array,
    visits: Visits,
    control: Array,
) -> None:
    clauses, slots = work.automata.shape
    for clause in range(clauses):
        for slot in range(0, slots, 64):
            _enlist(work, clause, slot >> 6, top_bits(load(work.automata, clause * slots + slot, 64)))

    for visit in range(len(visits.rows)):
        if control[STOP]:
            break
        lane, key = visit & 63, visits.keys[visit]
        ahead = -1 << lane
        if lane == 0:
            fill_literal_table(rows, visits.rows[visit : visit + 64], work.cells, 32, work.scratch, work.table)
            for clause in range(clauses):
                _evaluate(work, clause, ahead)
        for clause in range(clauses):
            put(choices.fired, clause, -((item(work.outputs, clause) >> lane) & 1))
        rise, matched, forgetful = choose(feedback, key, visits.goals[visit], weights, choices)
        for k in range(forgetful):
            clause = item(choices.forgetful, k)
            if _forget(work, clause, scrambled(key + clause)):
                _evaluate(work, clause, ahead)
        example = rows[visits.rows[visit]]
        for k in range(matched):
            clause, following = item(choices.matched, k), item(choices.matched, min(k + 1, matched - 1))
            type_one = (item(weights, clause) > 0) == rise
            if _match(work, clause, following, example, type_one, feedback.boost, scrambled(key + clause)):
                _evaluate(work, clause, ahead)
        control[DONE] += 1

    for clause in range(clauses):
        if item(work.owed, clause):
            _settle(work, clause)
        for position in range(item(work.sizes, clause)):
            place = _place(work, clause, position)
            put(
                work.automata,
                clause * slots + item(work.listed_slots, place),
                item(work.listed_states, place),
            )
