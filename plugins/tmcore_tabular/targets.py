"""Turn the target column into labels or numbers."""

import logging

import numpy as np
import pandas as pd

from tmcore import Array, DataError, Floats
from tmcore_tabular.cells import EMPTY, Cells
from tmcore_tabular.numerals import NumberFormat, Readings, decimal_marks_of, unit_of

MAX_LABEL_CHARACTERS = 1000
_FEW_CLASSES = 20


def target_cells(frame: pd.DataFrame, position: int) -> Cells:
    """Beside a '+', a '-' is a label and no empty cell."""
    cells = Cells(frame, position)
    if cells.matching(r"^\+$").any():
        return Cells(frame, position, [mark for mark in EMPTY if mark != "-"])
    return cells


def numbers_of(cells: Cells, frame: pd.DataFrame) -> Floats:
    readings = Readings(cells, unit_of(cells))
    cells.refuse(
        ~readings.found, "is not a number, which regression needs. For classes, use the spec 'table'."
    )
    return NumberFormat.learn(readings, decimal_marks_of(frame)).read(readings)


def labels_of(cells: Cells, frame: pd.DataFrame) -> Array:
    """Whole numbers as integers; other labels as text, each in its usual letter case."""
    keys, rows = cells.distinct()
    too_long = np.array([len(key) > MAX_LABEL_CHARACTERS for key in keys])
    cells.refuse(too_long[rows], f"is no label: it has more than {MAX_LABEL_CHARACTERS:,} characters.")
    readings = Readings(cells)
    if readings.found.all() and not cells.matching(r"^0\d|[\p{Sc}%]").any():
        values = readings.values("," if readings.unclear.any() and decimal_marks_of(frame) == {","} else ".")
        whole = bool(((values % 1 == 0) & (np.abs(values) < 2**53)).all())
        _check_class_count(cells, len(np.unique(values)), whole)
        if whole:
            return values.astype(np.int64)
    elif len(keys) > max(_FEW_CLASSES, 0.9 * len(cells)):
        raise DataError(
            f"{cells.source}: '{cells.name}' differs in nearly every row, so it holds no classes."
        )
    spellings = cells.commonest(len(keys), cells.present)
    if others := sorted(set(cells.written.unique().to_pylist()) - set(spellings.values())):
        logging.getLogger("tmcore").info(
            "%s: labels that differ only in letter case, such as '%s', are one class.",
            cells.source,
            others[0],
        )
    return np.array([spellings[key] for key in keys])[rows]


def _check_class_count(cells: Cells, count: int, whole: bool) -> None:
    if count <= _FEW_CLASSES:
        return
    message = (
        f"{cells.source}: '{cells.name}' holds {count:,} different numbers. "
        "To predict a quantity rather than a class, use the spec 'table-regression'."
    )
    if not whole or count > min(len(cells) / 2, max(50, 2 * np.sqrt(len(cells)))):
        raise DataError(message)
    logging.getLogger("tmcore").info(message)
