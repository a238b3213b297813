"""What a table's columns meant in training, and how a later table is matched to them."""

import logging
import re
from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, model_validator

from tmcore import Array, Bits, DataError, Feature, Floats, Rows
from tmcore_tabular.cells import Cells, source_of
from tmcore_tabular.columns import CategoryColumn, Column, NumberColumn, Quantity, learn_column
from tmcore_tabular.headers import as_frame, find_column, name_key, select
from tmcore_tabular.numerals import decimal_marks_of

Sample = tuple[Floats, Array]
"""Filled cells of one quantity, and their rows."""

_log = logging.getLogger("tmcore")
_SAMPLE_ROWS = 50_000
_IDENTIFIER_NAME = r"(?i:(^|[\W_])(id|key|index|uuid)$|^(id[\W_]|unnamed|row\b))|[a-z]I[dD]$"


class Schema(BaseModel):
    header: list[str]
    """Every training column, used or not, by which the columns of a plain array are named."""
    named: bool
    """False if the training data was a plain array."""
    columns: list[Column]

    @model_validator(mode="after")
    def _gives_something(self) -> Self:
        if not (self.quantities() or self.flags()) or {c.name for c in self.columns} - set(self.header):
            raise ValueError("the columns do not fit the header")
        return self

    @classmethod
    def learn(cls, x: Rows, keep: list[str]) -> tuple["Schema", list[Sample]]:
        """The schema, and a sample of each of its quantities."""
        frame = as_frame(x)
        if frame.columns.has_duplicates:
            find_column(frame, str(frame.columns[frame.columns.duplicated()][0]))
        kept = {name_key(name) for name in keep}
        if unknown := [name for name in keep if find_column(frame, name) is None]:
            raise DataError(f"{source_of(frame)} has no column '{unknown[0]}', which 'keep' names.")
        named, marks = isinstance(x, pd.DataFrame), decimal_marks_of(frame)
        columns, identifiers = [], []
        samples: list[Sample] = []
        for position in range(frame.shape[1]):
            cells = Cells(frame, position)
            if not cells.present.any():
                continue
            column = learn_column(cells, marks)
            values, flags = column.read(cells)
            if name_key(cells.name) not in kept and _is_identifier(column, cells, values, frame.shape[1]):
                identifiers.append(cells.name)
            elif any(np.nanmin(part) != np.nanmax(part) for part in values + flags):
                columns.append(column)
                samples += map(_sample, values)
                if isinstance(column, NumberColumn) and column.categories:
                    word = next(iter(column.categories.values()))
                    _log.info(
                        "Words among the numbers of '%s', such as '%s', are categories.", cells.name, word
                    )
        if identifiers:
            _log.info("Left out, as they look like free text or identifiers: %s.", ", ".join(identifiers))
        if not columns:
            raise DataError(
                f"{source_of(frame)} has nothing to learn from: each column is constant, or differs in "
                "nearly every row as identifiers do. For free text, use the spec 'text'."
            )
        return cls(header=[str(name) for name in frame.columns], named=named, columns=columns), samples

    def quantities(self) -> list[Quantity]:
        return [quantity for column in self.columns for quantity in column.quantities()]

    def flags(self) -> list[Feature]:
        return [flag for column in self.columns for flag in column.flags()]

    def read(self, x: Rows) -> Iterator[tuple[list[Floats], list[Bits]]]:
        """Each column's quantities and flags, one column at a time to spare memory."""
        frame = as_frame(x)
        if not (self.named and isinstance(x, pd.DataFrame)):
            if frame.shape[1] != len(self.header):
                raise DataError(
                    f"The model was trained on {len(self.header)} columns, but this has {frame.shape[1]}."
                )
            frame = frame.set_axis(self.header, axis=1)
        names = [column.name for column in self.columns]
        for column, cells in zip(self.columns, select(frame, names, self.header), strict=True):
            yield column.read(cells)


def _sample(values: Floats) -> Sample:
    rows = np.flatnonzero(~np.isnan(values))
    if len(rows) > _SAMPLE_ROWS:
        rows = np.random.default_rng(0).choice(rows, _SAMPLE_ROWS, replace=False)
    return values[rows], rows


def _is_identifier(column: Column, cells: Cells, values: list[Floats], width: int) -> bool:
    filled = int(cells.present.sum())
    if isinstance(column, NumberColumn):
        numbers = np.unique(values[0][~np.isnan(values[0])])
        if not column.format.whole or width == 1 or filled < 10:
            return False
        if re.search(_IDENTIFIER_NAME, column.name):
            return len(numbers) >= 0.9 * filled
        # A measurement this crowded would have repeats; a counter has gaps only for the held-out rows.
        return bool(len(numbers) == filled >= 30 and np.ptp(numbers) < 2 * filled)
    if isinstance(column, CategoryColumn):
        distinct = len(cells.keys.drop_null().unique())
        return distinct == filled >= 10 or distinct > max(filled / 2, 20)
    return False
