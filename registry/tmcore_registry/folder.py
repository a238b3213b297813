"""A library's folder: ``index.json``, and files in ``objects/`` that are named by their checksums.

A change writes its files first and then replaces the index, all under one lock. So readers need no lock,
and a writer that is killed leaves the old library, with stray files that the next writer clears.
"""

import re
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from filelock import FileLock

from tmcore import LibraryError, replacing
from tmcore_registry.cards import MAX_INDEX_BYTES, Card, StoredFile, index_text, parse_index

INDEX, OBJECTS, _LOCK = "index.json", "objects", ".lock"
_OURS = re.compile(r"[0-9a-f]{64}|\.tmcore-[0-9a-f]+\.partial")


class Folder:
    def __init__(self, path: Path, may_be_absent: bool) -> None:
        self.path, self.location, self._may_be_absent = path, str(path), may_be_absent

    def read_cards(self) -> dict[str, Card]:
        try:
            return self._read_cards()
        except OSError as error:
            raise LibraryError(f"Cannot read the library {self.location}: {error.strerror}.") from None

    def _read_cards(self) -> dict[str, Card]:
        if not (self.path / INDEX).is_file():
            is_empty = self.path.is_dir() and not any(self.path.glob("[!.]*"))
            if is_empty or (self._may_be_absent and not self._objects()):
                return {}
            raise LibraryError(f"There is no library at {self.location}: it has no {INDEX}.")
        with (self.path / INDEX).open("rb") as stream:
            return parse_index(stream.read(MAX_INDEX_BYTES + 1), self.location)

    def fetch(self, file: StoredFile, entry: str) -> Path:
        if not self._holds(file):
            raise LibraryError(
                f"A file of '{entry}' in {self.location} is missing, or does not match its checksum. "
                "Add or pull the entry again."
            )
        return self.path / OBJECTS / file.sha256

    def change(self, edit: Callable[[dict[str, Card]], None], files: Mapping[StoredFile, Path]) -> None:
        """Let ``edit`` change the cards, and take in those of the ``files`` that they then name. All or nothing."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            if links := [name for name in (INDEX, OBJECTS, _LOCK) if (self.path / name).is_symlink()]:
                raise LibraryError(
                    f"{self.path / links[0]} is a link, so a change would write outside the library. "
                    "Pull its entries into another folder."
                )
            with FileLock(self.path / _LOCK):
                self._change(edit, files)
        except OSError as error:
            raise LibraryError(
                f"Cannot change the library {self.location}: {error.strerror or error}."
            ) from None

    def _change(self, edit: Callable[[dict[str, Card]], None], files: Mapping[StoredFile, Path]) -> None:
        if not (self.path / INDEX).exists():
            if self._objects():  # they would all be cleared as strays
                raise LibraryError(
                    f"{self.location} has models but no {INDEX}. Restore it, or use another folder."
                )
            self._write_index(index_text({}))
        cards = self.read_cards()
        edit(cards)
        text, needed = index_text(cards), {file for card in cards.values() for file in card.files}
        for file in needed & files.keys():
            if not self._holds(file):
                target = self.path / OBJECTS / file.sha256
                target.unlink(missing_ok=True)  # a link in its place must not be written through
                with files[file].open("rb") as source, replacing(target) as stream:
                    shutil.copyfileobj(source, stream)
        self._write_index(text)
        kept = {file.sha256 for file in needed}
        for path in [*self._objects(), *self.path.glob(".tmcore-*.partial")]:
            if path.name not in kept and (path.parent != self.path or self._is_partial_index(path)):
                path.unlink(missing_ok=True)

    @staticmethod
    def _is_partial_index(path: Path) -> bool:
        """Another program may be saving a model beside the index, under the same kind of name."""
        try:
            with path.open("rb") as stream:
                return stream.read(12) == b'{\n "format":'
        except FileNotFoundError:
            return False

    def _write_index(self, text: bytes) -> None:
        with replacing(self.path / INDEX) as stream:
            stream.write(text)

    def _objects(self) -> list[Path]:
        return [path for path in (self.path / OBJECTS).glob("*") if _OURS.fullmatch(path.name)]

    def _holds(self, file: StoredFile) -> bool:
        path = self.path / OBJECTS / file.sha256
        return path.is_file() and path.stat().st_size == file.bytes and StoredFile.of(path) == file
