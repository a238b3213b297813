"""Seeded damage to bytes, zip files and trees of values."""

import copy
import io
import random
import zipfile
from contextlib import contextmanager

import pytest

from tmcore import TmcoreError

ODD_VALUES = [
    *(None, True, 0, -1, 1, 2, 7, 2**31, -(2**63), 10**30, 0.5, 1e308, float("inf"), float("nan")),
    *(
        "",
        " ",
        "*",
        "..",
        "../x",
        "a" * 5000,
        "\0",
        "~\0",
        "\ud800",
        "é😀",
        "library:",
        "library:a/*",
        "chain",
    ),
    *([], [[]], [None], [1, 2], ["hog", "flatten"], {}, {"type": None}, {"type": []}, {"type": "chain"}),
    {"low": 1, "high": 9},
]
_SNIPPETS = [
    *(
        b"\0",
        b"\xff\xff\xff\xff",
        b"\xff\xff\xff\x7f",
        b"\0\0\0\0",
        b"9" * 25,
        b"-1",
        b"1e999",
        b"\r",
        b"\n\n",
    ),
    *(
        b"&a ",
        b"*a",
        b"<<: ",
        b"!!python/name:os.system ",
        b"? ",
        b'"\\UFFFFFFFF"',
        b"\xef\xbb\xbf",
        "²٣".encode(),
    ),
    *(bytes([mark]) for mark in b"\"',;:\t[]{}()<>\\#%"),
]


def rounds(quick, long):
    """A slice for the ordinary suite, and other seeds for ``pytest -m long``."""
    many = pytest.param(range(quick, quick + long), marks=pytest.mark.long, id="long")
    return pytest.mark.parametrize("seeds", [pytest.param(range(quick), id="quick"), many])


class Trials:
    """Counts how each seed ends, and keeps any error that is not a ``TmcoreError``."""

    def __init__(self):
        self.accepted, self.refused, self.faults = 0, 0, {}

    @contextmanager
    def of(self, seed):
        try:
            yield random.Random(seed)
            self.accepted += 1
        except TmcoreError:
            self.refused += 1
        except Exception as error:
            self.faults.setdefault(ascii(error)[:80], (seed, error))

    def check(self):
        if self.faults:
            seeds = {text: seed for text, (seed, _) in self.faults.items()}
            raise AssertionError(f"Faults, with their seeds: {seeds}") from next(iter(self.faults.values()))[
                1
            ]
        assert self.refused, "no damage was noticed"


def damaged_bytes(data, rng, within=None):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at, length = rng.randrange(min(within or len(data), len(data)) or 1), rng.randint(1, 12)
        snippet = rng.choice(_SNIPPETS)
        match rng.randrange(10):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + length]
            case 2:
                data[at:at] = data[at : at + length]
            case 3 | 4:
                data[at:at] = snippet
            case 5 | 6:
                data[at : at + len(snippet)] = snippet
            case _:
                data[at : at + 1] = bytes(byte ^ 1 << rng.randrange(8) for byte in data[at : at + 1])
    return bytes(data)


def zipped(entries, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", method) as archive:
        for name, content in entries.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return stream.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def damaged_entry(data, rng):
    """A sound zip, with right checksums, of which one entry is damaged, lost or moved."""
    entries = unzipped(data)
    content = entries.pop(name := rng.choice(list(entries)))
    if rng.random() < 0.9:
        entries[name] = damaged_bytes(content, rng, 128 if name.endswith(".npy") else None)
    elif rng.random() < 0.5:
        entries[f"../{name}"] = content
    return zipped(entries)


def _places(tree):
    for key in list(tree) if isinstance(tree, dict) else range(min(len(tree), 4)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from _places(tree[key])


def damaged_tree(tree, rng, values=ODD_VALUES):
    """A copy with one value removed, or replaced by an odd one or by another of its own."""
    places = list(_places(tree := copy.deepcopy(tree)))
    (parent, key), (other, other_key) = rng.choice(places), rng.choice(places)
    if (chance := rng.random()) < 0.1:
        del parent[key]
    else:
        parent[key] = copy.deepcopy(other[other_key] if chance < 0.25 else rng.choice(values))
    return tree
