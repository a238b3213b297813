"""Find the table among the rows of a file: below its title, above its totals and notes, around empty rows."""

import itertools
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tmcore import DataError, require_memory
from tmcore_tabular.cells import EMPTY
from tmcore_tabular.headers import name_key

Row = tuple[int, list[str]]
"""A row's number in its file, and its cells."""

_log = logging.getLogger("tmcore")
HEAD_ROWS = 200
MAX_COLUMNS = 100_000
_CHUNK_CELLS = 200_000
_TOTALS = {"total", "totals", "grand total", "sum"}


def _extent(cells: Sequence[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((i for i in range(len(cells), 0, -1) if cells[i - 1].strip()), 0)


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _has_number(cells: Sequence[str]) -> bool:
    return any(re.fullmatch(r"\s*-?\d[\d.,]*\s*", cell) for cell in cells)


def _names_columns(rows: list[Row]) -> bool:
    """Whether the first row is of distinct words, with nothing but numbers below one of them."""
    names, *body = (cells for _, cells in rows)
    words = [name.strip().lower() for name in names if name.strip()]
    if _has_number(names) or len(set(words) - set(EMPTY)) < len(words):
        return False
    columns = zip(names, itertools.zip_longest(*body, fillvalue=""), strict=False)
    below = [(name, [c for c in column if c.strip().lower() not in EMPTY]) for name, column in columns]
    below = [(name, column) for name, column in below if column]
    if any(not name.strip() or name in column for name, column in below):
        return False
    return any(all(_has_number([cell]) for cell in column) for _, column in below)


def _is_wide_title(rows: list[Row], target: str | None) -> bool:
    """Whether the first row is a title, although it fills every column.

    A row of units also stands between a header and numbers, so this takes a second sign: an empty row below
    the title, one merged cell, or the target's name in the next row.
    """
    if len(rows) < 3:
        return False
    (number, title), (next_number, names), (first_number, _) = rows[:3]
    in_title, in_names = (target and name_key(target) in map(name_key, row) for row in (title, names))
    apart = next_number - number > first_number - next_number
    merged = _filled(title) > 1 == len({cell for cell in title if cell.strip()})
    return not in_title and bool(apart or merged or in_names) and _names_columns(rows[1:])


def _header_position(head: list[Row], target: str | None) -> int:
    """The first row that spans the table and is mostly filled, which a title or a note seldom is."""
    extents = Counter(_extent(cells) for _, cells in head)
    width = max(extents, key=lambda extent: (extents[extent] * extent, extent))
    margin = min(next(i for i, cell in enumerate(cells) if cell.strip()) for _, cells in head)
    above: list[str] = []
    for position, (_, cells) in enumerate(head):
        unnamed_index = _filled(cells) == 1 and width - margin == 2
        if _extent(cells) >= width and (2 * _filled(cells) > width - margin or unnamed_index):
            if _is_wide_title(head[position:], target):
                return position + 1
            # Numbers right under names are data, even if the last columns have no name.
            is_data = _has_number(cells) and not _has_number(above) and 2 * _filled(above) >= width - margin
            return position - is_data
        above = cells
    return 0


def _without_notes(rows: Iterable[Row], path: Path) -> Iterator[Row]:
    """Notes are lone cells at the end of the file, parted from the table by an empty row."""
    notes: list[Row] = []
    previous, spaced = 0, True
    for number, cells in rows:
        gap = number > previous + 1
        if (notes or (gap and not spaced)) and _filled(cells) == 1:
            notes.append((number, cells))
        else:
            yield from notes
            yield number, cells
            notes, spaced = [], gap
        previous = number
    if notes:
        _log.info("%s: left out the notes from row %d on.", path, notes[0][0])


def _records(rows: Iterable[Row], header: list[str], path: Path, ragged: bool) -> Iterator[Row]:
    width, named, overhanging = len(header), _extent(header), 0
    for number, cells in rows:
        if len(cells) != width:
            if _extent(cells) > width or len(cells) < named:
                if not ragged:
                    advice = " Quote cells that hold the separator." * (len(cells) > width)
                    raise DataError(
                        f"{path}, row {number}: the header has {named} cells, "
                        f"but this has {len(cells)}.{advice}"
                    )
                overhanging += len(cells) > width
            cells = cells[:width] + [""] * (width - len(cells))
        if cells != header:  # files that were joined repeat it
            yield number, cells
    if overhanging:
        _log.info("%s: left out the cells to the right of the header's last.", path)


def check_width(columns: int, path: Path) -> None:
    if columns > MAX_COLUMNS:
        raise DataError(f"{path} has {columns:,} columns. The limit is {MAX_COLUMNS:,}.")


def _within_limits(rows: Iterable[Row], path: Path) -> Iterator[Row]:
    for row in rows:
        check_width(len(row[1]), path)
        yield row


def frame_of(rows: Iterable[Row], path: Path, target: str | None, ragged: bool) -> pd.DataFrame:
    """A frame of the cells as text, indexed by row number. ``ragged`` rows, a sheet's, have any length."""
    filled = (row for row in _within_limits(rows, path) if any(map(str.strip, row[1])))
    if not (head := list(itertools.islice(filled, HEAD_ROWS))):
        raise DataError(f"{path} is empty.")
    start = _header_position(head, target)
    if start:
        _log.info("%s: the header is in row %d.", path, head[start][0])
    header = head[start][1]
    body = itertools.chain(head[start + 1 :], filled)
    records = _records(_without_notes(body, path) if _filled(header) > 1 else body, header, path, ragged)
    names = [name.strip() or f"Unnamed: {position}" for position, name in enumerate(header)]
    chunks, size = [], 0
    while chunk := list(itertools.islice(records, _CHUNK_CELLS // len(header) + 1)):
        numbers, cells = zip(*chunk, strict=True)
        # A workbook stores a repeated text once, so its own size says little.
        size += sum(map(len, itertools.chain.from_iterable(cells))) + 8 * len(cells) * len(header)
        require_memory(2 * size, f"{path}, up to row {numbers[-1]:,},", "Split it.")
        columns = [pa.array(column, pa.large_string()) for column in zip(*cells, strict=True)]
        chunks.append(pa.table([pa.array(numbers), *columns], [str(i) for i in range(len(header) + 1)]))
    if not chunks:
        raise DataError(f"{path} has a header but no rows.")
    table = pa.concat_tables(chunks).to_pandas(
        types_mapper={pa.large_string(): pd.StringDtype("pyarrow")}.get
    )
    frame = table.set_index("0").rename_axis(None).set_axis(names, axis=1)
    used = [bool(name.strip()) or (frame.iloc[:, i].str.strip() != "").any() for i, name in enumerate(header)]
    return _without_totals(frame.loc[:, used], path)


def _without_totals(frame: pd.DataFrame, path: Path) -> pd.DataFrame:
    first = frame.iloc[:, 0]
    label = first.iloc[-1]
    if len(frame) > 2 and label.strip(" :").lower() in _TOTALS and (first == label).sum() == 1:
        _log.info("%s: left out the totals in row %d.", path, frame.index[-1])
        return frame.iloc[:-1]
    return frame
