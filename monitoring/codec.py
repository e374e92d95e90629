"""Frames as bytes: a line of JSON that lists the columns, then each one compressed by itself.

So one column can be read without the others, and each costs a twentieth of what it would in Parquet, which counts with
hundreds of signals and few rows. It is a stored format.
"""

import json
from collections.abc import Collection, Iterable, Iterator
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitoring import decimals
from monitoring.engine.frame import Frame, merge
from monitoring.engine.sparse import SparseColumns
from monitoring.engine.times import Times

Compression: TypeAlias = Literal["lz4_raw", "zstd"]
FAST: Compression = "lz4_raw"
SMALL: Compression = "zstd"  # for readings, which are stored as `decimals` where they can be
TIME = ""  # no signal can have this name
TRANSPOSED = {"transposed": True}


class Stored(NamedTuple):
    """A column as it is compressed, and what must be known beyond its type and shape to read it."""

    array: NDArray[Any]
    notes: dict[str, Any] | None = None


def encode(frame: Frame, compression: Compression = FAST) -> bytes:
    if isinstance(own := frame.columns, SparseColumns):
        sparse_names = list(own)
        columns = {"starts": Stored(steps_of(own.starts)), "rows": Stored(steps_of(own.rows))}
        own = {"readings": own.readings}
    else:
        sparse_names, columns = None, {}
    # A matrix compresses three times as fast with each feature's values together.
    columns |= {name: Stored(each.T, TRANSPOSED) if each.ndim == 2 else Stored(each) for name, each in own.items()}
    if compression == SMALL:
        columns |= as_decimals(own)
    compress, index, blocks = pa.Codec(compression).compress, [], []
    for name, (array, notes) in {TIME: Stored(steps_of(frame.times)), **columns}.items():
        blocks.append(compress(np.ascontiguousarray(array)))
        index.append([name, array.dtype.str, array.shape, array.nbytes, len(blocks[-1]), *([notes] if notes else [])])
    head = json.dumps([compression, index, sparse_names], separators=(",", ":"))
    return b"".join([head.encode(), b"\n", *blocks])


def decode(data: bytes | memoryview, names: Collection[str] | None = None) -> Frame:
    """With `names`, only those of them that the frame has."""
    data = bytes(data)
    if data.startswith(b"PAR1"):
        return from_parquet(data, names)
    start = data.index(b"\n") + 1
    compression, index, sparse_names = json.loads(data[:start])
    wanted = None if names is None else {TIME, *names}
    if wanted and sparse_names is not None:  # sparse columns come all together or not at all
        wanted = {TIME} if wanted.isdisjoint(sparse_names) else None
    decompress, blocks, arrays = pa.Codec(compression).decompress, memoryview(data), {}
    for name, dtype, shape, size, stored_size, *notes in index:
        if wanted is None or name in wanted:
            array = np.ndarray(shape, dtype, decompress(blocks[start : start + stored_size], size))
            arrays[name] = restored(array, *notes) if notes else array
        start += stored_size
    times = summed(arrays.pop(TIME))
    if sparse_names is None or not arrays:
        return Frame(times, arrays)
    starts, rows = summed(arrays["starts"]), summed(arrays["rows"])
    frame = Frame(times, SparseColumns(len(times), sparse_names, starts, rows, arrays["readings"]))
    return frame if names is None else frame.only(names)


def decode_range(chunks: Iterable[bytes], after: int, until: int, names: Collection[str] | None = None) -> Frame:
    return merge([decode(data, names).between(after, until) for data in chunks])


def as_decimals(columns: dict[str, NDArray[Any]]) -> Iterator[tuple[str, Stored]]:
    """Those of the columns that lose nothing as counts."""
    names = [name for name, column in columns.items() if column.dtype == np.float64 and column.ndim == 1]
    for part in decimals.pack(np.array([columns[name] for name in names])) if names else ():
        if part.scales is not None:
            for row, counts, scale in zip(part.rows, part.counts, part.scales.tolist(), strict=True):
                yield names[row], Stored(counts, {"scale": scale})


def restored(array: NDArray[Any], notes: dict[str, Any]) -> NDArray[Any]:
    return array.T if notes == TRANSPOSED else decimals.unpack(array, np.array(notes["scale"]))


def steps_of(numbers: Times) -> NDArray[np.uint8]:
    """The differences, with the first bytes of all together, then the second: those of a clock are mostly the same."""
    steps = numbers.astype("<i8")
    steps[1:] -= numbers[:-1]
    return steps.view(np.uint8).reshape(-1, 8).T


def summed(steps: NDArray[np.uint8]) -> Times:
    return np.ascontiguousarray(steps.T).view("<i8").ravel().cumsum()


def from_parquet(data: bytes, names: Collection[str] | None) -> Frame:
    """As release 0.1.0 stored frames. Rewriting every chunk would keep a large site down for minutes."""
    from pyarrow.parquet import ParquetFile

    table = ParquetFile(pa.BufferReader(data)).read(None if names is None else [TIME, *names], use_threads=False)
    columns = {}
    for name, array in zip(table.column_names, map(pa.ChunkedArray.combine_chunks, table.columns), strict=True):
        is_matrix = pa.types.is_fixed_size_list(array.type)
        columns[name] = array.flatten().to_numpy().reshape(len(array), -1) if is_matrix else array.to_numpy()
    return Frame(columns.pop(TIME), columns)
