"""Find a table's columns by name."""

import functools
import re
import unicodedata
from collections.abc import Iterator

import numpy as np
import pandas as pd

from tmcore import DataError, Rows
from tmcore_tabular.cells import Cells, source_of


@functools.lru_cache(maxsize=100_000)
def name_key(name: str) -> str:
    """What two spellings of one column name share.

    >>> name_key("Body Mass ") == name_key("body_mass")
    True
    """
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


def as_frame(x: Rows) -> pd.DataFrame:
    if isinstance(x, pd.DataFrame):
        return x
    rows = x if isinstance(x, np.ndarray) else np.array(x, dtype=object)
    if rows.ndim != 2:
        raise DataError(
            f"A table has rows and columns, but this input has shape {rows.shape}. "
            "If it is a file of comma-separated columns, end its name in .csv."
        )
    return pd.DataFrame(rows, columns=[f"x{i}" for i in range(rows.shape[1])]).infer_objects()


def find_column(frame: pd.DataFrame, name: str) -> int | None:
    """The position of the column with this name or, failing that, with another spelling of it."""
    for key in (str, name_key):
        wanted = key(name)
        matches = [position for position, header in enumerate(frame.columns) if key(str(header)) == wanted]
        if len(matches) > 1:
            raise DataError(f"{source_of(frame)} has {len(matches)} columns named '{name}'. Rename one.")
        if matches:
            return matches[0]
    return None


def select(frame: pd.DataFrame, names: list[str], training_header: list[str]) -> Iterator[Cells]:
    """The columns with these names, or a ``DataError`` that names those that are lacking."""
    header = [str(name) for name in frame.columns]
    exact = {} if frame.columns.has_duplicates else {name: at for at, name in enumerate(header)}
    positions, lacking = [], []
    for name in names:
        at = exact[name] if name in exact else find_column(frame, name)
        # Where training had both 'b' and 'B', neither may stand in for the other.
        if at is None or (header[at] != name and header[at] in training_header):
            lacking.append(f"'{name}'")
        else:
            positions.append(at)
    if lacking:
        raise DataError(
            f"{source_of(frame)} has no column {' or '.join(lacking[:10])}, which the model needs. "
            f"Its columns are: {', '.join(name[:40] for name in header[:30])}."
        )
    return (Cells(frame, at) for at in positions)
