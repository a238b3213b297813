"""Folders of text files, with a subfolder for each class."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tmcore import Array, DataError, Dataset, Reader, Rows, Task, build
from tmcore_text.lines import labels_of, read_text, refuse_multilabel

MAX_DEPTH = 32
_TRAIN, _TEST = ("train", "training"), ("test", "testing", "val", "valid", "validation")


def _is_visible(path: Path, root: Path) -> bool:
    return not any(part.startswith(".") or part == "__MACOSX" for part in path.relative_to(root).parts)


def _text_files(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        if len(path.parts) - len(folder.parts) > MAX_DEPTH + 1:
            raise DataError(f"{folder} has folders nested more than {MAX_DEPTH} levels deep.")
        if path.suffix.lower() == ".txt" and _is_visible(path, folder) and path.is_file():
            yield path


def _subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and _is_visible(path, folder))


def _all_text_files(folder: Path) -> Iterator[Path]:
    """Class folders may be links, which ``rglob`` follows only at its start."""
    yield from (
        path for path in folder.glob("*.[tT][xX][tT]") if _is_visible(path, folder) and path.is_file()
    )
    for subfolder in _subfolders(folder):
        yield from _text_files(subfolder)


class FolderReader(Reader):
    """Text files (.txt), in a subfolder for each class. Folders 'train' and 'test' may hold those."""

    def accepts(self, path: Path) -> bool:
        if not path.is_dir() or next(_all_text_files(path), None) is None:
            return False
        return not any(build("readers", other).accepts(path) for other in ("pictures", "sound-clips"))

    def read(self, path: Path, target: str | None, task: Task) -> Dataset:
        refuse_multilabel(path, task)
        if target is not None or task != "classification":
            raise DataError(
                f"{path} has a subfolder for each class, so it has no column or number to predict."
            )
        parts = {folder.name.lower(): folder for folder in _subfolders(path) if _subfolders(folder)}
        train, test = (next((parts[n] for n in names if n in parts), None) for names in (_TRAIN, _TEST))
        if not (train and test):
            return Dataset(*_labelled(path))
        logging.getLogger("tmcore").info("Training on %s, and testing on %s.", train, test)
        return Dataset(*_labelled(train), *_labelled(test))

    def read_inputs(self, path: Path) -> tuple[Rows, Sequence[str]]:
        files = sorted(_all_text_files(path))
        return np.array([read_text(file) for file in files], object), [str(file) for file in files]


def _labelled(root: Path) -> tuple[Array, Array]:
    if not (classes := _subfolders(root)):
        raise DataError(
            f"{root} has no subfolders. Put the texts of each class in one, named after the class."
        )
    texts, labels = [], []
    for folder in classes:
        if not (files := sorted(_text_files(folder))):
            raise DataError(f"The class '{folder.name}' is empty: {folder} has no .txt files.")
        texts += [read_text(file) for file in files]
        labels += [folder.name] * len(files)
    return np.array(texts, object), labels_of(labels)
