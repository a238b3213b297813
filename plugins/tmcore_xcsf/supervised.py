"""Training on rows, for the classifier and the regressor."""

import logging
import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.utils.validation import validate_data

import tmcore
from tmcore import Array, DataError, Floats, Space, State, SupervisedLearner, Units
from tmcore_xcsf.callbacks import Callback
from tmcore_xcsf.checks import checked_numbers, data_errors
from tmcore_xcsf.engine.trials import fit_rows
from tmcore_xcsf.engine.updating import mean_loss
from tmcore_xcsf.explaining import fittest_rules, matching_votes, named_space
from tmcore_xcsf.learner import RuleLearner
from tmcore_xcsf.model import Model
from tmcore_xcsf.pacing import Pace
from tmcore_xcsf.settings import SupervisedSettings
from tmcore_xcsf.spaces import doubt_about, doubted_columns, numbered, units_of

S = TypeVar("S", bound=SupervisedSettings)
DEFAULT_TRIALS = 100_000
_SHORTEST_EPOCH = 5000
_CHUNK_VALUES = 2**15


def _epoch_trials(rows: int) -> int:
    """Whole passes. A small table gets several, since rules evolve by the trial."""
    return rows * math.ceil(_SHORTEST_EPOCH / rows)


class SupervisedXCSF(RuleLearner, SupervisedLearner[S]):
    @abstractmethod
    def _describe_targets(self, settings: S, y: Any, classes: Any) -> tuple[Units, State]:
        """The outputs and labels of a new model."""

    @abstractmethod
    def _scaled_targets(self, y: Any, space: Space, labels: State, classes: Any = None) -> Floats:
        """Shaped (rows, outputs)."""

    def _checked_labels(self, labels: Mapping[str, Any], space: Space) -> State:
        if space.actions != 1:
            raise ValueError("they are an agent's")
        return {"named_inputs": bool(labels.get("named_inputs", False))}

    @property
    def feature_names_in_(self) -> Array:
        names = self._fitted().space.inputs.names
        if not self._labels["named_inputs"]:
            raise AttributeError("It was not fitted on named columns.")
        return np.array(names, object)

    def _flat_inputs(self, x: Any, space: Space) -> Array:
        array = checked_numbers(x, "X", allow_nd=True)
        if array.shape[1:] != space.shape and (array.ndim > 2 or array.shape[1] != len(space.inputs)):
            found, wanted = ("x".join(map(str, shape)) for shape in (array.shape[1:], space.shape))
            raise DataError(
                f"X has {found} features, but {type(self).__name__} is expecting {wanted} features as input."
            )
        return array.reshape(len(array), -1)

    def _inputs(self, x: Any) -> Array:
        """Rows for the fitted model, flattened."""
        space = self._fitted().space
        if hasattr(x, "columns"):
            with data_errors():
                validate_data(self, x, reset=False, skip_check_array=True)
        return self._flat_inputs(x, space)

    def _pair(
        self, x: Array, y: Any, space: Space, labels: State, classes: Any = None
    ) -> tuple[Array, Floats]:
        targets = self._scaled_targets(y, space, labels, classes)
        if len(x) != len(targets):
            raise DataError(f"X has {len(x)} rows, but y has {len(targets)}.")
        return x, targets

    def _begin(
        self, x: Any, y: Any, classes: Any, resume: bool, validation: Any = None
    ) -> tuple[tuple[Array, Floats], tuple[Array, Floats] | None]:
        """Check everything; only then take up a new model, or the old one."""
        settings = self.settings
        if y is None:
            raise DataError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if resume and self._model is not None:
            model, labels, flat = self._current(settings), self._labels, self._inputs(x)
        else:
            array = checked_numbers(x, "X", allow_nd=True)
            flat, columns = array.reshape(len(array), -1), list(getattr(x, "columns", [None]))
            named = all(isinstance(name, str) for name in columns)
            names = columns if named else numbered("x", flat.shape[1])
            outputs, labels = self._describe_targets(settings, y, classes)
            inputs = units_of(names, flat, settings.input_range, "input_range")
            model = self._new_model(settings, inputs, outputs, array.shape[1:])
            labels["named_inputs"] = named
        training = self._pair(flat, y, model.space, labels, classes)
        if validation is not None:
            if list(getattr(validation[0], "columns", [])) not in ([], list(getattr(x, "columns", []))):
                raise DataError("validation_data should have the same columns as X, in the same order.")
            validation = self._pair(
                self._flat_inputs(validation[0], model.space), validation[1], model.space, labels
            )
        self._model, self._labels = model, labels
        model.totals += np.append(len(flat), training[1].sum(axis=0))
        return training, validation

    def _run(
        self,
        training: tuple[Array, Floats],
        trials: int,
        order: Array | None,
        validation: tuple[Array, Floats] | None = None,
        callbacks: Sequence[Callback] = (),
    ) -> None:
        """Learn from the rows in ``order``. Without one, draw them with replacement or go round them."""
        model, (x, y) = self._fitted(), training
        settings: Any = model.settings
        pace, first, every = (
            Pace(_CHUNK_VALUES // (x.shape[1] + y.shape[1])),
            model.done,
            settings.report_every,
        )
        while (at := model.done - first) < trials:
            count = pace.next(trials - at, every - model.done % every)
            if order is not None:
                rows = order[at : at + count]
            elif settings.shuffle:
                rows = (model.sampler.random(count) * len(x)).astype(np.intp)
            else:
                rows = np.arange(at, at + count) % len(x)
            inputs, targets, ran = np.array(x[rows], np.float64, order="C"), np.ascontiguousarray(y[rows]), 0
            while ran < count:
                ran += fit_rows(model.population.ready(), inputs[ran:], targets[ran:])
            model.done += count
            if model.done % every == 0:
                figures = model.history.record(model.population, model.done, self._loss(model, validation))
                if any([callback.report(self, figures) for callback in callbacks]):  # noqa: C419
                    return
            tmcore.advance(count / trials)

    def _loss(self, model: Model, rows: tuple[Array, Floats] | None) -> float:
        if rows is None:
            return math.nan
        settings, targets = model.population.buffers["settings"], np.ascontiguousarray(rows[1])
        return mean_loss(
            int(settings["loss"]), float(settings["huber_delta"]), targets, self._outputs(rows[0])
        )

    def _outputs(self, flat: Array) -> Floats:
        model = self._fitted()
        return model.predict(flat, model.fallback).reshape(len(flat), -1)

    def fit(
        self,
        x: Any,
        y: Any,
        *,
        validation_data: tuple[Any, Any] | None = None,
        callbacks: Sequence[Callback] = (),
    ) -> Self:
        """Run ``trials`` trials. The loss on ``validation_data`` goes into the history, for the callbacks."""
        settings = self.settings
        for callback in callbacks:
            callback.start(self, validation_data is not None)
        training, validation = self._begin(x, y, None, settings.warm_start, validation_data)
        self._run(
            training,
            DEFAULT_TRIALS if settings.trials is None else settings.trials,
            None,
            validation,
            callbacks,
        )
        for callback in callbacks:
            callback.finish(self)
        return self

    def _run_passes(self, training: tuple[Array, Floats], trials: int) -> None:
        model, rows = self._fitted(), len(training[0])
        settings: Any = model.settings
        if trials > 0:
            passes = [
                model.sampler.permutation(rows) for _ in range(math.ceil(trials / rows) * settings.shuffle)
            ]
            self._run(training, trials, np.concatenate(passes) if passes else None)

    def partial_fit(self, x: Any, y: Any, classes: Any = None) -> Self:
        """One trial for each row. The first call fixes the ranges, unless they are declared."""
        first = self._model is None
        training, _ = self._begin(x, y, classes, resume=True)
        self._question_ranges(*training, first)
        self._run_passes(training, len(training[0]))
        return self

    def _question_ranges(self, x: Array, scaled: Floats, first: bool) -> None:
        model = self._fitted()
        inputs, outputs = model.space.inputs, model.space.outputs
        batches = {"input_range": (inputs, x), "target_range": (outputs, outputs.to_user(scaled))}
        for setting, (units, batch) in batches.items():
            if getattr(model.settings, setting, ()) is None:
                new = [
                    at for at in doubted_columns(units, batch, first) if (setting, at) not in model.questioned
                ]
                model.questioned.update((setting, at) for at in new)
                if new:
                    doubt = doubt_about(units, batch, new[0], first)
                    logging.getLogger("tmcore").warning("%s Set %s.", doubt, setting)

    def check_batch(self, x: Any, y: Array) -> None:
        if self._model is not None:
            self._pair(self._inputs(x), y, self._model.space, self._labels)

    def fit_epoch(self, x: Any, y: Array, classes: Array | None) -> None:
        training, _ = self._begin(x, y, classes, resume=True)
        trials, limit = _epoch_trials(len(y)), self.settings.trials
        self._run_passes(training, trials if limit is None else min(trials, limit - self._fitted().done))

    def planned_epochs(self, rows: int) -> int | None:
        trials = self.settings.trials
        return None if trials is None else max(1, math.ceil(trials / _epoch_trials(rows)))

    def reseed(self, random_state: int) -> None:
        self._fitted().reseed(random_state)

    def class_sums(self, x: Any) -> Floats:
        return self._fitted().space.outputs.to_user(self._outputs(self._inputs(x)))

    def described_rules(
        self, features: Sequence[str], outputs: Sequence[str], count: int
    ) -> list[tuple[str, float]]:
        model = self._fitted()
        return fittest_rules(model, named_space(model, features, outputs), count)

    def described_votes(
        self, example: Array, features: Sequence[str], outputs: Sequence[str]
    ) -> list[tuple[str, Floats]]:
        model = self._fitted()
        return matching_votes(model, named_space(model, features, outputs), self._inputs(example[None])[0])

    @property
    def trials_(self) -> int:
        """How many trials it has run."""
        return self._fitted().done
