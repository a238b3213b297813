"""Open CSV, TSV, Excel and Parquet files. Cells stay as written: training decides what they mean."""

import csv
import logging
import re
import zipfile
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tmcore import DataError, TmcoreError, require_memory, unpacked_bytes
from tmcore_tabular.layout import HEAD_ROWS, Row, check_width, frame_of

_log = logging.getLogger("tmcore")
MAX_LINE_CHARACTERS = 10_000_000
MAX_SHEET_ROWS, MAX_SHEET_CELLS = 1_048_576, 100_000_000
_HEAD_CHARACTERS = 1_000_000


def read_table(path: Path, target: str | None = None) -> pd.DataFrame:
    """``target`` is a column's name, which helps to tell the header from a title."""
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        with _opening(path, "Parquet"):
            frame = _parquet(path)
    elif suffix in (".xlsx", ".xlsm"):
        with _opening(path, "an Excel workbook"):
            frame = _excel(path, target)
    else:
        frame = _delimited(path, target)
    frame.attrs["source"] = str(path)
    return frame


@contextmanager
def _opening(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except (TmcoreError, MemoryError):
        raise
    except Exception as error:  # openpyxl and pyarrow meet damage with errors of any class
        raise DataError(f"{path} cannot be read as {kind}: {error}") from None


def _lines(file: TextIO) -> Iterator[str]:
    file.seek(0)
    while line := file.readline(MAX_LINE_CHARACTERS + 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise DataError(f"{file.name} has a line of more than {MAX_LINE_CHARACTERS:,} characters.")
        yield line


def _head(file: TextIO) -> Iterator[str]:
    size = 0
    for line in islice(_lines(file), HEAD_ROWS):
        yield line
        if (size := size + len(line)) > _HEAD_CHARACTERS:
            break


def _separator(lines: list[str]) -> str:
    """The one that parts the most lines into the same number of cells."""

    def even_lines(separator: str) -> int:
        widths = Counter(map(len, csv.reader(lines, delimiter=separator, skipinitialspace=True)))
        return max((count for width, count in widths.items() if width > 1), default=0)

    # On a tie, commas are the more likely to lie inside cells, as decimal marks or in text.
    best = max("\t;,|", key=even_lines)
    one_column = even_lines(best) < max(2, sum(bool(line.strip()) for line in lines) / 10)
    return "," if one_column else best


def _delimited(path: Path, target: str | None) -> pd.DataFrame:
    require_memory(2 * path.stat().st_size, str(path), "Split it.")
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            separator = _separator(list(_head(file)))
            quoted = separator != "\t" or _is_quoted(file)
            frame = frame_of(_rows(file, separator, quoted, path), path, target, ragged=False)
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except csv.Error as error:
        raise DataError(f"{path} cannot be read: {error}.") from None
    frame.attrs["separator"] = separator
    return frame


def _is_quoted(file: TextIO) -> bool:
    """Spreadsheets quote the cells of a TSV file. Most programs do not, and may start one with a quote."""
    try:
        deque(csv.reader(_lines(file), delimiter="\t", strict=True), maxlen=0)
    except csv.Error:
        return False
    return True


def _rows(file: TextIO, separator: str, quoted: bool, path: Path) -> Iterator[Row]:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    rows = csv.reader(_lines(file), delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(rows, 1):
            yield number, cells
    except csv.Error as error:
        raise DataError(f"{path}, row {number + 1}: {error}. Check its quotation marks.") from None


def _excel(path: Path, target: str | None) -> pd.DataFrame:
    import openpyxl  # slow to import

    with zipfile.ZipFile(path) as archive:
        for part in (parts := archive.infolist()):
            archive.open(part).close()  # checks its name: with the styles lost, dates would pass for numbers
    require_memory(2 * unpacked_bytes(parts), str(path), "Save it as CSV.")
    with (
        closing(openpyxl.load_workbook(path, read_only=True)) as book,
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as results,
    ):
        if not (sheets := [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]):
            raise ValueError("it has no visible sheet.")
        # A cover, notes or a list of the columns is shorter than the data.
        sheet = max(sheets, key=lambda sheet: sum(1 for _ in islice(_filled_rows(sheet), HEAD_ROWS)))
        if len(sheets) > 1:
            _log.info("%s: reading the sheet '%s'.", path, sheet.title)
        return frame_of(_sheet_rows(sheet, results[sheet.title], path), path, target, ragged=True)


def _numbered_rows(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # the size that a sheet declares is often wrong
    count = 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if number > MAX_SHEET_ROWS or (count := count + len(cells)) > MAX_SHEET_CELLS:
            raise ValueError(f"a sheet spans more than {MAX_SHEET_ROWS:,} rows or {MAX_SHEET_CELLS:,} cells.")
        yield number, cells


def _filled_rows(sheet: Any) -> Iterator[tuple[int, Any]]:
    return (row for row in _numbered_rows(sheet) if any(cell.value is not None for cell in row[1]))


def _sheet_rows(sheet: Any, results: Any, path: Path) -> Iterator[Row]:
    """``results`` is the same sheet with each formula's saved result, and is read only as far as needed."""
    result_rows = _numbered_rows(results)
    for number, cells in _filled_rows(sheet):
        if formulas := [i for i, cell in enumerate(cells) if cell.data_type == "f"]:
            cells = next(row for at, row in result_rows if at == number)
            if unsaved := [
                cells[i] for i in formulas if cells[i].value is None and cells[i].data_type == "n"
            ]:
                raise DataError(
                    f"{path}, cell {unsaved[0].coordinate}: the formula has no saved result. "
                    "Open the workbook in a spreadsheet program, and save it."
                )
        yield number, [_cell_text(cell.value) for cell in cells]


def _cell_text(value: object) -> str:
    if isinstance(value, float) and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", str(value)):
        return f"{value}0"  # so that 1.234 can never be taken for 1234
    return "" if value is None else str(value)


def _is_cell(kind: Any) -> bool:
    kind = getattr(kind, "storage_type", kind)
    is_bytes = kind in (pa.binary(), pa.large_binary()) or pa.types.is_fixed_size_binary(kind)
    return not (is_bytes or pa.types.is_nested(kind))


def _parquet(path: Path) -> pd.DataFrame:
    fields, contents = pq.read_schema(path), pq.read_metadata(path)
    check_width(len(fields), path)
    packed = sum(contents.row_group(group).total_byte_size for group in range(contents.num_row_groups))
    require_memory(packed + 8 * contents.num_rows * len(fields), str(path), "Split it.")
    if others := [field.name for field in fields if not _is_cell(field.type)]:
        _log.info("%s: left out, as they hold lists, records or bytes: %s.", path, ", ".join(others))
    frame = pd.read_parquet(
        path,
        columns=[n for n in fields.names if n not in others] if others else None,
        page_checksum_verification=True,
    )
    pa.Table.from_pandas(frame).validate(full=True)  # reading does not check that text is UTF-8
    if frame.empty:
        raise DataError(f"{path} has no rows.")
    frame = frame.reset_index(drop=not all(frame.index.names), allow_duplicates=True)
    frame.attrs.clear()
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
