"""What the classifier, the regressor and the agent share."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from tmcore import DataError, Space, SpecError, State, Task, Units
from tmcore_xcsf import exchange
from tmcore_xcsf.checks import refusing
from tmcore_xcsf.model import Model
from tmcore_xcsf.rule_fields import LARGEST_LEARNED, numbers, require_range
from tmcore_xcsf.settings import EngineSettings
from tmcore_xcsf.spaces import checked_space

_FIXED_SETTINGS = ("condition", "action", "prediction", "stateful", "input_range", "target_range")


class RuleLearner:
    """Holds a ``Model``, and ``_labels``: plain values that tie its numbers to the user's terms."""

    _model: Model | None = None
    task: ClassVar[Task]
    _labels: State
    _how_to_start = "Call fit first."

    if TYPE_CHECKING:

        @property
        def settings(self) -> Any: ...

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    def _fitted(self) -> Model:
        if self._model is None:
            raise NotFittedError(f"This {type(self).__name__} has no rules yet. {self._how_to_start}")
        return self._model

    def _current(self, settings: EngineSettings) -> Model:
        """The model, under settings that may have changed since it was made."""
        model = self._fitted()
        if settings == model.settings:
            return model
        for name in _FIXED_SETTINGS:
            if getattr(settings, name, None) != getattr(model.settings, name, None):
                raise SpecError(f"'{name}' cannot change while learning goes on. Start a new model.")
        if settings.pop_size < (copies := model.population.clock["micro"]):
            raise SpecError(f"pop_size is {settings.pop_size}, but the model already has {copies} rules.")
        return Model.restore(settings, model.get_state())

    @staticmethod
    def _seed(settings: EngineSettings) -> int:
        return int(np.random.default_rng(settings.random_state).integers(2**31))

    def _new_model(
        self,
        settings: EngineSettings,
        inputs: Units,
        outputs: Units,
        shape: tuple[int, ...],
        actions: int = 1,
    ) -> Model:
        model = Model(
            settings, checked_space(inputs, outputs, shape, actions, settings.stateful, self._seed(settings))
        )
        if settings.initial_rules:
            exchange.import_rules(model.population, settings.initial_rules)
        if settings.pop_init:
            model.population.fill_at_random()
        return model

    def _checked_labels(self, labels: Mapping[str, Any], space: Space) -> State:
        """Labels from a file, once they are known to suit the space. Missing ones may get defaults."""
        raise NotImplementedError

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted().space.inputs)

    @property
    def n_rules_(self) -> int:
        """How many distinct rules there are."""
        return self._fitted().population.count

    @property
    def history_(self) -> Any:
        """A data frame with one row of figures for every ``report_every`` trials or episodes."""
        return self._fitted().history.table()

    def rule_table(self, feature_names: Sequence[Any] | None = None) -> Any:
        """A data frame with one readable row for each rule, fittest first."""
        model = self._fitted()
        return exchange.rule_table(model.population, exchange.renamed(model.space, feature_names))

    def export_rules(self, feature_names: Sequence[Any] | None = None) -> dict[str, Any]:
        """The rules, and the ranges that they were learned in, ready for ``json.dump``."""
        model = self._fitted()
        rules = exchange.export_rules(model.population, exchange.renamed(model.space, feature_names))
        if self.task != "reinforcement":
            rules = {"fallback": model.space.outputs.to_user(model.fallback).tolist()} | rules
        return {name: np.asarray(label).tolist() for name, label in self._labels.items()} | rules

    def import_rules(self, document: Mapping[str, Any]) -> Self:
        """Replace everything learned by what ``export_rules`` gave. The learner needs the same kinds of part."""
        settings = self.settings
        if not isinstance(document, Mapping) or "rules" not in document:
            raise DataError(
                "Give a mapping with 'inputs', 'outputs' and 'rules'. For a bare list, set initial_rules."
            )
        space = exchange.space_of(document, settings.stateful, self._seed(settings))
        model = Model(settings, space)
        with refusing("The rules cannot be imported"):
            labels = self._checked_labels(document, space)
            if self.task != "regression" and (space.outputs.low.any() or (space.outputs.span != 1).any()):
                raise ValueError("payoffs and classes are not scaled, so each output should run from 0 to 1")
            if self.task != "reinforcement" and "fallback" in document:
                scaled = space.outputs.from_user(numbers(document, "fallback", (len(space.outputs),)))
                require_range(scaled, -LARGEST_LEARNED, LARGEST_LEARNED, "'fallback', once scaled,")
                model.totals[:] = 1, *scaled
        exchange.import_rules(model.population, document["rules"])
        self._model, self._labels = model, labels
        return self

    def get_state(self) -> State:
        return {} if self._model is None else self._current(self.settings).get_state() | self._labels

    def set_state(self, state: State) -> None:
        if not state:
            self._model = None
            return
        model = Model.restore(self.settings, state)
        with refusing("The saved rules are damaged"):
            self._labels = self._checked_labels(state, model.space)
        self._model = model
