"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5, 1 234,5, $12, 45% and 39 mm."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, FiniteFloat

from tmcore import Bits, Floats
from tmcore_tabular.cells import Cells

Mark = Literal[".", ","]
_SAMPLE_ROWS = 10_000
_RESPELLINGS = [
    (r"\p{Sc} ?| \p{Sc}$", ""),
    ("−", "-"),
    (r"^\((.+)\)$|^(.+)-$", r"-\1\2"),  # the negative numbers of accounts
    (" ?%$", "e-2"),
]
_WITH_UNIT = r"^[+-]?[\d.,]+ ?(?P<unit>[\pL°][\pL/]{0,10}[23]?)$"
_UNCLEAR = "may have a decimal mark or a thousands separator. Write the numbers like 1234.5."


def _parse(text: Any, decimal: Mark) -> Floats:
    """NaN for each cell that is no number when written with this decimal mark."""
    group = "[, '\u2019]" if decimal == "." else "[. '\u2019]"
    grouped = rf"[1-9]\d{{0,2}}({group}\d{{3}})+"
    if decimal == ".":
        grouped += r"|[1-9]\d?(,\d\d)+,\d{3}"  # as in India
    number = rf"^[+-]?inf(inity)?$|^[+-]?((\d+|{grouped})([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?$"
    text = _replaced(pc.if_else(pc.match_substring_regex(text, number), text, None), group, "")
    return np.asarray(pc.replace_substring(text, decimal, ".").cast(pa.float64()))


def _replaced(text: Any, pattern: str, replacement: str) -> Any:
    """Searching costs a fraction of replacing, and most columns need nothing replaced."""
    needed = pc.any(pc.match_substring_regex(text, pattern)).as_py()
    return pc.replace_substring_regex(text, pattern, replacement) if needed else text


def _parse_any(cells: Cells, unit: str) -> tuple[Floats, Floats]:
    text = _replaced(cells.keys, rf" ?\Q{unit}\E$", "") if unit else cells.keys
    for pattern, replacement in _RESPELLINGS:
        text = _replaced(text, pattern, replacement)
    return _parse(text, "."), _parse(text, ",")


