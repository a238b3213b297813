"""Find a data set's folder, and download it if it is absent."""

import hashlib
import itertools
import logging
import os
import tarfile
import tempfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from tmcore import DataError

_log = logging.getLogger("tmcore")
MAX_UNPACKED_BYTES = 2_000_000_000
_PATIENCE_SECONDS = 30


@dataclass(frozen=True)
class Source:
    """Where a data set is kept, and where it is published."""

    folder: str
    url: str
    files: Mapping[str, str | None]
    """The names under ``url``, with their checksums."""
    inside: str = ""
    """A pattern for the folder inside the archive, if the download is one."""
    contents: str | None = None
    """The ``folder_digest``, for an archive that is made on demand and so has no fixed checksum."""


def locate(source: Source) -> Path:
    """The data set's folder under ``$TMCORE_DATA``, else in the user's cache. It appears only whole."""
    root = Path(os.environ.get("TMCORE_DATA") or platformdirs.user_cache_path("tmcore") / "data").expanduser()
    folder = root / source.folder
    if not folder.is_dir():
        try:
            root.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".download-", dir=root) as scratch:
                fetched = _download(source, Path(scratch) / "files")
                folder.parent.mkdir(exist_ok=True)
                if not folder.is_dir():  # another run may have been quicker
                    fetched.rename(folder)
        except (OSError, ValueError, EOFError, tarfile.TarError, zlib.error) as error:
            raise DataError(
                f"{folder} is absent, and the download from {source.url} failed: {error}\n"
                f"Set TMCORE_DATA to a folder that holds {source.folder}/, or try again."
            ) from None
    return folder


def folder_digest(folder: Path) -> str:
    """A SHA-256 of the names and contents of a folder's files."""
    digest = hashlib.sha256()
    for file in sorted(folder.iterdir(), key=lambda file: file.name):
        digest.update(file.name.encode() + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def _download(source: Source, scratch: Path) -> Path:
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    downloader = pooch.HTTPDownloader(chunk_size=1 << 16, timeout=_PATIENCE_SECONDS)
    for name, checksum in source.files.items():
        _log.info("Downloading %s%s", source.url, name)
        file = pooch.retrieve(source.url + name, checksum, name, scratch, downloader=downloader)
    if not source.inside:
        return scratch
    with tarfile.open(file) as archive:
        # An archive with no fixed checksum is unpacked before it can be checked.
        if any(size > MAX_UNPACKED_BYTES for size in itertools.accumulate(part.size for part in archive)):
            raise ValueError(f"the archive unpacks to more than {MAX_UNPACKED_BYTES:,} bytes.")
        archive.extractall(scratch, filter="data")
    folder = next(scratch.glob(source.inside), None)
    if folder is None or (source.contents and folder_digest(folder) != source.contents):
        raise ValueError("the archive's contents do not match their checksum.")
    return folder
