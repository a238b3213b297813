"""A model's strongest rules, with their coverage and precision."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tmcore.arrays import Array, Rows
from tmcore.data.labels import class_indices
from tmcore.data.rows import sample_rows, take
from tmcore.errors import DataError, ModelFileError
from tmcore.explaining.pictures import rule_picture
from tmcore.explaining.wording import Wording
from tmcore.member import Member
from tmcore.refitting import Reweighting
from tmcore.roster import Roster
from tmcore.tally import MOST_ROWS, Tally

_CANDIDATES_FOR_EACH_SHOWN = 50


@dataclass(frozen=True)
class StrongRule:
    """A rule that speaks for a class, or that raises a regression output."""

    output: str
    member: str
    text: str
    weight: float
    """What it adds to its member's class sum, with that of any twins."""
    coverage: float
    """The share of the rows on which it holds."""
    precision: float
    """The share of those that are of its class; for regression, their mean target."""
    strength: float
    """The covariance of its vote with the target, over that of all its member's rules for this output."""
    picture: Array | None
    """Bytes shaped (height, width, 4), for a rule on images or sound."""


def strongest_rules(
    roster: Roster, count: int, labelled: tuple[Rows, Array] | None = None, threads: int = 1
) -> list[StrongRule]:
    """The ``count`` strongest for each output, measured on ``labelled`` rows or else as in training."""
    found: list[StrongRule] = []
    for member, reweighting in zip(roster.members, roster.reweightings, strict=True):
        tally = member.tally if labelled is None else _tally_on(roster, member, *labelled, threads)
        if tally is None and member.learner.rule_columns() is not None:
            raise DataError(
                "The rules changed after they were counted in training. Give data to count them on."
            )
        found += _strongest_of(roster, member, tally, count, reweighting) if tally else []
    distinct: dict[str, dict[str, StrongRule]] = {name: {} for name in roster.output_names}
    for rule in sorted(found, key=lambda rule: -rule.strength):
        distinct[rule.output].setdefault(rule.text, rule)  # several members may have found it
    return [rule for rules in distinct.values() for rule in list(rules.values())[:count]]


@dataclass(frozen=True)
class DescribedRule:
    """A rule that predicts every output, in its learner's own words, as XCSF's do."""

    member: str
    text: str
    coverage: float
    """As its learner counted it in training."""


def described_rules(roster: Roster, count: int) -> list[DescribedRule]:
    """The ``count`` best of each member whose rules are not sums over bits."""
    found: list[DescribedRule] = []
    for member in roster.members:
        if member.tally is None and member.learner.rule_columns() is None:
            outputs = [roster.output_names[column] for column in roster.columns_of(member)]
            best = member.learner.described_rules(Wording(member).feature_names, outputs, count)
            found += [DescribedRule(member.name, text, coverage) for text, coverage in best]
    return found


def _tally_on(roster: Roster, member: Member, x: Rows, y: Array, threads: int) -> Tally | None:
    rows = sample_rows(len(y), MOST_ROWS)
    truth = y[rows] if member.classes is None else class_indices(y[rows], member.classes, roster.class_names)
    return Tally.count(member.learner, member.encode(member.check_input(take(x, rows)), threads), truth)


def _strongest_of(
    roster: Roster, member: Member, tally: Tally, count: int, reweighting: Reweighting | None
) -> Iterator[StrongRule]:
    rules, wording = member.learner.rules() or [], Wording(member)
    if len(tally.coverage) != len(rules):  # checked here, as counting the rules would slow every load
        raise ModelFileError(f"The model is damaged: the tally of '{member.name}' does not fit its rules.")
    weights, outputs = np.array([rule.weight for rule in rules]), np.array([rule.output for rule in rules])
    if reweighting and rules:
        weights, kept = np.zeros(len(rules)), reweighting.rules
        weights[kept] = reweighting.weights[np.arange(len(kept)), roster.columns_of(member)[outputs[kept]]]
    strengths = weights * tally.coverage * tally.lift
    for output, column in enumerate(roster.columns_of(member)):
        own = np.flatnonzero((outputs == output) & (weights > 0) & (strengths > 0))
        twins: dict[str, list[int]] = {}
        for i in own[np.argsort(-strengths[own], kind="stable")][: count * _CANDIDATES_FOR_EACH_SHOWN]:
            twins.setdefault(wording.say(rules[i]), []).append(i)
        for text, same in sorted(twins.items(), key=lambda item: -strengths[item[1]].sum())[:count]:
            # Twins hold on the same rows, which finds those too weak to have been candidates.
            alike = own[
                (tally.coverage[own] == tally.coverage[same[0]]) & (tally.lift[own] == tally.lift[same[0]])
            ]
            same = [i for i in alike if wording.say(rules[i]) == text]
            yield StrongRule(
                output=roster.output_names[column],
                member=member.name,
                text=text,
                weight=float(weights[same].sum()),
                coverage=float(tally.coverage[same[0]]),
                precision=float(tally.precision[same[0]]),
                strength=float(strengths[same].sum() / strengths[own].sum()),
                picture=rule_picture(member, wording, rules[same[0]]),
            )
