"""Frames as Parquet bytes. Arrays cross by buffer, since pyarrow's own converters import pandas."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from monitoring.engine.frame import Frame

TIME = ""  # no signal can have this name


def to_arrow(column: NDArray) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(column))
    flat = pa.Array.from_buffers(pa.from_numpy_dtype(column.dtype), column.size, [None, buffer])
    return flat if column.ndim == 1 else pa.FixedSizeListArray.from_arrays(flat, column.shape[1])


def to_numpy(column: pa.ChunkedArray) -> NDArray:
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if pa.types.is_fixed_size_list(array.type):
        return np.from_dlpack(array.flatten()).reshape(len(array), -1)
    return np.from_dlpack(array)


def encode(frame: Frame) -> bytes:
    table = pa.Table.from_arrays(list(map(to_arrow, [frame.times, *frame.columns.values()])), [TIME, *frame.columns])
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", use_dictionary=False, write_statistics=False)
    return sink.getvalue().to_pybytes()


def decode(data: bytes | memoryview, names: list[str] | None = None) -> Frame:
    file = pq.ParquetFile(pa.BufferReader(data))
    table = file.read(None if names is None else [TIME, *names], use_threads=False)
    columns = dict(zip(table.column_names, map(to_numpy, table.columns), strict=True))
    return Frame(columns.pop(TIME), columns)


def nullable(column: NDArray) -> pa.Array:
    """NaN becomes null, which Arrow writes to CSV as an empty cell."""
    valid = pa.py_buffer(np.packbits(~np.isnan(column), bitorder="little"))
    return pa.Array.from_buffers(pa.float64(), len(column), [valid, pa.py_buffer(np.ascontiguousarray(column))])


def strings(texts: Sequence[str] | NDArray) -> pa.Array:
    """ASCII only."""
    padded = np.asarray(texts, dtype="S")
    filled = padded.view(np.uint8).reshape(len(padded), -1) != 0
    offsets = np.append(0, np.cumsum(filled.sum(axis=1))).astype(np.int32)
    data = padded.view(np.uint8)[filled.ravel()]
    return pa.Array.from_buffers(pa.string(), len(padded), [None, pa.py_buffer(offsets), pa.py_buffer(data)])
