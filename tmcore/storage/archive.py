"""A tree of plain values and arrays, as a zip of one JSON file and ``.npy`` files. Never pickle."""

import json
import lzma
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from tmcore.arrays import Array, State
from tmcore.errors import ModelFileError, PluginError
from tmcore.memory import require_memory
from tmcore.storage.atomic import replacing

FORMAT = 2
MANIFEST = "model.json"
MAX_MANIFEST_BYTES = 100_000_000

DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    RuntimeError,
    TypeError,
    ValueError,
)
"""What reading a damaged file, or building from its values, can raise."""


def write_archive(path: Path, contents: State, compress: bool = True) -> None:
    arrays: dict[str, Array] = {}
    manifest = {"format": FORMAT, "tmcore": metadata.version("tmcore"), **_flatten(contents, arrays)}
    text = json.dumps(manifest, allow_nan=False).encode()
    if len(text) > MAX_MANIFEST_BYTES:
        raise ModelFileError(f"Cannot write {path}: a component keeps too much state outside arrays.")
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with replacing(path) as stream, zipfile.ZipFile(stream, "w", method, compresslevel=1) as archive:
        with archive.open(MANIFEST, "w") as entry:
            entry.write(text)
        for name, array in arrays.items():
            with archive.open(name, "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)


def read_archive(path: Path) -> State:
    with reading(path), zipfile.ZipFile(path) as archive:
        unread = {entry.filename: entry for entry in archive.infolist()}
        manifest = _read_manifest(archive, unread[MANIFEST], path)
        size = sum(entry.file_size for entry in unread.values())
        require_memory(size, "Unpacking it", "Open it on a larger machine.")
        contents: State = _restore(manifest, archive, unread)
        return contents


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blame the file for whatever goes wrong while its contents are read or built."""
    try:
        yield
    except (ModelFileError, PluginError):
        raise
    except OSError as error:
        raise ModelFileError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, *DAMAGE) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ModelFileError(f"{path} is not a tmcore model, or it is damaged: {cause}.") from None


def _read_manifest(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, path: Path) -> Any:
    if entry.file_size > MAX_MANIFEST_BYTES:
        raise ValueError(f"{MANIFEST} is larger than {MAX_MANIFEST_BYTES:,} bytes")
    with archive.open(entry) as stream:
        manifest = json.loads(stream.read(entry.file_size))
    if manifest["format"] > FORMAT:
        raise ModelFileError(
            f"{path} has format {manifest['format']}, from tmcore {manifest.get('tmcore')}. "
            f"This version reads formats up to {FORMAT}: upgrade tmcore."
        )
    if manifest["format"] not in range(1, FORMAT + 1):
        raise ValueError(f"there is no format {manifest['format']}")
    return manifest


def _flatten(value: Any, arrays: dict[str, Array]) -> Any:
    """JSON for ``value``. What JSON cannot hold becomes an object with one key that starts with ``$``."""
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            raise TypeError("an array of Python objects cannot be saved")
        name = f"arrays/{len(arrays)}.npy"
        arrays[name] = value
        return {"$array": name}
    if isinstance(value, np.generic):
        return _flatten(value.item(), arrays)
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _flatten(item, arrays) for key, item in value.items()}
        return {"$pairs": _flatten(list(value.items()), arrays)}
    if isinstance(value, list | tuple):
        return [_flatten(item, arrays) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    return str(value) if isinstance(value, Path) else value


def _restore(value: Any, archive: zipfile.ZipFile, unread: dict[str, zipfile.ZipInfo]) -> Any:
    if isinstance(value, list):
        return [_restore(item, archive, unread) for item in value]
    if not isinstance(value, dict):
        return value
    if "$array" in value:
        with archive.open(unread.pop(value["$array"])) as stream:
            array = np.lib.format.read_array(stream, allow_pickle=False)
            if stream.read(1):  # reaching the end also checks the checksum
                raise ValueError(f"{value['$array']} is longer than its shape")
            return array
    if "$pairs" in value:
        return dict(_restore(value["$pairs"], archive, unread))
    if "$float" in value:
        return float(value["$float"])
    return {key: _restore(item, archive, unread) for key, item in value.items()}
