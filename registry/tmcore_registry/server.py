"""A library's folder behind a static web server. Only the index and files named by checksum are asked for."""

import io
import logging
import os
from pathlib import Path
from typing import IO, Any

import platformdirs
import pooch

from tmcore import LibraryError, advance
from tmcore_registry.cards import MAX_INDEX_BYTES, Card, StoredFile, parse_index
from tmcore_registry.folder import INDEX, OBJECTS

_log = logging.getLogger("tmcore")
_PATIENCE_SECONDS = 30


class Server:
    def __init__(self, address: str) -> None:
        self.location = address.removesuffix(f"/{INDEX}").rstrip("/")

    def read_cards(self) -> dict[str, Card]:
        text = io.BytesIO()
        _download(f"{self.location}/{INDEX}", text, MAX_INDEX_BYTES)
        return parse_index(text.getvalue(), self.location)

    def fetch(self, file: StoredFile, entry: str) -> Path:
        """The file in the cache, which is downloaded unless a sound copy is there."""

        def download(url: str, path: str, _: object) -> None:
            _log.info("Downloading %.2f MB of '%s'", file.bytes / 1e6, entry)
            with Path(path).open("wb") as stream:
                _download(url, stream, file.bytes)
            if Path(path).stat().st_size != file.bytes or StoredFile.of(Path(path)) != file:
                raise LibraryError(f"A file of '{entry}' from {self.location} does not match its checksum.")

        cache = Path(os.environ.get("TMCORE_CACHE") or platformdirs.user_cache_path("tmcore")).expanduser()
        pooch.get_logger().setLevel(logging.WARNING)
        url, checksum = f"{self.location}/{OBJECTS}/{file.sha256}", f"sha256:{file.sha256}"
        try:
            return Path(pooch.retrieve(url, checksum, file.sha256, cache / "library", downloader=download))
        except OSError as error:
            raise LibraryError(
                f"Cannot keep '{entry}' in {cache}: {error.strerror or error}. Set TMCORE_CACHE to another folder."
            ) from None


class _Capped:
    """Passes on what is written, up to a limit."""

    def __init__(self, stream: IO[bytes], limit: int, url: str) -> None:
        self._stream, self._limit, self._url = stream, limit, url

    def write(self, chunk: bytes) -> None:
        if self._stream.tell() + len(chunk) > self._limit:
            raise LibraryError(f"{self._url} is larger than the {self._limit:,} bytes that it may have.")
        self._stream.write(chunk)
        advance(0.0)

    def flush(self) -> None:
        self._stream.flush()


def _download(url: str, stream: IO[bytes], limit: int) -> None:
    downloader = pooch.HTTPDownloader(
        chunk_size=1 << 16,
        timeout=_PATIENCE_SECONDS,
        allow_redirects=False,
        hooks={"response": _refuse_redirect},
    )
    try:
        downloader(url, _Capped(stream, limit, url), None)
    except LibraryError:
        raise
    except (OSError, ValueError) as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"the server answered {status}" if status else ascii(str(error))[1:-1][:300]
        raise LibraryError(f"Cannot download {url}: {cause}. Check the address, or try again.") from None


def _refuse_redirect(response: Any, **_: Any) -> None:
    if response.is_redirect:
        raise LibraryError(
            f"{response.url} redirects to {response.headers['location'][:200]!r}, which was not followed. "
            "If you trust that place, give its address."
        )
