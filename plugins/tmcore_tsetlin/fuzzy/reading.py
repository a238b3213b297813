"""Clauses in words. A long clause gives its exact counts, and names only its firmest literals."""

from collections.abc import Sequence

import numpy as np

from tmcore import Array, Bits, Floats
from tmcore_tsetlin.fuzzy.layout import OTHER, OWN, VOTED, Voting, to_plain
from tmcore_tsetlin.fuzzy.machine import FuzzyMachine

NAMED = 4


def _full_vote(voting: Voting, size: int) -> int:
    return min(size or voting.tolerance, voting.tolerance) if voting.cap_by_size else voting.tolerance


def _firmest(chosen: Bits, states: Array, features: Sequence[str]) -> str:
    literals = np.flatnonzero(chosen)
    named = literals[np.argsort(255 - states[literals], kind="stable")[:NAMED]].tolist()
    words = [features[at] if at < len(features) else f"not {features[at - len(features)]}" for at in named]
    return "; ".join(words) + (f"; and {len(literals) - NAMED:,} more" if len(literals) > NAMED else "")


def clause_votes(
    machine: FuzzyMachine, voting: Voting, example: Bits, features: Sequence[str]
) -> list[tuple[str, Floats]]:
    """Every clause that votes on a flat example, with its part of the class sums."""
    true, votes = np.concatenate([example, ~example]), []
    for bank in range(machine.banks):
        for clause, states in enumerate(to_plain(machine.automata[bank], machine.features)):
            included = states >= machine.threshold
            holding = included & true
            size, held = np.count_nonzero(included), np.count_nonzero(holding)
            if (vote := _full_vote(voting, int(size)) - (size - held)) <= 0:
                continue
            text = f"{held:,} of {size:,} conditions hold" if size else "always"
            if held:
                text += f": {_firmest(holding, states, features)}"
            parts = np.zeros(machine.banks)
            parts[bank] = vote if 2 * clause < machine.clauses else -vote
            votes.append((text, parts))
    return votes


def telling_clauses(
    machine: FuzzyMachine, voting: Voting, features: Sequence[str], outputs: Sequence[str], count: int
) -> list[tuple[str, float]]:
    """Each class's best clause, then each one's second best, and so on, with the share of rows it voted on.

    The best has the widest gap, in its own direction, between its mean votes on its class and on the rest.
    """
    signs = np.repeat([1, -1], machine.clauses // 2)
    own, other = np.maximum(machine.visits, 1).T[:, :, None]
    gaps = signs * (machine.tallies[:, :, OWN] / own - machine.tallies[:, :, OTHER] / other)
    ranked = np.argsort(-gaps, axis=1, kind="stable")
    banks = np.argsort(-gaps.max(axis=1), kind="stable").tolist()
    described = []
    for place in range(min(count, gaps.size)):
        bank = banks[place % machine.banks]
        clause = ranked[bank, place // machine.banks]
        states = to_plain(machine.automata[bank, clause][None], machine.features)[0]
        included = states >= machine.threshold
        size = int(np.count_nonzero(included))
        text = f"{_full_vote(voting, size):,} {'for' if signs[clause] > 0 else 'against'} {outputs[bank]}"
        if size:
            text += (
                f", less 1 for each of these that fails, down to 0: {_firmest(included, states, features)}"
            )
        described.append(
            (text, float(machine.tallies[bank, clause, VOTED] / max(1, machine.visits[bank].sum())))
        )
    return described
