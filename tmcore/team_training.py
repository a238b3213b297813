"""Train a whole team from its plan."""

import functools
import hashlib

import numpy as np

from tmcore import progress
from tmcore.arrays import Array, Floats, Rows
from tmcore.calibration import Calibration
from tmcore.choices import build, component_class
from tmcore.errors import DataError
from tmcore.labels import class_indices, classes_of
from tmcore.member import Member
from tmcore.member_training import MemberTraining
from tmcore.recruiting import members_from_file, new_member, require_room, settings_key
from tmcore.roster import History, Roster, enlist
from tmcore.rows import refuse_non_finite, take
from tmcore.scheduling import run_side_by_side
from tmcore.scores import score_of
from tmcore.spec.schema import FilePlan, MemberPlan, TeamPlan
from tmcore.splits import Role, Split, set_aside
from tmcore.storage.checkpoints import Checkpoints

DEFAULT_VALIDATION = 0.1
"""For a combiner that learns, when the spec names no share."""


class TeamTraining:
    """Building it checks everything and fits the encoders; ``run`` does the long work.

    The members train on the rows that ``split`` marks ``TRAIN``, less the validation share.
    """

    def __init__(
        self,
        plan: TeamPlan,
        x: Rows,
        y: Array,
        split: Split,
        threads: int,
        checkpoints: Checkpoints | None = None,
        watch: tuple[Rows, Array] | None = None,
    ) -> None:
        refuse_non_finite(x, "x", allow_nan=_all_allow_missing(plan))  # here, to name the user's own row
        self.plan, self.threads, self.watch = plan, threads, watch
        self.all_x, self.all_y = x, y
        self.combiner = build("combiners", plan.combiner)
        self.split = self._with_validation_rows(split)
        rows = self.split.rows(Role.TRAIN)
        self.x, self.y = take(x, rows), y[rows]
        self.classes = classes_of(self.y) if plan.settings.task == "classification" else None
        self.places: list[MemberTraining | Member] = []
        taken = {member.name for member in plan.members if isinstance(member, MemberPlan)}
        for member in plan.members:
            if isinstance(member, FilePlan):
                self.places += [enlist(m, taken) for m in members_from_file(member, plan.settings.task)]
            else:
                self.places.append(self._recruit(member, checkpoints))
        self.trainings = [place for place in self.places if isinstance(place, MemberTraining)]
        new = [training.member for training in self.trainings]
        require_room(new, self.x, threads // min(map(self._width, new), default=1))
        self.check_readable(x)
        for training in self.trainings:
            training.resume()
        self.roster = Roster(self._members(), self.combiner)

    def check_readable(self, x: Rows) -> None:
        for member in self._members():
            member.encode(take(member.check_input(x), slice(0, 1)), threads=1)

    def run(self) -> Roster:
        targets = self.y if self.classes is None else class_indices(self.y, self.classes)
        jobs = [
            (width, functools.partial(training.run, self.x, targets, width))
            for training in self.trainings
            for width in [self._width(training.member)]
        ]
        run_side_by_side(jobs, self.threads)
        for place in self.places:
            if isinstance(place, Member):
                self._adopt_normalizer(place)
        for member in self.roster.members:
            member.use_threads(self.threads)
        fit_on_validation_rows(self.roster, self.all_x, self.all_y, self.split, self.threads)
        if self.watch:
            self.roster.history = self._history(*self.watch)
        return self.roster

    def _members(self) -> list[Member]:
        return [place if isinstance(place, Member) else place.member for place in self.places]

    def _width(self, member: Member) -> int:
        return max(1, min(self.threads, member.learner.useful_threads(member.outputs)))

    def _with_validation_rows(self, split: Split) -> Split:
        share = self.plan.settings.validation or (DEFAULT_VALIDATION if self.combiner.learns else 0)
        rows = split.rows(Role.TRAIN)
        held = set_aside(self.all_y[rows], self.plan.settings.task, share, Role.VALIDATION)
        return split.with_role(rows[held], Role.VALIDATION)

    def _recruit(self, plan: MemberPlan, checkpoints: Checkpoints | None) -> MemberTraining:
        settings = self.plan.settings
        member = new_member(plan, self.plan, self.x, self.y, self.classes)
        rows = hashlib.sha256((self.split.roles == Role.TRAIN).tobytes()).hexdigest()
        member.split = self.split
        member.key = settings_key(
            settings.task, plan.name, plan.encoder, plan.learner, settings.seed, self.split.fingerprint, rows
        )
        epochs = plan.epochs or member.learner.planned_epochs(len(self.y))
        if epochs is None or plan.epochs:
            epochs = epochs or settings.epochs
            if settings.max_examples:
                epochs = max(1, min(epochs, settings.max_examples // len(self.y)))
        watched = member.check_input(self.watch[0]) if self.watch else None
        return MemberTraining(member, epochs, checkpoints, watched)

    def _adopt_normalizer(self, member: Member) -> None:
        """A member from a file keeps its fitted normalizer, unless the spec names another."""
        wanted = build("normalizers", self.plan.normalizer)
        if (type(wanted), wanted.settings) != (type(member.normalizer), member.normalizer.settings):
            wanted.fit(member.class_sums(take(self.x, member.scale_sample(len(self.x))), self.threads))
            member.normalizer = wanted

    def _history(self, x: Rows, y: Array) -> History:
        """A member with fewer epochs than the others stays as it ended."""
        roster, curves = self.roster, []
        for place, member in zip(self.places, roster.members, strict=True):
            sums = place.watched_sums if isinstance(place, MemberTraining) else []
            sums = sums or [member.normalizer.transform(member.class_sums(x, self.threads))]
            curves.append([roster.aligned(member, epoch) for epoch in sums])
        team = [
            self.combiner.combine(np.stack([curve[min(epoch, len(curve) - 1)] for curve in curves]))
            for epoch in range(max(map(len, curves)))
        ]
        truth = roster.truth(y)

        def scores(curve: list[Floats]) -> Floats:
            return np.array([score_of(sums, truth) for sums in curve])

        return History(scores(team), {m.name: scores(c) for m, c in zip(roster.members, curves, strict=True)})


def _all_allow_missing(plan: TeamPlan) -> bool:
    encoders = [member.encoder for member in plan.members if isinstance(member, MemberPlan)]
    return all(component_class("encoders", encoder["type"]).allows_missing for encoder in encoders if encoder)


def fit_on_validation_rows(roster: Roster, x: Rows, y: Array, split: Split, threads: int) -> None:
    """Fit the combiner, if it learns, and the calibration, on validation rows that no member trained on."""
    rows = np.flatnonzero((split.roles == Role.VALIDATION) & ~roster.trained_on(split.fingerprint, len(y)))
    if len(rows) == 0:
        if roster.combiner.learns:
            raise DataError("The combiner learns from validation rows, but none are new to every member.")
        return
    with progress.stage("Validating", len(roster.members)):
        sums = roster.normalised([member.class_sums(take(x, rows), threads) for member in roster.members])
    truth = roster.truth(y[rows])
    if roster.combiner.learns:
        roster.combiner.fit(sums, truth)
    if roster.classes is not None:
        roster.calibration = Calibration.fit(roster.combiner.combine(sums), truth)