def _parse_plain(cells: Cells) -> tuple[Floats, Floats] | None:
    """What ``_parse_any`` gives, several times faster, if every cell is written like 1234.5."""
    try:
        cells.keys[:100].cast(pa.float64())  # failing on a whole column is slow
        point = np.asarray(cells.keys.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    comma = np.where(np.asarray(pc.match_substring(cells.keys, ".").fill_null(False)), np.nan, point)
    if (grouped := cells.matching(r"^[+-]?[1-9]\d{0,2}\.\d{3}(e|$)")).any():
        comma[grouped] = _parse(cells.keys.filter(grouped), ",")
    return point, comma


def _stored_numbers(cells: Cells) -> Floats:
    """A 32-bit 0.8 counts as the 0.8 that it prints as, and not as 0.80000001, which exceeds it."""
    if str(cells.series.dtype).lower() == "float32":
        return np.asarray(pa.array(cells.series).cast(pa.string()).cast(pa.float64()))
    return np.asarray(cells.series.to_numpy(np.float64, na_value=np.nan))


class Readings:
    """Each cell's value with a decimal point and with a decimal comma. Only cells like 1,234 have two."""

    def __init__(self, cells: Cells, unit: str = "") -> None:
        self.cells = cells
        if cells.is_numeric:
            self.point = self.comma = _stored_numbers(cells)
        else:
            self.point, self.comma = _parse_plain(cells) or _parse_any(cells, unit)
        self.unclear: Bits = (self.point < self.comma) | (self.point > self.comma)
        self.found: Bits = ~(np.isnan(self.point) & np.isnan(self.comma))

    def decimal_marks(self) -> set[Mark]:
        """The marks that some cell shows to be decimal."""
        unread: dict[Mark, Floats] = {".": self.comma, ",": self.point}
        return {mark for mark, values in unread.items() if (self.found & np.isnan(values)).any()}

    def values(self, decimal: Mark) -> Floats:
        first, second = (self.point, self.comma) if decimal == "." else (self.comma, self.point)
        values: Floats = np.where(np.isnan(first), second, first)
        return values

    def refuse_infinity(self) -> None:
        infinite = np.isinf(self.point) | np.isinf(self.comma)
        self.cells.refuse(infinite, "is infinite. Give a number, or leave the cell empty.")


def unit_of(cells: Cells) -> str:
    """The one word that follows the numbers of a column such as '39.1 mm', if there is such a word."""
    if cells.is_numeric:
        return ""
    sample = cells.keys.drop_null()[:_SAMPLE_ROWS]
    units = pc.struct_field(pc.extract_regex(sample, _WITH_UNIT), "unit").drop_null()
    return str(units[0]) if 2 * len(units) > len(sample) and len(units.unique()) == 1 else ""


def decimal_marks_of(frame: Any) -> set[Mark]:
    """The decimal marks of a table's columns of numbers."""
    sample = frame.iloc[:: len(frame) // _SAMPLE_ROWS + 1]
    columns: Iterable[Readings] = (Readings(Cells(sample, i)) for i in range(sample.shape[1]))
    return {mark for c in columns if (c.found == c.cells.present).all() for mark in c.decimal_marks()}


class NumberFormat(BaseModel):
    """How a column's numbers were written in training, which settles what 1,234 means from then on."""

    decimal: Mark
    marks: list[Mark]
    """Those that the training cells held, in either role."""
    whole: bool
    smallest: FiniteFloat
    largest: FiniteFloat
    """Both without their signs."""

    @classmethod
    def learn(cls, readings: Readings, table_marks: set[Mark]) -> "NumberFormat":
        cells = readings.cells
        readings.refuse_infinity()
        shown = readings.decimal_marks() or table_marks
        decimal: Mark = "," if shown == {","} else "."
        if len(shown) != 1 and cells.separator != "," and readings.unclear.any():
            # Beside a bare 950, 1,200 is no fraction: that would be written 1,2 or else beside 950,000.
            grouped = not shown and cells.matching(r"^[^.,]*[1-9][^.,]*$").any()
            cells.refuse(readings.unclear & cells.matching(",") & (not grouped), _UNCLEAR)
        sizes = np.abs(readings.values(decimal)[readings.found])
        whole = bool((sizes % 1 == 0).all())
        marks: list[Mark] = [] if whole else ["."]
        if not cells.is_numeric:
            marks = [mark for mark in (".", ",") if (cells.matching(f"[{mark}]") & readings.found).any()]
        return cls(decimal=decimal, marks=marks, whole=whole, smallest=sizes.min(), largest=sizes.max())

    def read(self, readings: Readings) -> Floats:
        """Each cell's value, from that cell alone; NaN where it is no number."""
        readings.refuse_infinity()
        values, cells = readings.values(self.decimal), readings.cells
        foreign = readings.unclear.copy()
        for mark in self.marks if foreign.any() else ():
            foreign &= ~cells.matching(f"[{mark}]")
        if not foreign.any():
            return values
        # The file is written another way than the training data, whose sizes tell 1.234 from 1234.
        point_is_small = np.abs(readings.point) < np.abs(readings.comma)
        small = np.where(point_is_small, readings.point, readings.comma)
        large = np.where(point_is_small, readings.comma, readings.point)
        large_fits = np.abs(large) <= 10 * self.largest
        both_fit = foreign & large_fits & (np.abs(small) >= self.smallest / 10) & (not self.whole)
        if cells.separator != ",":
            cells.refuse(both_fit, _UNCLEAR)
        return np.where(
            both_fit, readings.point, np.where(foreign, np.where(large_fits, large, small), values)
        )
