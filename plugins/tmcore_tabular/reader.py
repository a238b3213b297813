"""The reader of table files."""

import logging
from collections.abc import Sequence
from pathlib import Path

from tmcore import DataError, Dataset, Reader, Rows, Task, build, suggest
from tmcore_tabular.files import read_table
from tmcore_tabular.headers import find_column
from tmcore_tabular.targets import labels_of, numbers_of, target_cells


class TableReader(Reader):
    """CSV, TSV, Excel and Parquet files with a header."""

    has_columns = True

    def accepts(self, path: Path) -> bool:
        suffix = path.suffix.lower()
        if suffix in ("", ".tsv", ".txt"):
            return path.is_file() and not build("readers", "text-lines").accepts(path)
        return path.is_file() and suffix in (".csv", ".xlsx", ".xlsm", ".parquet")

    def read(self, path: Path, target: str | None, task: Task) -> Dataset:
        if task == "multilabel":
            raise DataError(
                f"A column of {path} gives each row one label. For the task multilabel, use an .npz file whose y "
                "has a column of 0 and 1 for each label, or give Team.fit a data frame and such an array."
            )
        frame = read_table(path, target)
        names = [str(name)[:60] for name in frame.columns[:200]]
        if target is None:
            raise DataError(f"Name the column of {path} to predict, with --target: {', '.join(names)}.")
        if (position := find_column(frame, target)) is None:
            raise DataError(f"{path} has no column '{target}'. {suggest(target, names)}")
        cells = target_cells(frame, position)
        if not cells.present.any():
            raise DataError(f"{path}: the column '{cells.name}' is empty.")
        if not cells.present.all():
            empty = frame.index[~cells.present]
            marks = sorted(filter(None, cells.written.filter(~cells.present).unique().to_pylist()))
            what = f"no '{cells.name}'" + "".join(f", or with '{mark}'" for mark in marks)
            logging.getLogger("tmcore").info(
                "%s: left out the rows with %s: %d, from row %d.", path, what, len(empty), empty[0]
            )
            frame = frame[cells.present]
            cells = target_cells(frame, position)
        y = numbers_of(cells, frame) if task == "regression" else labels_of(cells, frame)
        inputs = [other for other in range(frame.shape[1]) if other != position]
        return Dataset(frame.iloc[:, inputs], y, target=cells.name)

    def read_inputs(self, path: Path) -> tuple[Rows, Sequence[str]]:
        frame = read_table(path)
        return frame, [str(number) for number in frame.index]
