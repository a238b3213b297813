"""Inputs past each limit. As a script, it tries the named ones under a cap on memory and on CPU time."""

import gzip
import io
import json
import resource
import signal
import struct
import sys
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import tmcore
from tests.fuzz.mutations import unzipped, zipped
from tmcore.spec.overrides import parse_assignment
from tmcore_data.layouts import read_cifar, read_idx_pair

SPARE_BYTES, CPU_SECONDS = 1_500_000_000, 20
HUGE = 4_000_000_000


def saved(name, content):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def sparse(name, size=HUGE):
    with saved(name, "").open("wb") as file:
        file.truncate(size)
    return Path(name)


def stating(entries, name, size=HUGE):
    """A zip whose directory gives one entry this size, as that of a real bomb would."""
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for each, content in entries.items():
            archive.writestr(each, content)
        archive.getinfo(name).file_size = size
    return stream.getvalue()


def header(shape, dtype="<f8"):
    np.lib.format.write_array_header_1_0(
        stream := io.BytesIO(), {"descr": dtype, "fortran_order": False, "shape": shape}
    )
    return stream.getvalue()


def spec(text):
    tmcore.Team.from_spec(saved("team.yaml", text))


def model(content):
    tmcore.load(saved("model.tmc", content))


def with_array(array):
    return {"model.json": '{"format": 1, "a": {"$array": "a.npy"}}', "a.npy": array}


def data(name, content, target=None):
    tmcore.load_data(saved(name, content), target)


def workbook(rows=""):
    pd.DataFrame({"a": ["x"], "b": ["y"]}).to_excel(stream := io.BytesIO(), index=False)
    parts = unzipped(stream.getvalue())
    parts[SHEET] = parts[SHEET].replace(b"</sheetData>", f"{rows}</sheetData>".encode())
    return parts


def repeated_text():
    parts = workbook(("<row>" + '<c t="s"><v>0</v></c>' * 2 + "</row>") * 1000)
    space = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    listed = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></Types>'
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace(b"</Types>", listed.encode())
    parts["xl/sharedStrings.xml"] = f'<sst xmlns="{space}"><si><t>{"t" * 2_000_000}</t></si></sst>'
    data("a.xlsx", zipped(parts), "a")


def entities():
    parts = workbook('<row><c t="inlineStr"><is><t>&e9;</t></is></c></row>')
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    parts[SHEET] = f'<!DOCTYPE w [<!ENTITY e0 "laugh">{levels}]>'.encode() + parts[SHEET]
    data("a.xlsx", zipped(parts), "a")


def many_parquet_rows():
    import pyarrow as pa
    import pyarrow.parquet as pq

    group = pa.table({"a": pa.nulls(10_000_000)})
    with pq.ParquetWriter("a.parquet", group.schema) as writer:
        for _ in range(50):
            writer.write_table(group)
    tmcore.load_data("a.parquet", "a")


