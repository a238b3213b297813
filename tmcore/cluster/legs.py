"""On a worker: a *leg* is a few epochs of one member, or of some of its classes."""

import time
from dataclasses import dataclass

from tmcore.arrays import Floats
from tmcore.cluster.cargo import Cargo
from tmcore.cluster.jobs import worker_threads
from tmcore.data.rows import take
from tmcore.data.splits import Role
from tmcore.member import Member, blaming
from tmcore.parts import Part
from tmcore.training.member_training import Examples, MemberTraining, targets_of


@dataclass(frozen=True)
class Leg:
    run: str
    """Differs for each training of a team, as workers keep encoded rows under it."""
    member: Member
    until: int
    epochs: int
    threads: int
    saving: bool

    def examples(self, data: Cargo, watched: Cargo) -> Examples:
        member, most = self.member, 2 * worker_threads() + 3
        assert member.split is not None
        rows = member.split.rows(Role.TRAIN)

        def make() -> Examples:
            y = targets_of(data.value.y[rows], member.classes)
            seen = None if watched.value is None else member.check_input(watched.local_rows(watched.value))
            return Examples(x, y, seen, self.epochs, self.threads)

        x = data.kept(self.run, lambda: data.local_rows(take(data.value.x, rows)), most)
        return data.kept((self.run, member.name), make, most)


def train_whole(data: Cargo, watched: Cargo, leg: Leg) -> tuple[Member, list[Floats]]:
    """The member after the leg, and its sums on the watched rows after each of these epochs."""
    training, examples = _training(data, watched, leg)
    training.train(examples, leg.until)
    if leg.saving and watched.value is None:
        training.review(examples, saving=True)
    return _result(training, examples)


def train_part(data: Cargo, watched: Cargo, leg: Leg, part: Part) -> tuple[Part, float]:
    """The part after the leg, and the seconds that it took. The leg's member is there only to encode."""
    examples, seconds = leg.examples(data, watched), 0.0
    for epoch in range(leg.member.epochs, leg.until):
        encoded = examples.of_epoch(leg.member, epoch)
        start = time.perf_counter()
        with blaming(leg.member.name):
            part.fit_epoch(encoded, examples.y)
        seconds += time.perf_counter() - start
    return part, seconds


def review_joined(data: Cargo, watched: Cargo, leg: Leg) -> tuple[Member, list[Floats]]:
    """What ``train_whole`` does after its last epoch, for a member whose parts have been joined."""
    training, examples = _training(data, watched, leg)
    training.review(examples, leg.saving)
    return _result(training, examples)


def _training(data: Cargo, watched: Cargo, leg: Leg) -> tuple[MemberTraining, Examples]:
    examples = leg.examples(data, watched)
    leg.member.use_threads(leg.threads)
    return MemberTraining(leg.member, leg.epochs, None, examples.watched_rows), examples


def _result(training: MemberTraining, examples: Examples) -> tuple[Member, list[Floats]]:
    if training.member.epochs == training.epochs:
        training.finish(examples)
    return training.member, training.watched_sums
