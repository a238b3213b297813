"""One decision: which members made it, and which rules voted."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tmcore.arrays import Array, Floats, Rows
from tmcore.explaining.pictures import evidence
from tmcore.explaining.wording import Wording
from tmcore.member import Member
from tmcore.roster import Roster
from tmcore.rows import take
from tmcore.rules import Rule


@dataclass(frozen=True)
class Vote:
    """A rule that held, and what it added to one of its member's class sums. Twins are merged."""

    output: str
    weight: float
    text: str


@dataclass(frozen=True)
class MemberDecision:
    name: str
    class_sums: Floats
    """Raw: ``baseline`` plus the weights of the ``votes``."""
    baseline: Floats
    """What no rule accounts for: a regression's offset, or all the sums of a learner that shows no rules."""
    votes: list[Vote]
    contribution: Floats
    """Its part of the team's class sums; under a combiner that does not add, its normalised sums."""
    picture: Array | None
    """The input as this member saw it."""
    heat_map: Floats | None
    """Where on the picture its votes for and against the team's answer came from."""


@dataclass(frozen=True)
class Explanation:
    """Why a team gave its answer for one example. Printing it gives a summary."""

    prediction: Any
    confidence: float | None
    calibrated: bool
    outputs: list[str]
    """The names of the classes, or of the regression outputs."""
    class_sums: Floats
    members: list[MemberDecision]

    @property
    def chosen(self) -> int:
        return 0 if self.confidence is None else int(self.class_sums.argmax())

    @property
    def runner_up(self) -> int | None:
        return None if self.confidence is None else int(np.argsort(-self.class_sums, kind="stable")[1])

    @property
    def confidence_kind(self) -> str:
        return "confidence" if self.calibrated else "uncalibrated confidence"

    def lead(self, member: MemberDecision) -> float:
        """How far it moved the answer ahead of the runner-up; for regression, its part of the value."""
        rival = 0 if self.runner_up is None else member.contribution[self.runner_up]
        return float(member.contribution[self.chosen] - rival)

    def strongest_votes(self, member: MemberDecision, count: int) -> list[Vote]:
        """Those for the answer, then those against it or about the runner-up."""
        answer = self.outputs[self.chosen]
        rival = None if self.runner_up is None else self.outputs[self.runner_up]
        backing = [vote for vote in member.votes if vote.output == answer and vote.weight > 0]
        doubts = [vote for vote in member.votes if vote.output == (answer if vote.weight < 0 else rival)]
        return backing[:count] + doubts[:1]

    def summary(self, count: int = 3) -> str:
        if self.runner_up is None:
            lines = [f"Prediction: {np.round(self.prediction, 6)}"]
        else:
            answer, rival = self.outputs[self.chosen], self.outputs[self.runner_up]
            lines = [
                f"Prediction: {answer}, with {self.confidence_kind} {self.confidence:.2f}. The runner-up is {rival}."
            ]
        for member in sorted(self.members, key=lambda member: -self.lead(member)):
            effect = "value" if self.runner_up is None else "lead"
            held = f"{len(member.votes):,} votes" if member.votes else "no rules to show"
            lines.append(f"\n{member.name} adds {self.lead(member):+.3f} to the {effect} ({held})")
            votes = self.strongest_votes(member, count)
            lines += [f"  {vote.weight:+.4g} {vote.output}: {vote.text}" for vote in votes]
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.summary()


def explain_rows(roster: Roster, x: Rows, threads: int) -> list[Explanation]:
    raw = roster.raw_sums(x, threads)
    normalised = roster.normalised(raw)
    sums, parts = roster.combiner.combine(normalised), roster.combiner.contributions(normalised)
    readers = [_MemberReader(roster, member) for member in roster.members]
    explanations, calibrated = [], roster.calibration is not None
    for row, prediction in enumerate(roster.decide(sums).tolist()):
        example, classifies = take(x, slice(row, row + 1)), roster.classes is not None
        chosen = int(sums[row].argmax()) if classifies else 0
        members = [
            reader.decision(example, raw[i][row], parts[i, row], chosen) for i, reader in enumerate(readers)
        ]
        confidence = float(roster.probabilities(sums[row : row + 1]).max()) if classifies else None
        explanations.append(
            Explanation(prediction, confidence, calibrated, roster.output_names, sums[row], members)
        )
    return explanations


class _MemberReader:
    def __init__(self, roster: Roster, member: Member) -> None:
        self.roster, self.member = roster, member
        self.rules: Sequence[Rule] | None = member.learner.rules()
        self.wording = Wording(member)
        self.columns = roster.columns_of(member)

    def decision(self, example: Rows, raw: Floats, contribution: Floats, chosen: int) -> MemberDecision:
        member = self.member
        example = member.check_input(example)
        class_sums = self.roster.aligned(member, raw[None])[0]
        baseline, picture = class_sums.copy(), member.encoder.picture(example)
        encoded = member.encoder.transform(example)[0]
        if self.rules is None:
            if votes := self._described_votes(encoded):
                baseline[self.columns] = 0
            return MemberDecision(member.name, class_sums, baseline, votes, contribution, picture, None)
        baseline[self.columns] = member.learner.rule_baseline()
        matches = member.learner.rule_matches(encoded)
        held = np.flatnonzero(matches.any(axis=(1, 2))).tolist()
        heat = None
        if picture is not None:
            own = [i for i in held if self.columns[self.rules[i].output] == chosen]
            heat = member.encoder.heat_map(
                evidence(member.encoded_shape, [self.rules[i] for i in own], matches[own])
            )
        votes = self._votes([self.rules[i] for i in held])
        return MemberDecision(member.name, class_sums, baseline, votes, contribution, picture, heat)

    def _described_votes(self, encoded: Array) -> list[Vote]:
        names = [self.roster.output_names[column] for column in self.columns]
        described = self.member.learner.described_votes(encoded, self.wording.feature_names, names)
        parts = (
            (name, float(part), text)
            for text, row in described
            for name, part in zip(names, row, strict=True)
        )
        return sorted((Vote(*vote) for vote in parts), key=lambda vote: -abs(vote.weight))

    def _votes(self, rules: list[Rule]) -> list[Vote]:
        weights: dict[tuple[int, str], float] = defaultdict(float)
        for rule in rules:
            weights[rule.output, self.wording.say(rule)] += rule.weight
        names = self.roster.output_names
        votes = [
            Vote(names[self.columns[output]], weight, text) for (output, text), weight in weights.items()
        ]
        return sorted(votes, key=lambda vote: (-abs(vote.weight), len(vote.text)))
