"""Input past a limit is refused by a process that has little memory and little time."""

import gzip
import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from monitoring.readers import limits
from tests.readers.test_formats import CSV, zipped

CAPPED = """
import resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
from monitoring.engine.errors import Refusal
from monitoring.readers import ReadOptions, Report, read_file, read_payload
try:
    if sys.argv[2] == "request":
        read_payload(Path(sys.argv[1]).read_bytes(), "application/json", ReadOptions(), Report())
    else:
        list(read_file(sys.argv[1], ReadOptions(), Report()))
except Refusal as refusal:
    print(ascii(str(refusal)))
"""


def zip_bomb():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive, archive.open("a", "w") as file:
        for _ in range(120):
            file.write(bytes(limits.MB))
    return buffer.getvalue()


def far_corners():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def parquet_bomb():
    table = pa.table({"time": np.full(10**6, 1714633200), **{f"s{i}": pa.nulls(10**6, pa.int8()) for i in range(200)}})
    pq.write_table(table, buffer := io.BytesIO(), compression="zstd", max_rows_per_page=10**6)
    return buffer.getvalue()


def long(rows, tags):
    return ("time,tag,value\n" + "".join(f"{1714633200 + i},t{i % tags},1\n" for i in range(rows))).encode()


def wide(signals):
    return ("time," + ",".join(f"s{i}" for i in range(signals)) + "\n1714633200" + ",1" * signals).encode()


FILES = {
    "gzip bomb": (lambda: gzip.compress(bytes(10 * limits.MB)) * 2000, "unpacked size"),
    "zip bomb": (zip_bomb, "unpacked size"),
    "nested archives": (lambda: gzip.compress(gzip.compress(gzip.compress(CSV))), "nesting"),
    "many members": (lambda: zipped(dict.fromkeys(map(str, range(limits.ARCHIVE_MEMBERS + 1)), "")), "number of files"),
    "far corners of a sheet": (far_corners, "limit on memory"),
    "parquet bomb": (parquet_bomb, "number of cells"),
    "a tag for each row": (lambda: long(100_000, 100_000), "number of tags"),
    "too many signals": (lambda: wide(limits.SIGNALS + 1), "number of signals"),
    "too many columns": (lambda: wide(100_000), "number of columns"),
    "long name": (lambda: CSV.replace(b"bar", b"x" * 500), "length of the name"),
    "endless line": (lambda: CSV + b"1" * 30 * limits.MB, "length of a line"),
    "endless junk": (lambda: CSV + b"junk,1\n" * 3_000_000, "Most rows cannot be read"),
}
REQUESTS = {
    "large body": (lambda: b" " * (limits.BODY_BYTES + 1), "size of the request"),
    "deep JSON": (lambda: b"[" * 100_000 + b"]" * 100_000, "depth"),
    "fairly deep JSON": (lambda: b'{"a":' * 17 + b"1" + b"}" * 17, "depth"),
    "many objects": (lambda: b"[" + b"{}," * 5_000_000 + b"{}]", "number of JSON objects"),
    "sparse JSON": (lambda: json.dumps([{"t": i, f"s{i % 2000}": 1} for i in range(100_000)]).encode(), "smaller"),
}


@pytest.mark.parametrize("name", [*FILES, *REQUESTS])
def test_input_past_a_limit_is_refused_quickly(tmp_path, name):
    pytest.importorskip("resource")
    make, cause = (FILES | REQUESTS)[name]
    (path := tmp_path / "input").write_bytes(make())
    command = [sys.executable, "-c", CAPPED, path, "request" if name in REQUESTS else "file"]
    assert cause in subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True, timeout=120)
