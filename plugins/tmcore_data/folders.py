"""Read folders of pictures or sound clips, with a subfolder for each class."""

import itertools
import logging
import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, ClassVar, NoReturn

import numpy as np

from tmcore import Array, DataError, Dataset, Reader, Task, build, thread_count

_log = logging.getLogger("tmcore")

_PICTURES = frozenset(
    {".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
_CLIPS = frozenset({".aif", ".aiff", ".flac", ".mp3", ".ogg", ".wav"})
_TEXTS = frozenset({".txt"})
_SYSTEM_NAMES = ("__MACOSX", "@eaDir", "__pycache__", "Thumbs.db", "desktop.ini")
_TRAIN, _TEST, _VALIDATION = ("train", "training"), ("test", "testing"), ("val", "valid", "validation")
MAX_DEPTH = 32
_GLANCE = 1000
_NAMED_FAULTS = 10


class FolderReader(Reader):
    """Gives paths, which the encoders decode chunk by chunk."""

    noun: ClassVar[str]
    suffixes: ClassVar[frozenset[str]]
    probe: ClassVar[dict[str, Any]]
    """A cheap encoder that decodes these files, and so shows whether they are readable."""

    def accepts(self, path: Path) -> bool:
        if not path.is_dir():
            return path.suffix.lower() in self.suffixes
        seen = Counter(file.suffix.lower() for file in itertools.islice(_files(path), _GLANCE))
        own, *kinds = (sum(seen[s] for s in kind) for kind in (self.suffixes, _PICTURES, _CLIPS, _TEXTS))
        return own == max(kinds) > 0

    def read(self, path: Path, target: str | None, task: Task) -> Dataset:
        if task == "multilabel":
            raise DataError(
                f"The subfolders of {path} give each example one label. For the task multilabel, "
                "use an .npz file whose y has a column of 0 and 1 for each label."
            )
        if target is not None or task != "classification":
            wrong = "--target" if target is not None else task
            raise DataError(f"The subfolders of {path} name the classes, so {wrong} does not apply.")
        if not path.is_dir():
            raise DataError(f"{path} is a single file. Give a folder with a subfolder for each class.")
        training, test = self._splits(path)
        x, y = self._labelled(training)
        x_test, y_test = self._labelled([test]) if test else (None, None)
        self._check([*x, *(() if x_test is None else x_test)])
        return Dataset(x, y, x_test, y_test)

    def read_inputs(self, path: Path) -> tuple[Array, Sequence[str]]:
        files = self._own(list(_files(path)), path) if path.is_dir() else [path]
        return np.array(files, object), [str(file) for file in files]

    def _splits(self, root: Path) -> tuple[list[Path], Path | None]:
        """The folders of classes to train on, and the one to test on."""
        folders = _subfolders(root)
        train, test, validation = (
            next((f for f in folders if f.name.lower() in names and _subfolders(f)), None)
            for names in (_TRAIN, _TEST, _VALIDATION)
        )
        others = [folder for folder in folders if folder.name.lower() not in _TRAIN + _TEST + _VALIDATION]
        if not train or (others and not (test or validation)):  # trains may be a class
            return [root], None
        training = [train, validation] if test and validation else [train]
        test = test or validation
        for folder in folders:
            role = "Training on" if folder in training else "Testing on" if folder == test else "Passing over"
            _log.info("%s %s", role, folder)
        return training, test

    def _labelled(self, roots: list[Path]) -> tuple[Array, Array]:
        files: list[Path] = []
        labels: list[str] = []
        for root in roots:
            if not (classes := _subfolders(root)):
                raise DataError(f"{root} has no subfolders. Put the {self.noun} of each class in their own.")
            passed_over = [entry for entry in _entries(root) if entry not in classes]
            for folder in classes:
                found = list(_files(folder))
                own = self._own(found, f"The class '{folder.name}' is empty: {folder}")
                passed_over += sorted(set(found) - set(own))
                files += own
                labels += [unicodedata.normalize("NFC", folder.name)] * len(own)
            if passed_over:
                _log.info("Passing over stray files: %d, such as %s", len(passed_over), passed_over[0])
        return np.array(files, object), np.array(labels)

    def _own(self, files: list[Path], place: object) -> list[Path]:
        if own := [file for file in files if file.suffix.lower() in self.suffixes]:
            return own
        raise DataError(f"{place} has no {self.noun} ({', '.join(sorted(self.suffixes))}).")

    def _check(self, files: list[Path]) -> None:
        """Decode every file now, so that none fails after hours of training."""
        encoder = build("encoders", self.probe)
        encoder.fit(np.zeros((1, 4, 4)), None)  # a blank picture, or silence

        def faults_in(chunk: list[Path]) -> list[str]:
            faults = []
            for file in chunk:
                try:
                    encoder.transform([file])
                except DataError as error:
                    faults.append(str(error))
            return faults

        _log.info("Checking %s %s", f"{len(files):,}", self.noun)
        with ThreadPoolExecutor(min(thread_count(None), 4)) as pool:
            chunks = (files[start : start + 16] for start in range(0, len(files), 16))
            faults = [fault for found in pool.map(faults_in, chunks) for fault in found]
        if faults:
            heading = f"{len(faults):,} of the {len(files):,} {self.noun} cannot be used:"
            raise DataError("\n  ".join([heading, *faults[:_NAMED_FAULTS]]))


class PictureReader(FolderReader):
    """Pictures, in a subfolder for each class."""

    noun, suffixes = "pictures", _PICTURES
    probe: ClassVar = {"type": "color-thermometer", "levels": 1}


class ClipReader(FolderReader):
    """Sound clips, in a subfolder for each class."""

    noun, suffixes = "sound clips", _CLIPS
    probe: ClassVar = {"type": "mel-bands", "bands": 2, "rate": 8000}


def _visible(names: list[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith(".") and name not in _SYSTEM_NAMES)


def _refuse(error: OSError) -> NoReturn:
    raise DataError(f"{error.filename} cannot be read: {error.strerror}.") from None


def _entries(folder: Path) -> list[Path]:
    _, folders, files = next(os.walk(folder, onerror=_refuse))
    return [folder / name for name in _visible(folders + files)]


def _subfolders(folder: Path) -> list[Path]:
    return [entry for entry in _entries(folder) if entry.is_dir()]


def _files(root: Path) -> Iterator[Path]:
    """The visible files at any depth, in order. Links are followed, but never up or to one folder twice."""
    passed = {parent.resolve() for parent in root.absolute().parents}
    for name, folders, files in os.walk(root, onerror=_refuse, followlinks=True):
        folder = Path(name)
        if len(folder.parts) - len(root.parts) > MAX_DEPTH:
            raise DataError(f"{root} has folders nested more than {MAX_DEPTH} levels deep.")
        if (real := folder.resolve()) in passed and folder != root:
            folders.clear()
            continue
        passed.add(real)
        folders[:] = _visible(folders)
        # Opening a named pipe would wait for ever.
        yield from (folder / file for file in _visible(files) if not (folder / file).is_fifo())
