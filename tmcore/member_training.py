"""Train one member for its epochs, with checkpoints and a record of watched rows."""

import time
from dataclasses import dataclass, field

import numpy as np

from tmcore import progress
from tmcore.arrays import Array, Floats, Rows, State
from tmcore.member import Encoded, Member, blaming
from tmcore.storage.checkpoints import Checkpoints
from tmcore.tally import Tally

_INTERIM_SCALE_SAMPLE = 1000


@dataclass
class MemberTraining:
    member: Member
    epochs: int
    checkpoints: Checkpoints | None
    watched_rows: Rows | None
    watched_sums: list[Floats] = field(default_factory=list)
    """The member's normalised sums on the watched rows, after each epoch."""

    def resume(self) -> Member:
        """The member to train: a checkpointed one if there is one, and otherwise the new one."""
        new = self.member

        def restore(record: State) -> None:
            member = Member.restore(record["member"])
            watched: list[Floats] = []
            if self.watched_rows is not None:
                watched = record["watched"] or []
                if {len(sums) for sums in watched} != {len(self.watched_rows)}:
                    raise ValueError("it has no history on these rows")
            member.augmentation = new.augmentation
            member.normalizer, member.split, member.scaled = new.normalizer, new.split, False
            self.member, self.watched_sums, member.tally = member, watched, None

        if self.checkpoints:
            self.checkpoints.read(new.name, new.key, self.epochs, "epoch", restore)
        return self.member

    def run(self, x: Rows, y: Array, threads: int) -> None:
        member = self.member
        member.use_threads(threads)
        copies, kept = member.augmentation.training_copies, dict[int, Encoded]()

        def examples(epoch: int) -> Encoded:
            """Copies are kept only until the last epoch that shows them."""
            encoded = kept.pop(epoch % copies, None)
            if encoded is None:
                with progress.stage(f"{member.name}: encoding", 1):
                    encoded = member.encode(x, threads, member.augmentation.training_views(len(y), epoch))
            if epoch + copies < self.epochs:
                kept[epoch % copies] = encoded
            return encoded

        watched = None
        if (rows := self.watched_rows) is not None:
            with progress.listening(None):
                views = member.augmentation.prediction_views(len(rows))
                watched = [member.encode(rows, threads, copy) for copy in views]
        encoded = examples(min(member.epochs, self.epochs - 1))
        classes = None if member.classes is None else np.arange(len(member.classes))
        with progress.stage(member.name, self.epochs, member.epochs):
            while member.epochs < self.epochs:
                start = time.perf_counter()
                with blaming(member.name):
                    member.learner.fit_epoch(encoded, y, classes)
                member.seconds += time.perf_counter() - start
                member.epochs += 1
                self._after_epoch(encoded, watched)
                progress.advance(0)
                if member.epochs < self.epochs:
                    del encoded
                    encoded = examples(member.epochs)
        with progress.listening(None):
            self._fit_scale(encoded, member.scale_sample(len(encoded)))
            member.tally = Tally.count(member.learner, encoded, y)
        member.scaled = True

    def _after_epoch(self, encoded: Encoded, watched: list[Encoded] | None) -> None:
        member, last = self.member, self.member.epochs == self.epochs
        saving = self.checkpoints is not None and (last or self.checkpoints.due(member.key))
        if watched is None and not saving:
            return
        with progress.listening(None):
            # A checkpoint holds a whole member, so its normalizer is fitted too, on a smaller sample.
            exact = last and watched is not None
            self._fit_scale(
                encoded, member.scale_sample(len(encoded), None if exact else _INTERIM_SCALE_SAMPLE)
            )
            if watched is not None:
                sums = np.mean([member.sums_of_encoded(copy) for copy in watched], axis=0)
                self.watched_sums.append(member.normalizer.transform(sums))
        if self.checkpoints and saving:
            record = {"member": member.record(), "watched": None if watched is None else self.watched_sums}
            self.checkpoints.write(member.key, member.epochs, record)

    def _fit_scale(self, encoded: Encoded, sample: Array) -> None:
        self.member.normalizer.fit(self.member.sums_of_encoded(encoded[sample]))
