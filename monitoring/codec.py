"""Frames as bytes: a line of JSON that lists the columns, then each one compressed by itself.

So one column can be read without the others, and each costs a twentieth of what it would in Parquet, which counts with
hundreds of signals and few rows. It is a stored format.
"""

import json
from collections.abc import Collection
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa

from monitoring.engine.frame import Frame

Compression: TypeAlias = Literal["lz4_raw", "zstd"]
FAST: Compression = "lz4_raw"
SMALL: Compression = "zstd"  # a third smaller for readings, in three times the time
TIME = ""  # no signal can have this name


def encode(frame: Frame, compression: Compression = FAST) -> bytes:
    compress = pa.Codec(compression).compress
    steps = frame.times.copy()  # regular times differ by a constant, which takes no room
    steps[1:] -= frame.times[:-1]
    index, blocks = [], []
    for name, column in {TIME: steps, **frame.columns}.items():
        blocks.append(compress(np.ascontiguousarray(column)))
        index.append((name, column.dtype.str, column.shape, column.nbytes, len(blocks[-1])))
    return b"".join([json.dumps([compression, index], separators=(",", ":")).encode(), b"\n", *blocks])


def decode(data: bytes | memoryview, names: Collection[str] | None = None) -> Frame:
    """With `names`, only those of them that the frame has."""
    data = bytes(data)
    if data.startswith(b"PAR1"):
        return from_parquet(data, names)
    start = data.index(b"\n") + 1
    compression, index = json.loads(data[:start])
    decompress, blocks = pa.Codec(compression).decompress, memoryview(data)
    wanted, columns = None if names is None else {TIME, *names}, {}
    for name, dtype, shape, size, stored_size in index:
        if wanted is None or name in wanted:
            columns[name] = np.ndarray(shape, dtype, decompress(blocks[start : start + stored_size], size))
        start += stored_size
    return Frame(columns.pop(TIME).cumsum(), columns)


def from_parquet(data: bytes, names: Collection[str] | None) -> Frame:
    """As release 0.1.0 stored frames. Rewriting every chunk would keep a large site down for minutes."""
    from pyarrow.parquet import ParquetFile

    table = ParquetFile(pa.BufferReader(data)).read(None if names is None else [TIME, *names], use_threads=False)
    columns = {}
    for name, array in zip(table.column_names, map(pa.ChunkedArray.combine_chunks, table.columns), strict=True):
        is_matrix = pa.types.is_fixed_size_list(array.type)
        columns[name] = array.flatten().to_numpy().reshape(len(array), -1) if is_matrix else array.to_numpy()
    return Frame(columns.pop(TIME), columns)
