"""Encoders for input that is all numbers."""

import math
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, PositiveInt

from tmcore import Array, Bits, DataError, Encoder, Feature, Rows, Settings, State
from tmcore_tabular.cells import Cells
from tmcore_tabular.headers import select
from tmcore_tabular.numerals import NumberFormat, Readings, decimal_marks_of
from tmcore_tabular.thresholds import quantile_cuts

S = TypeVar("S", bound=Settings)


class _SavedInput(BaseModel):
    shape: list[PositiveInt] = Field(max_length=32)
    columns: list[str] | None
    formats: dict[str, NumberFormat]


class NumericEncoder(Encoder[S]):
    """Reads arrays of any shape, and data frames, whose columns it matches by name."""

    shape: list[int]
    columns: list[str] | None
    formats: dict[str, dict[str, Any]]
    """How each column of a training frame wrote its numbers."""

    def fit(self, x: Rows, y: Array) -> None:
        self.columns, self.formats = None, {}
        if not isinstance(x, pd.DataFrame):
            self.shape = list(_numbers(x).shape[1:])
            return
        self.shape, self.columns, marks = [x.shape[1]], [str(name) for name in x.columns], decimal_marks_of(x)
        for cells in select(x, self.columns, self.columns):
            if cells.series.dtype.kind != "b":
                self.formats[cells.name] = NumberFormat.learn(_readings(cells), marks).model_dump()

    def _column(self, name: str, cells: Cells) -> Array:
        if name not in self.formats or cells.series.dtype.kind in "biuf":
            return np.asarray(cells.series)
        return NumberFormat(**self.formats[name]).read(_readings(cells))

    def matrix(self, x: Rows) -> Array:
        if self.columns and isinstance(x, pd.DataFrame):
            found = select(x, self.columns, self.columns)
            x = np.column_stack([self._column(*pair) for pair in zip(self.columns, found, strict=True)])
        values = _numbers(x)
        if list(values.shape[1:]) != self.shape:
            raise DataError(
                f"The model was trained on examples of shape {tuple(self.shape)}, "
                f"but these have shape {values.shape[1:]}."
            )
        return values.reshape(len(values), int(np.prod(self.shape)))

    def names(self) -> list[str]:
        return self.columns or [f"x{index}" for index in range(int(np.prod(self.shape)))]

    def set_state(self, state: State) -> None:
        saved = _SavedInput.model_validate(state)
        if math.prod(saved.shape) >= 2**31 or (saved.columns and saved.shape != [len(saved.columns)]):
            raise ValueError("the shape does not fit the columns")
        vars(self).update(saved.model_dump())


class Flatten(NumericEncoder[Settings]):
    """Pass numbers or bits on unchanged, one row for each example."""

    def transform(self, x: Rows) -> Array:
        return self.matrix(x)

    def features(self) -> list[Feature]:
        return [Feature(name) for name in self.names()]


class ThermometerSettings(Settings):
    levels: int = Field(8, ge=1, le=1024, description="The most bits for one feature.")


class Thermometer(NumericEncoder[ThermometerSettings]):
    """Set one bit for each quantile of the training data that a number exceeds."""

    sources: Array
    thresholds: Array

    def fit(self, x: Rows, y: Array) -> None:
        super().fit(x, y)
        cuts = [quantile_cuts(column, self.settings.levels) for column in self.matrix(x).T]
        if not any(cuts):
            raise DataError("Every training row is the same, so there is nothing to learn from.")
        self.sources = np.repeat(np.arange(len(cuts)), [len(column) for column in cuts])
        self.thresholds = np.concatenate(cuts)

    def transform(self, x: Rows) -> Bits:
        return np.asarray(self.matrix(x)[:, self.sources] > self.thresholds)

    def features(self) -> list[Feature]:
        names = self.names()
        return [Feature(names[i], ">", float(t)) for i, t in zip(self.sources, self.thresholds, strict=True)]

    def set_state(self, state: State) -> None:
        super().set_state(state)
        sources, thresholds = np.asarray(state.get("sources")), np.asarray(state.get("thresholds"))
        if not (
            (sources.dtype.kind, thresholds.dtype.kind) == ("i", "f")
            and sources.shape == thresholds.shape == (sources.size,)
            and 0 <= sources.min() <= sources.max() < math.prod(self.shape)
            and np.isfinite(thresholds).all()
        ):
            raise ValueError("the thresholds do not fit the features")
        self.sources, self.thresholds = sources, thresholds


def _readings(cells: Cells) -> Readings:
    readings = Readings(cells)
    cells.refuse(~readings.found, "is not a number. The encoders 'table' and 'table-numbers' take any cell.")
    return readings


def _numbers(x: Rows) -> Array:
    values = np.asarray(x)
    if values.dtype.kind not in "biuf":
        try:
            values = values.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise DataError(f"This encoder reads numbers only ({error}). Use the encoder 'table'.") from None
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise DataError("The data has a NaN or an infinity. The encoder 'table' accepts empty cells.")
    return values
