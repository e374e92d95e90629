"""An asset's readings and scores over any range, as tables that are produced a batch at a time."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from monitoring import tenures
from monitoring.engine.times import Span
from monitoring.models import Asset
from monitoring.storage import holdings
from review.export.tables import REAL, STATES, TEXT, TIME, WHOLE, ExportTable, intensity_at

SCORES = pa.schema(
    {
        "window_end": TIME,
        "window_start": TIME,
        "state": TEXT,
        "score": REAL,
        "intensity": REAL,
        "monitor_version": WHOLE,
    }
)


def readings(asset: Asset, span: Span) -> ExportTable:
    """As they were stored, and those of formulas. One that is absent or could not be read is empty."""
    names = list(asset.signals.values_list("name", flat=True))
    time = "timestamp"
    while time in names:
        time += "_"
    schema = pa.schema({time: TIME} | dict.fromkeys(names, REAL))

    def batches() -> Iterator[pa.RecordBatch]:
        for stride in holdings.history(asset, *span).frames(*span):
            for frame in stride.tables():
                blank = np.full(len(frame), np.nan)
                columns = (frame.columns.get(name, blank) for name in names)
                yield pa.record_batch([frame.times, *(pa.array(c, mask=~np.isfinite(c)) for c in columns)], schema)

    return ExportTable(schema, batches())


def scores(asset: Asset, span: Span) -> ExportTable:
    """Each window once, from the model that speaks for its time."""

    def batches() -> Iterator[pa.RecordBatch]:
        for monitor, held in tenures.of(asset.monitor, span.start) if asset.monitor else []:
            model, part = monitor.model, Span(max(span.start, held.start), min(span.end, held.end))
            for frame in model.score_chunks.history(*part, columns=["state", "score"]).frames(*part):
                numbers = (
                    pa.array(each, from_pandas=True) for each in (frame["score"], intensity_at(monitor, frame.times))
                )
                columns = [frame.times, frame.times - model.layout.width, STATES.take(frame["state"]), *numbers]
                yield pa.record_batch([*columns, np.full(len(frame), monitor.number)], SCORES)

    return ExportTable(SCORES, batches())
