"""A live fleet against a real `sentinel serve`: how long from a complete window to a visible episode?

Each asset has 15 simulated signals, read every ten seconds and sent once a minute, with the sends spread evenly over
the minute. Windows last one minute, so every batch completes one.
One asset is trained with the default detector, and the others are copies of its rows. A tenth of them get a fault.
The clock runs from when the batch that raises an episode is due to be sent until the API lists that episode.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, product
from pathlib import Path

import django
import numpy as np

from monitoring.demo.compressor import SimulatedFault, compressor
from monitoring.engine.times import DAY, HOUR, MINUTE
from tests.sites import Api, Site, children

DRAIN = 30  # seconds to wait for episodes after the last batch
KEY_STEP = 1000


def prepare(count: int, until: int) -> list[str]:
    """Make the assets, scored up to `until`. Returns a feed's token and a viewer's."""
    from django.db import transaction

    from monitoring import assets, models
    from monitoring.engine.settings import Settings, TrainingSettings
    from monitoring.models.base import to_json
    from monitoring.models.monitors import Weights
    from monitoring.readers import Report
    from monitoring.storage import batches
    from monitoring.work import worker
    from sentinel.models import Token, User

    trained = until - HOUR
    settings = Settings(TrainingSettings(window=MINUTE, train_until=trained))
    first, _ = assets.get_or_create("compressor-0", simulated=True, first_settings=to_json(settings))
    edges = [trained - 7 * DAY, *range(trained, until + 1, MINUTE)]  # the last hour as a feed would leave it
    for start, end in pairwise(edges):
        batches.store(first, compressor(start, end, 0), Report())
        worker.finish(first)
    assert not first.episodes.exists()

    model, chunks = first.monitor.model, models.ReadingChunk.objects.filter(last__gt=trained)
    rows = [
        *(first, model, first.monitor, Weights.objects.get(), models.SignalCheck.objects.get(), *first.signals.all()),
        *(*first.imports.filter(chunks__in=chunks), *chunks),
        *(*model.score_chunks.all(), *model.window_chunks.filter(last__gt=trained)),
    ]
    with transaction.atomic():  # foreign keys are checked at its end
        for kind in dict.fromkeys(map(type, rows)):
            kind.objects.bulk_create(copy(row, n) for n in range(1, count) for row in rows if type(row) is kind)
    stagger()
    return [Token.issue(User.objects.create(username=role, role=role)) for role in ("feed", "viewer")]


def stagger() -> None:
    """Chunks are merged and signals checked every few batches, and in a real fleet not on all assets at once."""
    from django.db.models import F

    from monitoring import models
    from monitoring.health.signal_checks import EVERY
    from monitoring.storage.compaction import FAN_IN

    ahead = F("sequence") + F("pk") / KEY_STEP % FAN_IN
    models.Asset.objects.update(sequence=ahead, watermark=ahead)
    models.TrainedModel.objects.update(watermark=F("watermark") + F("pk") / KEY_STEP % FAN_IN)
    models.SignalCheck.objects.update(checked_until=F("checked_until") - F("model") / KEY_STEP % EVERY * MINUTE)


def copy(row, number: int):
    """The row for another asset, with all its keys moved by the same step."""
    values = {field.attname: getattr(row, field.attname) for field in row._meta.concrete_fields}
    for field in row._meta.concrete_fields:
        if (field.primary_key or field.is_relation) and values[field.attname]:
            values[field.attname] += KEY_STEP * number
    names = dict.fromkeys(("slug", "name", "feed_name"), f"compressor-{number}") if "slug" in values else {}
    return type(row)(**values | names)


def warm_up(feed: Api, viewer: Api, start: int) -> None:
    """Until the worker has started and has loaded the detector, as on a site that has been running."""
    feed.feed("compressor-1", compressor(start, start + MINUTE, 0).to_pandas()).raise_for_status()
    viewer.caught_up("compressor-1")


def run(site: Site, feed: Api, viewer: Api, count: int, minutes: int, start: int) -> dict[str, list[float]]:
    """Seconds for each request and for each episode. An episode that never shows counts as infinite."""
    # Two windows open an episode, so one that is to be raised in a minute begins in the minute before.
    raised_in = {number: 1 + number // 10 % (minutes - 1) for number in range(0, count, 10)}
    bodies = {}
    for minute in range(minutes):
        for raised in (None, *range(1, minutes)):
            faults = [SimulatedFault("air leak", start + (raised - 1) * MINUTE, start + HOUR)] if raised else []
            frame = compressor(start + minute * MINUTE, start + (minute + 1) * MINUTE, 0, faults)
            bodies[minute, raised] = frame.to_pandas().to_csv()
    began = time.perf_counter()
    deadline = began + 60 * minutes + DRAIN

    def due(number: int, minute: int) -> float:
        return began + 60 * (minute + number / count)

    def send(number: int, minute: int) -> float:
        if time.perf_counter() > deadline:
            return np.inf
        body, headers = bodies[minute, raised_in.get(number)], {"Content-Type": "text/csv"}
        feed.post(f"assets/compressor-{number}/readings", data=body, headers=headers).raise_for_status()
        return time.perf_counter() - due(number, minute)

    def watch() -> dict[int, float]:
        """Asking the API about each asset twenty times a second would itself be much of the load."""
        waits = {}
        while len(waits) < len(raised_in) and time.perf_counter() < deadline:
            stored = {key // KEY_STEP for [key] in site.query("SELECT asset_id FROM monitoring_episode")}
            for number in stored - waits.keys():
                if viewer.get(f"episodes?asset=compressor-{number}").json()["items"]:
                    waits[number] = time.perf_counter() - due(number, raised_in[number])
            time.sleep(0.05)
        return waits

    requests = []
    with ThreadPoolExecutor(8) as senders, ThreadPoolExecutor(1) as watcher:
        episodes = watcher.submit(watch)
        for minute, number in product(range(minutes), range(count)):
            time.sleep(max(0, due(number, minute) - time.perf_counter()))
            requests.append(senders.submit(send, number, minute))
    return {
        "batch stored": [each.result() for each in requests],
        "window complete to episode visible": [episodes.result().get(number, np.inf) for number in raised_in],
    }


def cpu_seconds(site: Site) -> np.ndarray:
    """Of the web server and of the scoring worker, so far."""
    [scorer] = children(site.server, "scoring")
    spent = (
        subprocess.check_output(["ps", "-o", "time=", "-p", str(pid)], text=True) for pid in (site.server.pid, scorer)
    )
    return np.array([np.polyval([float(part) for part in text.split(":")], 60) for text in spent])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assets", type=int, default=5000)
    parser.add_argument("--minutes", type=int, default=3, choices=range(2, 31), metavar="2..30")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder) / "site")
        os.environ.clear()
        os.environ.update(site.env, DJANGO_SETTINGS_MODULE="sentinel.settings")
        site.run("migrate")
        django.setup()
        start = time.time_ns() // 1000 // MINUTE * MINUTE - MINUTE
        tokens = prepare(options.assets, start)
        try:
            site.start()
            feed, viewer = (Api(site.url, token) for token in tokens)
            warm_up(feed, viewer, start)
            before = cpu_seconds(site)
            times = run(site, feed, viewer, options.assets, options.minutes, start)
            web, scoring = 1000 * (cpu_seconds(site) - before) / len(times["batch stored"])
        finally:
            site.stop()
            print(*re.findall(r".*(?:WARNING|ERROR).*", site.log.read_text())[:20], sep="\n", file=sys.stderr)
    print(f"| {options.assets:,} live assets | count | median | 95% | longest |\n|---|--:|--:|--:|--:|")
    for name, seconds in times.items():
        figures = " | ".join(f"{value:.2f} s" for value in np.quantile(seconds, [0.5, 0.95, 1], method="higher"))
        print(f"| {name} | {len(seconds):,} | {figures} |")
    print(f"\nCPU time for a batch: {web:.0f} ms in the web server and {scoring:.0f} ms in the scoring worker.")


if __name__ == "__main__":
    main()
