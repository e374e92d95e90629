"""Reviewed labels as tables, a label or a window to a row, produced a batch at a time."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from django.db.models import Exists, OuterRef, QuerySet, Sum

from monitoring import tenures
from monitoring.engine.episodes import EpisodeKind
from monitoring.engine.features import Feature
from monitoring.engine.frame import Frame
from monitoring.engine.times import BEGINNING, SECOND, Floats, Span, Times, micros
from monitoring.engine.windows import WindowState
from monitoring.models import Asset, Monitor, WindowChunk
from monitoring.tenures import Tenure
from review import coverage
from review.models import Label, Verdict

TEXT, TIME, REAL, WHOLE, FLAG = pa.string(), pa.timestamp("us", "UTC"), pa.float64(), pa.int64(), pa.bool_()
VERDICT = {"label": TEXT, "reason": TEXT, "note": TEXT, "reviewer": TEXT, "labelled_at": TIME}
REVIEW = {"seconds_spent": REAL, "bulk": FLAG, "disputed": FLAG}
EVIDENCE = {"monitor_version": WHOLE, "threshold": REAL, "peak_intensity": REAL, "severity": REAL}
PER_LABEL = {"asset": TEXT, "start": TIME, "end": TIME, **VERDICT, "work_order": TEXT, **REVIEW, "episode": WHOLE}
PER_LABEL |= {**EVIDENCE, "top_signals": TEXT, "deviations": TEXT, "kind": TEXT}
PER_WINDOW = {"asset": TEXT, "window_start": TIME, "window_end": TIME, "state": TEXT, "score": REAL, "intensity": REAL}
PER_WINDOW |= {"label": TEXT, "reviewer": TEXT, "labelled_at": TIME, **REVIEW, "monitor_version": WHOLE}
LAST = {"kind": TEXT}  # of the labelled episode. In the table of windows it follows the features
PACKED = {"features": TEXT}  # a JSON object, in place of a column for each
SPARSEST = 10  # cells for each that holds a feature of its row's asset; a sparser table is packed
JSON_COLUMNS = ("deviations", *PACKED)
STATES = pa.array([state.name.lower() for state in WindowState])


class ExportTable(NamedTuple):
    schema: pa.Schema
    batches: Iterator[pa.RecordBatch]


def labels_of(asset: Asset) -> QuerySet[Label]:
    return Label.objects.current().filter(asset=asset).prefetch_related("reviewer")


def describe(labels: list[Label]) -> dict[str, Any]:
    """The columns on who gave these labels, and how."""
    seconds = [label.seconds_spent for label in labels if label.seconds_spent is not None]
    return {
        "reviewer": "|".join(label.reviewer.username for label in labels),
        "labelled_at": micros(labels[-1].created_at) // SECOND * SECOND,
        "seconds_spent": sum(seconds) if seconds else None,
        "bulk": all(label.bulk for label in labels),
    }


def label_rows(asset: Asset) -> Iterator[dict[str, Any]]:
    labels = list(labels_of(asset))
    tracks = coverage.by_track(labels)
    opinions = (each for track in tracks for each in coverage.opinions(one for one in labels if one.track == track))
    for start, end, label in sorted(opinions, key=lambda opinion: (opinion.start, opinion.label.pk)):
        deviations = label.evidence.get("deviations", [])
        yield {
            **label.evidence,
            **describe([label]),
            **{name: getattr(label, name) or None for name in ("reason", "note", "work_order")},
            "asset": asset.slug,
            "start": start,
            "end": end,
            "label": label.verdict,
            "disputed": any(part.disputed for part in coverage.within(tracks[label.track], Span(start, end))),
            "kind": label.kind,
            "episode": label.episode_id,
            "top_signals": "|".join(deviation["signal"] for deviation in deviations) or None,
            "deviations": json.dumps(deviations, ensure_ascii=False),
        }


def per_label(assets: QuerySet[Asset]) -> ExportTable:
    schema = pa.schema(PER_LABEL)
    labelled = assets.filter(Exists(Label.objects.filter(asset=OuterRef("pk"))))
    return ExportTable(schema, (pa.RecordBatch.from_pylist(list(label_rows(asset)), schema) for asset in labelled))


def periods_of(asset: Asset) -> list[Tenure]:
    """The tenures, the first of them with its training range."""
    if not asset.monitor:
        return []
    (first, span), *later = tenures.of(asset.monitor)
    return [Tenure(first, Span(BEGINNING, span.end)), *later]


def column_name(feature: Feature) -> str:
    return f"{feature.signal}__{feature.statistic}"


def window_verdicts(labels: Iterable[Label]) -> list[list[coverage.Stretch]]:
    """Later tracks overrule earlier ones. A benign trend may hold a spike, so of other kinds only faults count."""
    tracks = coverage.by_track(labels)
    anomalies = tracks.pop(coverage.ANOMALIES, [])
    return [*([each for each in track if each.verdict == Verdict.CONFIRMED] for track in tracks.values()), anomalies]


def verdict_columns(tracks: list[list[coverage.Stretch]], windows: Frame, width: int) -> dict[str, pa.Array]:
    span = Span(int(windows.times[0]) - width, int(windows.times[-1]))
    labelled = [stretch for track in tracks for stretch in coverage.within(track, span)]
    which = np.full(len(windows), -1)
    for number, stretch in enumerate(labelled):
        # A limit may be passed by a single reading, which then marks the window that holds it.
        end = stretch.end + (width - 1 if stretch.labels[0].kind == EpisodeKind.LIMIT else 0)
        which[slice(*np.searchsorted(windows.times, [stretch.start, end], side="right"))] = number
    rows = [
        {"label": each.verdict, "disputed": each.disputed, "kind": each.labels[0].kind, **describe(each.labels)}
        for each in labelled
    ]
    schema = pa.schema({name: PER_WINDOW[name] for name in ("label", "reviewer", "labelled_at", *REVIEW)} | LAST)
    verdicts = pa.RecordBatch.from_pylist(rows, schema).take(pa.array(which, mask=which < 0))
    return dict(zip(schema.names, verdicts.columns, strict=True))


def intensity_at(monitor: Monitor, ends: Times) -> Floats:
    """NaN for a window without a score."""
    curve = monitor.model.curve(monitor.rules, int(ends[0]) - 1, int(ends[-1]))
    intensity = np.full(len(ends), np.nan)
    _, rows, points = np.intersect1d(ends, curve.ends, assume_unique=True, return_indices=True)
    intensity[rows] = curve.intensity[points]
    return intensity


def window_columns(monitor: Monitor, windows: Frame) -> dict[str, Any]:
    ends = windows.times
    return {
        "window_start": ends - monitor.model.layout.width,
        "window_end": ends,
        "state": STATES.take(windows["state"]),
        "monitor_version": np.full(len(ends), monitor.number),
        "score": pa.array(windows["score"], from_pandas=True),  # NaN becomes null
        "intensity": pa.array(intensity_at(monitor, ends), from_pandas=True),
    }


def feature_columns(monitor: Monitor, windows: Frame) -> dict[str, pa.Array]:
    columns = zip(monitor.model.layout.features, windows["values"].T, strict=True)
    return {column_name(feature): pa.array(values, mask=~np.isfinite(values)) for feature, values in columns}


def as_json_objects(columns: dict[str, pa.Array]) -> pa.Array:
    """One for each row, without the missing values."""
    join = pc.binary_join_element_wise
    members = (
        join(f",{json.dumps(name, ensure_ascii=False)}", values.cast(TEXT), ":").fill_null("")
        for name, values in columns.items()
    )
    return join("{", pc.utf8_ltrim(join(*members, ""), ","), "}", "")


def strides_of(tenure: Tenure) -> Iterator[Span]:
    """Ranges rather than chunks, because the worker may merge those meanwhile. None straddles the end of training."""
    model, (start, end) = tenure.monitor.model, tenure.span
    trained = min(max(model.layout.train_until, start), end)
    for part in (start, trained), (trained, end):
        yield from model.window_chunks.history(*part).strides(*part)


def window_batches(asset: Asset, periods: list[Tenure], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    labels = list(labels_of(asset).defer("evidence"))
    labelled, unmoved = window_verdicts(labels), window_verdicts(label for label in labels if not label.moved_at)
    for period in periods:
        monitor, model = period.monitor, period.monitor.model
        for span in strides_of(period):
            if size := len(windows := model.windows(*span, ["state", "score", "values"])):
                features = feature_columns(monitor, windows)
                columns = {"features": as_json_objects(features)} if "features" in schema.names else features
                # A training range's windows still show the readings as they were before any correction.
                stale = model.outdated and span.end <= model.layout.train_until
                columns |= window_columns(monitor, windows) | verdict_columns(
                    unmoved if stale else labelled, windows, model.layout.width
                )
                columns["asset"], absent = pa.repeat(asset.slug, size), pa.nulls(size, REAL)
                yield pa.RecordBatch.from_arrays([columns.get(name, absent) for name in schema.names], schema=schema)


def feature_fields(periods: dict[Asset, list[Tenure]]) -> dict[str, pa.DataType]:
    """With a column for every feature, a table of unlike assets would grow with the square of their number."""
    models = {monitor.model_id: monitor.model for each in periods.values() for monitor, _ in each}
    fields = {column_name(feature): REAL for model in models.values() for feature in model.layout.features}
    if len(periods) <= 1:
        return fields
    sizes = WindowChunk.objects.values_list("model").annotate(Sum("rows")).order_by()
    rows = {model: count for model, count in sizes if model in models}
    filled = sum(count * len(models[model].layout.features) for model, count in rows.items())
    return PACKED if sum(rows.values()) * len(fields) > SPARSEST * filled else fields


def per_window(assets: QuerySet[Asset]) -> ExportTable:
    periods = {asset: periods_of(asset) for asset in assets.select_related("monitor__model")}
    schema = pa.schema(PER_WINDOW | feature_fields(periods) | LAST)
    return ExportTable(
        schema, (batch for asset, own in periods.items() for batch in window_batches(asset, own, schema))
    )


def table(per: str, asset: Asset | None = None) -> ExportTable:
    assets = Asset.objects.filter(pk=asset.pk) if asset else Asset.objects.order_by("slug")
    return {"label": per_label, "window": per_window}[per](assets)
