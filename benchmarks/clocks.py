"""500 simulated tags on their own clocks against the same on one clock, in a file and in a feed.

Every tag is read every ten seconds. On its own clock it has a phase of its own, and each reading is up to 50 ms late.
The feed follows the file for an hour, with a batch every ten seconds. It is read, stored and scored in one process.
"""

import argparse
import io
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import IO

import django
import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.size import CADENCE, SENTINEL, START, add_options, run, side_by_side, write_once
from monitoring.demo.compressor import compressor
from monitoring.engine.frame import Frame
from monitoring.engine.times import DAY, HOUR

TAGS, MILLISECOND, JITTER = 500, 1000, 50


def tags_between(start: int, end: int) -> Frame:
    frames = [compressor(start, end, seed) for seed in range(-(-TAGS // 15))]
    columns = [(f"{name}_{n}", values) for n, frame in enumerate(frames) for name, values in frame.columns.items()]
    return Frame(frames[0].times, {name: np.resize(values, len(frames[0])) for name, values in columns[:TAGS]})


def write_rows(file: IO[bytes], frame: Frame, own_clocks: bool) -> None:
    """One row a reading, in order of time."""
    times = np.repeat(frame.times // MILLISECOND, TAGS).reshape(-1, TAGS)
    if own_clocks:
        times -= np.random.default_rng(0).integers(JITTER, CADENCE // MILLISECOND, TAGS)
        times += np.random.default_rng(frame.times[0]).integers(0, JITTER, times.shape)
    columns = {
        "timestamp": times.ravel().astype("datetime64[ms]"),
        "tag": list(frame.columns) * len(frame),
        "value": np.column_stack(list(frame.columns.values())).ravel(),
    }
    options = csv.WriteOptions(include_header=not file.tell(), quoting_style="none")
    csv.write_csv(pa.table(columns).sort_by("timestamp"), file, options)


def write_file(path: Path, days: int, own_clocks: bool) -> None:
    with path.open("wb") as file:
        for start in range(START, START + days * DAY, DAY):
            write_rows(file, tags_between(start, start + DAY), own_clocks)


def feed(site: Path, start: int, own_clocks: bool) -> tuple[float, float]:
    """CPU seconds, and the megabytes of readings and windows that it leaves. Checkpoints come and go."""
    os.environ.update(SENTINEL_DATA_DIR=str(site), DJANGO_SETTINGS_MODULE="sentinel.settings")
    django.setup()
    from django.db.models import Sum
    from django.db.models.functions import Length

    from monitoring.models import Asset, ReadingChunk, WindowChunk
    from monitoring.readers import Report, read_payload
    from monitoring.storage import feeds
    from monitoring.work import worker

    def megabytes() -> float:
        kinds = ReadingChunk, WindowChunk
        return sum(kind.objects.aggregate(size=Sum(Length("data")))["size"] for kind in kinds) / 2**20

    readings, asset, before, seconds = tags_between(start, start + HOUR), Asset.objects.get(), megabytes(), []
    for batch in readings.in_parts(len(readings)):
        write_rows(body := io.BytesIO(), batch, own_clocks)
        began, intake, report = time.process_time(), feeds.Intake(None), Report()
        memory = intake.memory_of(asset.slug)
        frame = read_payload(body.getvalue(), "text/csv", memory.options, report, memory.signals)
        intake.receive(asset.slug, frame, report)
        worker.catch_up(asset.pk)
        seconds.append(time.process_time() - began)
    assert Asset.objects.get().monitor.model.scored_until > start + HOUR // 2
    return sum(seconds), megabytes() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=1)
    add_options(parser)
    options = parser.parse_args()
    print("| 500 tags | one clock | their own clocks | ratio |\n|---|--:|--:|--:|")

    def show(what: str, one: float, own: float) -> None:
        print(f"| {what} | {one:.2f} | {own:.2f} | {own / one:.2f} |", flush=True)

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        files = [(options.inputs or scratch) / f"{name}-{options.days}d.csv" for name in ("one-clock", "own-clocks")]
        for own_clocks, path in enumerate(files):
            write_once(path, write_file, options.days, own_clocks)
        scans = [[*SENTINEL, "scan", path, "--out", scratch] for path in files]
        loads = [[*SENTINEL, "load", "asset", path] for path in files]
        for name, commands in ("`scan`", scans), ("`load`", loads):
            one, own = side_by_side(commands, scratch, options.repeats)
            show(f"{name}, seconds", one.seconds, own.seconds)
            show(f"{name}, CPU seconds", one.cpu_seconds, own.cpu_seconds)
        show("`load`, MB on disk", one.site_megabytes, own.site_megabytes)
        fed = []
        for own_clocks, load in enumerate(loads):
            run(load, site := scratch / f"fed-{own_clocks}")
            with ProcessPoolExecutor(1) as apart:
                fed.append(apart.submit(feed, site, START + options.days * DAY, own_clocks).result())
        for name, *figures in zip(("CPU seconds", "MB stored"), *fed, strict=True):
            show(f"a feed's hour, {name}", *figures)


if __name__ == "__main__":
    main()
