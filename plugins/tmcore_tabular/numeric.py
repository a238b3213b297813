"""Encoders for input that is all numbers."""

from typing import TypeVar

import numpy as np
from pydantic import Field

from tmcore import Array, Bits, DataError, Encoder, Feature, Rows, Settings, State
from tmcore_tabular.thresholds import quantile_cuts

S = TypeVar("S", bound=Settings)


class NumericEncoder(Encoder[S]):
    """Reads arrays of any shape, and data frames, whose columns it matches by name."""

    shape: list[int]
    columns: list[str] | None

    def fit(self, x: Rows, y: Array) -> None:
        self.shape = list(_numbers(x).shape[1:])
        self.columns = [str(name) for name in x.columns] if hasattr(x, "columns") else None

    def matrix(self, x: Rows) -> Array:
        if self.columns is not None and hasattr(x, "columns"):
            x = x.rename(columns=str)
            if missing := [name for name in self.columns if name not in x.columns]:
                raise DataError(f"The table has no column '{missing[0]}', which the model needs.")
            x = x[self.columns]
        values = _numbers(x)
        if list(values.shape[1:]) != self.shape:
            raise DataError(
                f"The model was trained on examples of shape {tuple(self.shape)}, "
                f"but these have shape {values.shape[1:]}."
            )
        return values.reshape(len(values), int(np.prod(self.shape)))

    def names(self) -> list[str]:
        return self.columns or [f"x{index}" for index in range(int(np.prod(self.shape)))]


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
        if self.sources.shape != self.thresholds.shape or self.sources.max() >= np.prod(self.shape):
            raise ValueError("the thresholds do not fit the features")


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
