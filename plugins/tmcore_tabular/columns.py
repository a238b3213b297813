"""The kinds of column. Each keeps what it meant in training, and reads later cells in that light."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field

from tmcore import Array, Bits, Feature, Floats
from tmcore_tabular.cells import Cells
from tmcore_tabular.dates import Order, learn_order, looks_like_date, mixes_dates_and_serials, read_dates
from tmcore_tabular.numerals import Mark, NumberFormat, Readings, unit_of

MAX_CATEGORIES = 100
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True)
class Quantity:
    """Something ordered that a column gives. Its values are floats, with NaN for empty cells."""

    subject: str
    is_date: bool = False
    """If true, the values are days since 1970."""

    def above(self, threshold: float) -> Feature:
        value = str(np.datetime64(int(np.floor(threshold)), "D")) if self.is_date else threshold
        return Feature(self.subject, ">", value)


class BaseColumn(BaseModel):
    """Gives quantities, and flags such as ``island is Biscoe``."""

    name: str
    has_gaps: bool

    def quantities(self) -> list[Quantity]:
        return []

    def flags(self) -> list[Feature]:
        return [Feature(self.name, "missing")] * self.has_gaps

    def read(self, cells: Cells) -> tuple[list[Floats], list[Bits]]:
        """An array for each quantity, and one for each flag."""
        return [], [~cells.present] * self.has_gaps


class CategoryColumn(BaseColumn):
    kind: Literal["category"] = "category"
    categories: dict[str, str]
    """The usual spelling of each key."""

    def flags(self) -> list[Feature]:
        return [Feature(self.name, "is", name) for name in self.categories.values()] + super().flags()

    def read(self, cells: Cells) -> tuple[list[Floats], list[Bits]]:
        codes = self.codes(cells) if self.categories else np.empty(0)
        return [], [codes == index for index in range(len(self.categories))] + super().read(cells)[1]

    def codes(self, cells: Cells) -> Array:
        """Each row's category, or -1. A spreadsheet may have turned 007 into 7, or 1 into 1.0."""
        exact = {key: index for index, key in enumerate(self.categories)}
        loose = {_plain_number(key): index for key, index in reversed(exact.items())}
        keys, rows = cells.distinct()
        return np.array([exact.get(key, loose.get(_plain_number(key), -1)) for key in keys] + [-1])[rows]


class NumberColumn(CategoryColumn):
    """Its categories are the words, such as 'refused', that stood among the numbers in training."""

    kind: Literal["number"] = "number"  # type: ignore[assignment]
    format: NumberFormat
    unit: str = Field(pattern=r"^[^\\]*$")

    def quantities(self) -> list[Quantity]:
        return [Quantity(self.name)]

    def read(self, cells: Cells) -> tuple[list[Floats], list[Bits]]:
        readings = Readings(cells, self.unit)
        values = self.format.read(readings)
        if not self.categories:
            cells.refuse(cells.present & ~readings.found, "is not a number, as the training cells are.")
        return [values], super().read(cells)[1]


class DateColumn(BaseColumn):
    kind: Literal["date"] = "date"
    order: Order | None
    has_times: bool

    def quantities(self) -> list[Quantity]:
        day = Quantity(f"date of {self.name}" if self.has_times else self.name, is_date=True)
        return [day, Quantity(f"month of {self.name}")] + [Quantity(f"hour of {self.name}")] * self.has_times

    def flags(self) -> list[Feature]:
        return [Feature(f"weekday of {self.name}", "is", day) for day in _WEEKDAYS] + super().flags()

    def read(self, cells: Cells) -> tuple[list[Floats], list[Bits]]:
        moments = read_dates(cells, self.order)
        days = np.where(cells.present, moments.to_numpy().astype("datetime64[D]").astype(np.int64), np.nan)
        parts = [days, moments.month] + [moments.hour] * self.has_times
        weekdays = [np.asarray(moments.day_of_week == day) for day in range(7)]
        return [np.asarray(part, np.float64) for part in parts], weekdays + super().read(cells)[1]


Column = Annotated[NumberColumn | CategoryColumn | DateColumn, Field(discriminator="kind")]


def learn_column(cells: Cells, table_marks: set[Mark]) -> Column:
    """Decide what a column with at least one filled cell holds."""
    name, present = cells.name, cells.present
    has_gaps = not present.all()
    if cells.series.dtype != "category":
        unit = unit_of(cells)
        readings = Readings(cells, unit)
        dated = not (readings.found == present).all() and mixes_dates_and_serials(cells)
        if not dated and _holds_numbers(readings):
            words = present & ~readings.found
            categories = cells.commonest(MAX_CATEGORIES, words) if words.any() else {}
            form = NumberFormat.learn(readings, table_marks)
            return NumberColumn(name=name, has_gaps=has_gaps, categories=categories, format=form, unit=unit)
        if dated or _mostly(looks_like_date(cells), present):
            order = learn_order(cells)
            moments = read_dates(cells, order).dropna()
            has_times = bool((moments != moments.normalize()).any())
            return DateColumn(name=name, has_gaps=has_gaps, order=order, has_times=has_times)
    return CategoryColumn(name=name, has_gaps=has_gaps, categories=cells.commonest(MAX_CATEGORIES, present))


def _mostly(rows: Bits, present: Bits) -> bool:
    return bool(rows.sum() >= 0.9 * present.sum())


def _holds_numbers(readings: Readings) -> bool:
    cells, found = readings.cells, readings.found
    if cells.is_numeric:
        return True
    if not found.any() or cells.matching(r"^0\d\d+$").any():  # codes such as 007, but not the month 07
        return False
    if (found == cells.present).all():
        return True
    numbers = len(np.unique(readings.values(".")[found]))
    words = len(cells.keys.filter(cells.present & ~found).unique())
    return numbers > 10 and (_mostly(found, cells.present) or numbers > 10 * words)


def _plain_number(key: str) -> str:
    """One spelling for a key that is a number.

    >>> [_plain_number(key) for key in ("007", "7.0", "7,50", "70", "b07")]
    ['7', '7', '7.5', '70', 'b07']
    """
    if key in ("false", "true"):
        return str(int(key == "true"))
    if number := re.fullmatch(r"(-?)(\d+)(?:[.,](\d*))?", key):
        return f"{number[1]}{number[2].lstrip('0') or 0}.{(number[3] or '').rstrip('0')}".rstrip(".")
    return key