def picture():
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    size = struct.pack(">IIBBBBB", 100_000, 100_000, 8, 2, 0, 0, 0)
    saved("pictures/a/1.png", b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", size) + chunk(b"IDAT", b""))
    tmcore.load_data("pictures")


def long_clip():
    import soundfile

    soundfile.write(saved("clips/a/1.flac", ""), np.zeros(3_601_000, np.int16), 1000)
    tmcore.load_data("clips")


def deep_folder(suffix):
    saved(f"deep{suffix}/" + "a/" * 40 + f"1.{suffix}", "")
    tmcore.load_data(f"deep{suffix}")


def idx():
    saved("a-images-idx3-ubyte.gz", gzip.compress(struct.pack(">4I", 0x803, 10**7, 28, 28)))
    read_idx_pair(Path(), "a", 10)


def idx_with_a_tail():
    start = gzip.compress(struct.pack(">4I", 0x803, 1, 28, 28))
    saved("a-images-idx3-ubyte.gz", start + gzip.compress(bytes(10_000_000)) * 400)
    read_idx_pair(Path(), "a", 10)


def index(content):
    tmcore.open_library(saved("zoo/index.json", content).parent).cards()


def train(learner):
    team = tmcore.Team.from_spec({"members": [{"encoder": "flatten", "learner": learner}]})
    team.fit(np.eye(8, dtype=bool), np.arange(8) % 2)


SHEET = "xl/worksheets/sheet1.xml"
ALIASES = "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(12))
UNKNOWN = "members: [&m {" + "".join(f"k{n}: 1, " for n in range(40)) + "}" + ", *m" * 999 + "]"
CASES = {
    "spec size": (lambda: tmcore.Team.from_spec(sparse("team.yaml")), "larger than 1,000,000 bytes"),
    "spec aliases": (lambda: spec(ALIASES), "more than 100,000 values"),
    "spec values": (lambda: spec("[" + "1," * 400_000 + "]"), "more than 100,000 values"),
    "spec texts": (
        lambda: spec(f"members: [[&a {'x' * 200_000}{', *a' * 20_000}]]"),
        "10,000,000 characters",
    ),
    "spec depth": (lambda: spec("[" * 100_000), "more than 32 levels"),
    "spec cycle": (lambda: spec("members: &a [*a]"), "more than 32 levels"),
    "spec members": (lambda: spec("members: [" + "a, " * 1001 + "]"), "at most 1000 items"),
    "spec faults": (lambda: spec(UNKNOWN), "more than 100 problems"),
    "override depth": (lambda: parse_assignment("a=" + "{a: " * 1000), "more than 32 levels"),
    "clauses": (lambda: train({"type": "tsetlin", "clauses": 2_000_000_000}), "GB of memory|clauses: got"),
    "model size": (lambda: model(stating(with_array(""), "a.npy")), "Unpacking model.tmc needs about 4.0 GB"),
    "model method": (lambda: model(zipped(with_array(""), zipfile.ZIP_BZIP2)), "another method"),
    "model shape": (lambda: model(zipped(with_array(header((10**12,))))), "does not fit in memory"),
    "model empty rows": (lambda: model(zipped(with_array(header((10**12, 0))))), "but no values"),
    "manifest size": (lambda: model(stating(with_array(""), "model.json")), "larger than 100,000,000 bytes"),
    "manifest values": (lambda: model(zipped({"model.json": "[" + "[]," * 33_000_000})), "GB of memory"),
    "manifest depth": (lambda: model(zipped({"model.json": "[" * 100_000})), "more than 100 levels"),
    "npz size": (lambda: data("a.npz", stating({"x.npy": "", "y.npy": ""}, "x.npy")), "4.0 GB of memory"),
    "npz method": (lambda: data("a.npz", zipped({"x": "", "y": ""}, zipfile.ZIP_LZMA)), "another method"),
    "npz shape": (lambda: data("a.npz", zipped(dict.fromkeys("xy", header((10**12,))))), "not fit in memory"),
    "csv size": (lambda: tmcore.load_data(sparse("a.csv"), "a"), "GB of memory"),
    "csv line": (lambda: tmcore.load_data(sparse("a.csv", 500_000_000), "a"), "10,000,000 characters"),
    "csv columns": (lambda: data("a.csv", "a," * 100_000 + "a", "a"), "limit is 100,000"),
    "csv label": (lambda: data("a.csv", f"a,b\nx,1\n{'y' * 1001},2", "a"), "more than 1,000 characters"),
    "xlsx size": (lambda: data("a.xlsx", stating(workbook(), SHEET), "a"), "GB of memory"),
    "xlsx rows": (lambda: data("a.xlsx", zipped(workbook('<row r="2000000000"/>')), "a"), "1,048,576 rows"),
    "xlsx texts": (repeated_text, "GB of memory"),
    "xlsx entities": (entities, "amplification"),
    "parquet rows": (many_parquet_rows, "GB of memory"),
    "text size": (lambda: tmcore.load_data(sparse("a.txt")), "GB of memory"),
    "text label": (
        lambda: data("b.txt", "a\tb c d e\n" * 9 + "y" * 1001 + "\tb"),
        "more than 1,000 characters",
    ),
    "picture": (picture, "more than 80,000,000 pixels"),
    "clip": (long_clip, "over an hour"),
    "folder depth": (lambda: deep_folder("png"), "more than 32 levels"),
    "cifar size": (lambda: read_cifar([sparse("a.bin", 3073 * 10**7)], 1, 10), "GB of memory"),
    "idx size": (idx, "GB of memory"),
    "idx tail": (idx_with_a_tail, "does not hold the 784 values"),
    "index size": (lambda: index(" " * 32_000_001), "limit of 32,000,000 bytes"),
    "index depth": (lambda: index("[" * 100_000), "recursion limit"),
    "index values": (lambda: index("[" + "{}," * 10_000_000 + "{}]"), "limit of 1,000,000 values"),
    "index faults": (lambda: index('{"format": 1, "entries": [' + "{}," * 499_000 + "{}]}"), "is damaged"),
}

if __name__ == "__main__":
    tmcore.Team.from_spec("table")  # so that the cap is on top of the libraries
    cap = psutil.Process().memory_info().vms + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    for case in sys.argv[1:]:
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)  # whose signal ends the process
        try:
            CASES[case][0]()
        except tmcore.TmcoreError as error:
            print(json.dumps([case, str(error)]), flush=True)
