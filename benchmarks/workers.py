"""Two Celery workers against one, on a backlog, with PostgreSQL and Redis on the same machine.

Each asset has 15 simulated signals, read every ten seconds, and the default detector. The backlog is stored while the
assets are held back; the clock runs from their release until none is behind. Each worker is one process, and has
already scored a small backlog, so that imports are not timed.
"""

import argparse
import os
import tempfile
import time
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from statistics import median

import django

from monitoring.demo.compressor import compressor
from monitoring.engine.times import DAY, HOUR
from tests.services import Postgres, Redis
from tests.sites import Site, eventually

START = 20_000 * DAY


def train(fleet: int) -> None:
    from monitoring.engine.settings import Settings, TrainingSettings
    from tests import plants

    for number in range(fleet):
        readings = compressor(START - DAY, START, number)
        plants.load(f"compressor-{number}", readings, Settings(TrainingSettings(train_until=START - HOUR)))


def clear_backlog(length: int) -> float:
    """Give every asset this much more to score, and return the seconds that the workers take over it."""
    from django.utils import timezone

    from monitoring.engine.times import micros
    from monitoring.models import Asset
    from monitoring.readers import Report
    from monitoring.storage import batches
    from monitoring.work import worker

    Asset.objects.update(leased_until=timezone.now() + timedelta(days=1))
    for number, asset in enumerate(Asset.objects.order_by("pk")):
        last = micros(asset.last_reading_at)
        batches.store(asset, compressor(last, last + length, number), Report())
    time.sleep(1)
    Asset.objects.update(leased_until=None)
    began = time.perf_counter()
    eventually(lambda: not worker.behind().exists(), seconds=900)
    return time.perf_counter() - began


def measure(site: Site, workers: int, days: int) -> float:
    site.spawn("beat")
    for _ in range(workers):
        site.spawn("worker", "--concurrency", 1)
    try:
        time.sleep(5)
        clear_backlog(HOUR)
        return clear_backlog(days * DAY)
    finally:
        site.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assets", type=int, default=24)
    parser.add_argument("--days", type=int, default=30, help="of backlog for each asset")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, closing(Postgres()) as database, closing(Redis()) as broker:
        site = Site(Path(folder) / "site", DATABASE_URL=database.new_database(), REDIS_URL=broker.url)
        site.run("migrate")
        os.environ.update(site.env, DJANGO_SETTINGS_MODULE="sentinel.settings", REDIS_URL="")
        django.setup()
        train(options.assets)
        rounds = [[measure(site, workers, options.days) for workers in (1, 2)] for _ in range(options.rounds)]
    one, two = map(median, zip(*rounds, strict=True))
    print("| backlog | one worker | two workers | ratio | ratio in each round |\n|---|--:|--:|--:|--:|")
    each = ", ".join(f"{first / second:.2f}" for first, second in rounds)
    print(
        f"| {options.assets} assets, {options.days} days each | {one:.1f} s | {two:.1f} s | {one / two:.2f} | {each} |"
    )


if __name__ == "__main__":
    main()
