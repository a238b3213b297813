"""One column of a data frame as tidy text, whatever its type, with the place of each cell for messages."""

import functools
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tmcore import Array, Bits, DataError

_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!")
EMPTY = ("", "-", "?", "na", "n/a", "nan", "nat", "null", "<na>", *_SPREADSHEET_ERRORS)


def source_of(frame: pd.DataFrame) -> str:
    return str(frame.attrs.get("source", "The table"))


class Cells:
    """A reader leaves the file's name in ``frame.attrs``, and its row numbers in the index."""

    def __init__(self, frame: pd.DataFrame, position: int, empty: Sequence[str] = EMPTY) -> None:
        self.empty = empty
        self.series = frame.iloc[:, position]
        self.name = str(frame.columns[position])
        self.source = source_of(frame)
        self.separator = frame.attrs.get("separator")

    def __len__(self) -> int:
        return len(self.series)

    @property
    def is_numeric(self) -> bool:
        """Whether the cells are stored as numbers, and so need no parsing."""
        return self.series.dtype.kind in "iuf"

    @functools.cached_property
    def written(self) -> Any:
        """An Arrow array of the cells as written, but for their spacing and Unicode form."""
        text = pa.chunked_array(pa.array(self.series.astype(pd.StringDtype("pyarrow")))).combine_chunks()
        if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
            text = pa.array(
                [cell and unicodedata.normalize("NFKC", cell) for cell in text.to_pylist()], text.type
            )
        return pc.utf8_trim(text, " \t\r\n\0")

    @functools.cached_property
    def keys(self) -> Any:
        """The cells in lower case, and null where they are empty."""
        keys = pc.utf8_lower(self.written)
        return pc.if_else(pc.is_in(keys, pa.array(self.empty, keys.type)), None, keys)

    @functools.cached_property
    def present(self) -> Bits:
        return np.asarray(self.series.notna() if self.is_numeric else self.keys.is_valid())

    def matching(self, pattern: str) -> Bits:
        return np.asarray(pc.match_substring_regex(self.keys, pattern).fill_null(False))

    def distinct(self) -> tuple[list[str], Array]:
        """The keys that occur, and each row's index among them, or -1 where it is empty."""
        encoded = self.keys.dictionary_encode()
        return encoded.dictionary.to_pylist(), np.asarray(encoded.indices.fill_null(-1))

    def commonest(self, limit: int, rows: Bits) -> dict[str, str]:
        """The most frequent keys among these rows, each with its usual spelling."""
        cells = pa.table({"key": self.keys, "written": self.written}).filter(rows)
        counts = cells.group_by(["key", "written"], use_threads=False).aggregate([([], "count_all")])
        counts = counts.sort_by([("count_all", "descending"), ("written", "ascending")])
        keys = counts.group_by("key", use_threads=False).aggregate(
            [("count_all", "sum"), ("written", "first")]
        )
        top = keys.sort_by([("count_all_sum", "descending"), ("key", "ascending")])[:limit]
        return dict(sorted(zip(top["key"].to_pylist(), top["written_first"].to_pylist(), strict=True)))

    def refuse(self, rows: Bits, reason: str) -> None:
        """Raise a ``DataError`` about the first of these rows, if there is one."""
        if rows.any():
            row = int(rows.argmax())
            raise DataError(
                f"{self.source}, row {self.series.index[row]}, column '{self.name}': "
                f"'{str(self.series.iloc[row])[:60]}' {reason}"
            )
