"""What ``fit`` can do at each entry of the history."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import tmcore
from tmcore import SpecError, State

Monitor = Literal["train_loss", "validation_loss"]


class Callback:
    """Subclass this to watch or stop a fit."""

    def start(self, learner: Any, validating: bool) -> None:
        """Called before anything changes."""

    def report(self, learner: Any, figures: Mapping[str, float]) -> bool:
        """Called with each new entry of the history. Return True to stop."""
        return False

    def finish(self, learner: Any) -> None:
        """Called when the trials are done, or a callback has stopped them."""


def _monitored(monitor: str | None, validating: bool) -> str:
    if monitor not in (None, "train_loss", "validation_loss"):
        raise SpecError(f"monitor is {monitor!r}, but it should be 'train_loss' or 'validation_loss'.")
    if monitor == "validation_loss" and not validating:
        raise SpecError("To monitor 'validation_loss', give fit some validation_data.")
    return monitor or ("validation_loss" if validating else "train_loss")


@dataclass
class EarlyStopping(Callback):
    """Stop once more than ``patience`` trials have passed since the loss last fell by over ``min_delta``.

    It watches the validation loss where there is one, and nothing before trial ``start_from``.
    """

    patience: int = 10_000
    min_delta: float = 0.0
    restore_best: bool = True
    start_from: int = 0
    monitor: Monitor | None = None
    _best_state: State | None = field(default=None, init=False, repr=False)

    def start(self, learner: Any, validating: bool) -> None:
        if not (self.patience >= 0 and self.min_delta >= 0):
            raise SpecError("patience and min_delta should not be negative.")
        self._column = _monitored(self.monitor, validating)
        self._best, self._best_trial, self._best_state = math.inf, 0.0, None

    def report(self, learner: Any, figures: Mapping[str, float]) -> bool:
        if figures["trials"] < self.start_from:
            return False
        if figures[self._column] < self._best - self.min_delta:
            self._best, self._best_trial = figures[self._column], figures["trials"]
            self._best_state = learner.get_state() if self.restore_best else None
        return figures["trials"] - self._best_trial > self.patience

    def finish(self, learner: Any) -> None:
        if self._best_state:
            learner.set_state(self._best_state | {"history": learner.get_state()["history"]})


@dataclass
class Checkpoint(Callback):
    """Save the learner at most once in ``every`` trials; with ``best_only``, only when the loss is lowest."""

    path: str | Path
    every: int = 0
    best_only: bool = False
    monitor: Monitor | None = None

    def start(self, learner: Any, validating: bool) -> None:
        if not Path(self.path).parent.is_dir():
            raise SpecError(f"There is no folder to hold the checkpoint {self.path}.")
        self._column = _monitored(self.monitor, validating)
        self._best, self._saved_trial = math.inf, -math.inf

    def report(self, learner: Any, figures: Mapping[str, float]) -> bool:
        due = figures["trials"] - self._saved_trial >= self.every
        if due and (not self.best_only or figures[self._column] < self._best):
            tmcore.save(learner, self.path)
            self._best, self._saved_trial = figures[self._column], figures["trials"]
        return False
