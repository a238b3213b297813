"""Folders of text files."""

from pathlib import Path

import numpy as np

from tmcore import Array, FolderReader, build
from tmcore_text.lines import labels_of, read_text


class TextFolderReader(FolderReader):
    """Text files (.txt), in a subfolder for each class."""

    noun = "texts"
    suffixes = frozenset({".txt"})

    def accepts(self, path: Path) -> bool:
        """A text for each picture or clip is its annotation."""
        media = (build("readers", name) for name in ("pictures", "sound-clips"))
        return path.is_dir() and super().accepts(path) and not any(other.accepts(path) for other in media)

    def examples(self, files: list[Path]) -> Array:
        return np.array([read_text(file) for file in files], object)

    def labels(self, folder_names: list[str]) -> Array:
        return labels_of(folder_names)
