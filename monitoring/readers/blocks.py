"""Rows on their way from any format to a frame, as Arrow columns.

Arrow's own conversions import pandas, which takes longer than reading most files, so these go through the buffers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitoring.engine.times import Mask, Times


@dataclass
class Block:
    lines: Times
    columns: list[pa.Array]
    misfits: list[tuple[int, list[str]]] = field(default_factory=list)  # lines with too many or too few cells
    done: float = 1.0  # the share of the source that has been read

    def cell(self, column: int, row: int | np.integer) -> str:
        return (self.columns[column].slice(int(row), 1).cast(pa.string())[0].as_py() or "").strip()[:80]


def strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(texts), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def arrow(values: NDArray[Any], valid: Mask | None = None) -> pa.Array:
    bits = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [bits, pa.py_buffer(values)])


def filled(array: pa.Array, dtype: type, blank: float) -> NDArray[Any]:
    """A fixed-width array's values, with `blank` for each null."""
    if not len(array):
        return np.empty(0, dtype)
    values: NDArray[Any] = np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]
    return np.where(flags(array.is_valid()), values, blank) if array.null_count else values


def flags(array: pa.Array) -> Mask:
    return filled(array.cast(pa.uint8()), np.uint8, 0).view(bool)


def distinct(column: pa.Array) -> tuple[pa.Array, NDArray[np.int32]]:
    """The different texts of a column in order of appearance, and which of them each row holds."""
    coded = column.cast(pa.string()).dictionary_encode(null_encoding="encode")
    return coded.dictionary, filled(coded.indices, np.int32, 0)


def texts(array: pa.Array) -> list[str]:
    return [(text or "").strip() for text in array.to_pylist()]
