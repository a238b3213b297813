"""Read arrays that NumPy saved."""

import sys
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from tmcore import Array, DataError, Dataset, Reader, Task, TmcoreError, require_memory, unpacked_bytes

_LAYOUTS = (("x_train", "y_train", "x_test", "y_test"), ("x", "y", "x_test", "y_test"))


class NumpyReader(Reader):
    """An .npz file with x and y, or x_train, y_train, x_test and y_test. For prediction, also .npy."""

    def accepts(self, path: Path) -> bool:
        return path.suffix.lower() in (".npz", ".npy") and path.is_file()

    def read(self, path: Path, target: str | None, task: Task) -> Dataset:
        if target is not None:
            raise DataError(f"{path} has no columns, so --target does not apply. Its labels are the array y.")

        def choose(names: list[str]) -> Sequence[str]:
            for layout in _LAYOUTS:
                wanted = layout if {"x_test", "y_test"} & set(names) else layout[:2]
                if set(wanted) <= set(names):
                    return wanted
            raise DataError(
                f"{path} holds {', '.join(names) or 'nothing'}, but training needs an .npz with x and y, "
                "or with x_train, y_train, x_test and y_test."
            )

        arrays = _load(path, choose)
        names, parts = list(arrays), list(arrays.values())
        for at in range(0, len(parts), 2):
            x, y = parts[at : at + 2]
            if len(x) != len(y):
                raise DataError(
                    f"{path}: {names[at]} has {len(x):,} rows, but {names[at + 1]} has {len(y):,}."
                )
            parts[at + 1] = y[:, 0] if y.shape[1:] == (1,) and task != "multilabel" else y
        x, y, *test = parts
        if test and test[0].shape[1:] != x.shape[1:]:
            raise DataError(f"{path}: {names[0]} has shape {x.shape}, but x_test has {test[0].shape}.")
        return Dataset(x, y, test[0], test[1]) if test else Dataset(x, y)

    def read_inputs(self, path: Path) -> tuple[Array, Sequence[str]]:
        def choose(names: list[str]) -> Sequence[str]:
            for name in ("x", "x_test", "x_train"):
                if name in names:
                    return [name]
            if len(names) != 1:
                raise DataError(f"{path} holds {', '.join(names) or 'nothing'}. Name the inputs x.")
            return names

        (x,) = _load(path, choose).values()
        return x, [str(row) for row in range(1, len(x) + 1)]


def _load(path: Path, choose: Callable[[list[str]], Sequence[str]]) -> dict[str, Array]:
    """The arrays that ``choose`` picks from the file's names, which it sees in lower case."""
    try:
        if path.suffix.lower() == ".npy":
            (name,) = choose(["one array"])
            require_memory(path.stat().st_size, str(path), "Split it.")
            with path.open("rb") as stream:
                arrays = {name: _read_array(stream)}
        else:
            with zipfile.ZipFile(path) as archive:
                entries = {entry.filename.removesuffix(".npy").lower(): entry for entry in archive.infolist()}
                if len(entries) < len(archive.infolist()):
                    raise DataError(f"{path} has arrays whose names differ only in case. Rename one.")
                names = choose(list(entries))
                require_memory(unpacked_bytes([entries[name] for name in names]), str(path), "Split it.")
                arrays = {name: _read_array(archive.open(entries[name])) for name in names}
    except TmcoreError:
        raise
    except MemoryError:
        raise DataError(f"{path} states a size that does not fit in memory.") from None
    except Exception as error:  # a header is parsed as Python, and can fail in any of its ways
        if "allow_pickle" in str(error):
            raise DataError(
                f"{path} holds Python objects, which are unsafe to load. Save numbers or strings."
            ) from None
        raise DataError(f"{path} cannot be read as a NumPy file: {error}") from None
    for name, array in arrays.items():
        if not array.ndim or not array.nbytes:
            raise DataError(f"{path}: {name} has shape {array.shape}, so it holds no examples.")
    return arrays


def _read_array(stream: IO[bytes]) -> Array:
    array: Array = np.lib.format.read_array(stream, allow_pickle=False)
    if stream.read(1):  # reaching the end also checks a zip's checksum
        raise ValueError("an array is followed by more than its shape holds.")
    if array.dtype.kind == "S" and array.nbytes:
        return np.asarray(np.strings.decode(array, "utf-8"))
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.dtype.kind == "U" and array.nbytes and array.ravel("K").view(np.uint32).max() > sys.maxunicode:
        raise ValueError("its text is not Unicode.")
    return array
