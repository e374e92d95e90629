"""A table as a stream of bytes."""

import io
import json
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from monitoring.engine.threads import map_ahead
from monitoring.engine.times import SECOND
from monitoring.spreadsheets import as_text, csv_header, iso_times
from review.export.tables import JSON_COLUMNS, TEXT, TIME, ExportTable

JSON_CELLS = 100_000  # held as Python objects at once
ROW_GROUP_BYTES = 32 * 2**20  # the writer keeps a description of every row group until the end


def with_iso_times(batch: pa.RecordBatch) -> pa.RecordBatch:
    def iso(column: pa.Array) -> pa.Array:
        fractions = (column.cast(pa.int64()).fill_null(0).to_numpy() % SECOND).any()
        return iso_times(column, "us" if fractions else "s")

    return pa.record_batch([iso(each) if each.type == TIME else each for each in batch.columns], batch.schema.names)


def escape_formulas(column: pa.Array) -> pa.Array:
    distinct = pc.dictionary_encode(column)
    return pa.array(map(as_text, distinct.dictionary.to_pylist()), TEXT).take(distinct.indices)


def write_csv(table: ExportTable) -> Iterator[bytes]:
    def lines(batch: pa.RecordBatch) -> bytes:
        columns = [escape_formulas(column) if column.type == TEXT else column for column in batch.columns]
        rows = with_iso_times(pa.record_batch(columns, table.schema.names))
        pyarrow.csv.write_csv(rows, sink := io.BytesIO(), pyarrow.csv.WriteOptions(include_header=False))
        return sink.getvalue()

    yield csv_header(table.schema.names)
    yield from map_ahead(lines, table.batches, threads=2)


def write_jsonl(table: ExportTable) -> Iterator[bytes]:
    nested, step = [name for name in JSON_COLUMNS if name in table.schema.names], JSON_CELLS // len(table.schema) + 1
    for batch in map(with_iso_times, table.batches):
        for first in range(0, len(batch), step):
            rows = batch.slice(first, step).to_pylist()
            lines = (json.dumps(row | {name: json.loads(row[name]) for name in nested}) for row in rows)
            yield "".join(f"{line}\n" for line in lines).encode()


def row_groups(table: ExportTable) -> Iterator[pa.Table]:
    waiting, size = [], 0
    for batch in table.batches:
        waiting.append(batch)
        if (size := size + batch.nbytes) >= ROW_GROUP_BYTES:
            yield pa.Table.from_batches(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.Table.from_batches(waiting)


def write_parquet(table: ExportTable) -> Iterator[bytes]:
    sink, texts = io.BytesIO(), [field.name for field in table.schema if field.type == TEXT]
    with pyarrow.parquet.ParquetWriter(sink, table.schema, compression="zstd", use_dictionary=texts) as writer:
        for group in row_groups(table):
            writer.write_table(group)
            yield sink.getvalue()
            sink.truncate(sink.seek(0))  # the writer counts its own position
    yield sink.getvalue()


WRITERS = {"csv": write_csv, "jsonl": write_jsonl, "parquet": write_parquet}
