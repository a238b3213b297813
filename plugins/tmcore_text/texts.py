"""Find the texts in a list, an array or a data frame."""

import re
import unicodedata

import numpy as np
import pandas as pd

from tmcore import DataError, Rows

_TEXT_NAMES = {
    "text",
    "message",
    "body",
    "content",
    "review",
    "comment",
    "sentence",
    "document",
    "tweet",
    "sms",
}
_OTHER_NAMES = {"label", "class", "category", "target", "id"}
_CODE = r"(?<![!-~])(?=[!-~]*[0-9])[!-~]+"
_SAMPLE_ROWS = 2000


def _key(name: object) -> str:
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def _source(frame: pd.DataFrame) -> str:
    return str(frame.attrs.get("source", "The table"))


def _cells(column: pd.Series) -> list[str]:
    return list(column.astype("string").fillna(""))


def text_columns(x: Rows) -> list[str]:
    """The columns of a training table that hold prose, or else the one with the most words."""
    if not isinstance(x, pd.DataFrame):
        return []
    sample = x.iloc[:: len(x) // _SAMPLE_ROWS + 1]
    variety, prose = {}, []
    for name, column in sample.items():
        filled = [cell for cell in _cells(column) if cell.strip()]
        # Neither digits nor repeats count, which keeps identifiers, dates and categories out.
        distinct = {re.sub(_CODE, "", cell[:1000]).strip() for cell in filled}
        variety[str(name)] = sum(character.isalpha() for cell in distinct for character in cell)
        words = sum(len(cell.split()) for cell in distinct)
        if len(distinct) > len(filled) / 2 and words >= 3 * len(distinct):
            prose.append(str(name))
    if not any(variety.values()):
        raise DataError(
            f"{_source(x)} has no column of text. For numbers and categories, use the spec 'table'."
        )
    most = max(variety, key=lambda name: variety[name])
    return [name for name in variety if name == most or name in prose]


def texts_of(x: Rows, columns: list[str]) -> list[str]:
    """One text for each row. Of a table, that is these columns joined; the header alone decides."""
    if isinstance(x, pd.DataFrame):
        parts = [_cells(x.iloc[:, position]) for position in _positions(x, columns)]
        return [" ".join(row) for row in zip(*parts, strict=True)]
    rows = np.asarray(x, dtype=object)
    if rows.ndim == 2 and rows.shape[1] == 1:
        rows = rows[:, 0]
    if rows.ndim != 1:
        raise DataError(f"Give a list of texts, or a data frame. This input has shape {rows.shape}.")
    empty = pd.isna(rows)
    for position in np.flatnonzero(~empty):
        if not isinstance(rows[position], str):
            raise DataError(f"Texts are strings, but this input holds a {type(rows[position]).__name__}.")
    return ["" if is_empty else text for text, is_empty in zip(rows, empty, strict=True)]


def _positions(frame: pd.DataFrame, columns: list[str]) -> list[int]:
    keys = [_key(name) for name in frame.columns]
    wanted = [_key(name) for name in columns]
    if repeated := [name for name in columns if keys.count(_key(name)) > 1]:
        raise DataError(f"{_source(frame)} has more than one column named '{repeated[0]}'. Rename one.")
    if wanted and set(wanted) <= set(keys):
        return [keys.index(key) for key in wanted]
    if len(wanted) <= 1:
        named = [position for position, key in enumerate(keys) if key in _TEXT_NAMES]
        others = [position for position, key in enumerate(keys) if key not in _OTHER_NAMES]
        if len(named) == 1:
            return named
        # A long name is more likely the first text of a file with no header.
        if len(others) == 1 and not wanted and len(str(frame.columns[others[0]]).split()) <= 2:
            return others
    found = ", ".join(str(name)[:40] for name in frame.columns[:30])
    if not wanted:
        raise DataError(
            f"{_source(frame)} has the columns {found}. Name the one that holds the texts 'text'."
        )
    lacking = next(name for name in columns if _key(name) not in keys)
    raise DataError(
        f"{_source(frame)} has no column '{lacking}', which the model needs. Its columns are: {found}."
    )
