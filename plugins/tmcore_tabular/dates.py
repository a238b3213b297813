"""Dates as people write them. A column's order of day and month is settled in training."""

from typing import Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from tmcore import Array, Bits
from tmcore_tabular.cells import Cells

Order = Literal["day", "month"]
"""Which comes first in a date such as 03/04/2024."""

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"([ t,]+\d\d?:\d\d(:\d\d(\.\d+)?)? ?([ap]m)? ?(z|utc|[+-]\d\d(:?\d\d)?)?)?$"
_YEAR = r"(\d{4}|\d\d)"
_YEAR_FIRST = r"^\d{4}[-/.]\d\d?[-/.]\d\d?" + _TIME
_NAMED_MONTH = rf"^(\d\d?[ -]{_MONTH}[ -]{_YEAR}|{_MONTH} \d\d?,? \d{{4}})" + _TIME
_DOTTED = r"^\d\d?\.\d\d?\.\d{4}" + _TIME
_SLASHED = rf"^\d\d?[-/]\d\d?[-/]{_YEAR}" + _TIME
_SERIAL = r"^[1-7]\d{4}([.,]\d+)?$"
"""A spreadsheet's count of days, from 1927 to 2119, which shows when a cell loses its format."""
_SERIAL_OF_1970 = 25_569
_ADVICE = "Write dates like 2024-01-31."


def looks_like_date(cells: Cells) -> Bits:
    return cells.matching("|".join([_YEAR_FIRST, _NAMED_MONTH, _DOTTED, _SLASHED]))


def mixes_dates_and_serials(cells: Cells) -> bool:
    dates = looks_like_date(cells)
    return bool(dates.any() and ((dates | cells.matching(_SERIAL)) == cells.present).all())


def _with_serials(moments: pd.DatetimeIndex, cells: Cells) -> pd.DatetimeIndex:
    if not (serial := cells.matching(_SERIAL)).any():
        return moments
    days = np.asarray(pc.replace_substring(pc.if_else(serial, cells.keys, "0"), ",", ".").cast("float64"))
    seconds = np.round((days - _SERIAL_OF_1970) * 86_400).astype(np.int64)
    return pd.DatetimeIndex(np.where(serial, seconds.astype("datetime64[s]"), moments.to_numpy()))


def _first_two_numbers(cells: Cells) -> tuple[Array, Array]:
    """Of dates such as 03/04/2024; NaN for other cells."""
    parts = pc.extract_regex(cells.keys, r"^(?P<first>\d\d?)[-/](?P<second>\d\d?)[-/]")
    first, second = (np.asarray(pc.struct_field(parts, name).cast("float64")) for name in ("first", "second"))
    return first, second


def learn_order(cells: Cells) -> Order | None:
    first, second = _first_two_numbers(cells)
    if (first > 12).any():
        return "day"
    return "month" if (second > 12).any() else None


def read_dates(cells: Cells, order: Order | None) -> pd.DatetimeIndex:
    """Each cell's moment, from that cell alone. Times with an offset become UTC."""
    first, second = _first_two_numbers(cells)
    if order is None:
        unclear = (first <= 12) & (second <= 12) & (first != second)
        cells.refuse(unclear, f"could have its day or its month first. {_ADVICE}")
    else:
        month = second if order == "day" else first
        cells.refuse(month > 12, f"does not have the {order} first, as the training dates have. {_ADVICE}")
    text = pc.if_else(looks_like_date(cells), pc.utf8_upper(cells.keys), None)
    text = pc.replace_substring_regex(text, r"^(\d\d?)\.(\d\d?)\.(\d{4})", r"\3-\2-\1")
    # The parser would take 00 to 99 as the years nearest to today, so that a model would drift.
    text = pc.replace_substring_regex(text, r"^(\d\d?[-/ ]\w+\.?[-/ ])([0-5]\d)\b", r"\120\2")
    text = pc.replace_substring_regex(text, r"^(\d\d?[-/ ]\w+\.?[-/ ])([6-9]\d)\b", r"\119\2")
    year_last = r"^(\d\d?)[-/](\d\d?)[-/](\d{4})"
    day_first = (first > 12) | (order == "day")
    swapped, in_order = (pc.replace_substring_regex(text, year_last, to) for to in (r"\3-\2-\1", r"\3-\1-\2"))
    text = pc.if_else(day_first, swapped, in_order)
    moments = pd.DatetimeIndex(pd.to_datetime(text.to_pandas(), format="mixed", utc=True, errors="coerce"))
    moments = _with_serials(moments.tz_localize(None), cells)
    cells.refuse(cells.present & moments.isna(), f"is not a date, as the training cells are. {_ADVICE}")
    return moments
