"""Encoders for tables of numbers, categories, dates and empty cells."""

from typing import Literal, TypeVar

import numpy as np
from pydantic import Field, FiniteFloat, TypeAdapter

from tmcore import Array, Bits, Encoder, Feature, Floats, Rows, Settings, State
from tmcore_tabular.schema import Schema
from tmcore_tabular.thresholds import even_cuts, quantile_cuts, supervised_cuts


class ColumnSettings(Settings):
    keep: list[str] = Field([], description="Columns to use even though they look like identifiers.")


S = TypeVar("S", bound=ColumnSettings)


class ColumnEncoder(Encoder[S]):
    """Gives each quantity's outputs, and then the flags."""

    allows_missing = True
    _schema: Schema

    def read(self, x: Rows) -> tuple[list[Floats], list[Bits]]:
        columns = list(self._schema.read(x))
        return [q for values, _ in columns for q in values], [f for _, flags in columns for f in flags]

    def get_state(self) -> State:
        return {"schema": self._schema.model_dump(mode="json"), **super().get_state()}

    def set_state(self, state: State) -> None:
        self._schema = Schema.model_validate(state.get("schema"))


class TableSettings(ColumnSettings):
    levels: int = Field(16, ge=1, le=1024, description="The most thresholds for one column.")
    cuts: Literal["quantile", "even", "supervised"] = Field(
        "quantile", description="Thresholds at quantiles, at even steps, or where the target changes."
    )


class Table(ColumnEncoder[TableSettings]):
    """Turn a table into bits: thresholds on numbers and dates, categories, and which cells are empty."""

    thresholds: list[list[float]]

    def fit(self, x: Rows, y: Array) -> None:
        self._schema, samples = Schema.learn(x, self.settings.keep)
        self.thresholds = [self._cuts(values, np.asarray(y)[rows]) for values, rows in samples]

    def _cuts(self, values: Floats, y: Array) -> list[float]:
        if self.settings.cuts == "supervised":
            return supervised_cuts(values, y, self.settings.levels)
        return (even_cuts if self.settings.cuts == "even" else quantile_cuts)(values, self.settings.levels)

    def transform(self, x: Rows) -> Bits:
        quantities, flags = self.read(x)
        above = [values[:, None] > cuts for values, cuts in zip(quantities, self.thresholds, strict=True)]
        return np.column_stack(above + flags)

    def features(self) -> list[Feature]:
        pairs = zip(self._schema.quantities(), self.thresholds, strict=True)
        return [quantity.above(cut) for quantity, cuts in pairs for cut in cuts] + self._schema.flags()

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self.thresholds = TypeAdapter(list[list[FiniteFloat]]).validate_python(state.get("thresholds"))
        if len(self.thresholds) != len(self._schema.quantities()):
            raise ValueError("the thresholds do not fit the columns")
        if not self.features():
            raise ValueError("there are no thresholds")


class TableNumbers(ColumnEncoder[ColumnSettings]):
    """Turn a table into numbers in its own units, with 0 or 1 for categories. Empty cells get the median."""

    gives_bits = False
    medians: list[float]

    def fit(self, x: Rows, y: Array) -> None:
        self._schema, samples = Schema.learn(x, self.settings.keep)
        self.medians = [float(np.quantile(values, 0.5, method="lower")) for values, _ in samples]

    def transform(self, x: Rows) -> Floats:
        quantities, flags = self.read(x)
        filled = [
            np.where(np.isnan(q), median, q) for q, median in zip(quantities, self.medians, strict=True)
        ]
        return np.column_stack([*filled, *flags]).astype(np.float64, copy=False)

    def features(self) -> list[Feature]:
        numbers = []
        medians = iter(self.medians)
        for column in self._schema.columns:
            for quantity in column.quantities():
                median = str(next(medians)).removesuffix(".0")
                unit = " in days since 1970" * quantity.is_date
                numbers.append(Feature(quantity.subject + unit + f" ({median} if missing)" * column.has_gaps))
        return numbers + self._schema.flags()

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self.medians = TypeAdapter(list[FiniteFloat]).validate_python(state.get("medians"))
        if len(self.medians) != len(self._schema.quantities()):
            raise ValueError("the medians do not fit the columns")
