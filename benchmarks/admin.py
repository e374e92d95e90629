"""How long an admin's heavy actions hold up another asset's feed and verdicts, on a real `sentinel serve`.

While each action and all the work that follows from it runs, a batch, a verdict and its undo are sent, with a
pause of a tenth of a second. The large asset is simulated: noise in 15 signals, read every second.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from itertools import count
from multiprocessing import get_context
from pathlib import Path

import django
import numpy as np

from monitoring.engine.frame import Frame
from monitoring.engine.times import DAY, HOUR, MINUTE, SECOND, iso, moment
from tests.sites import Api, Site

START = 19_000 * DAY
GROUP_SIZE, LABELS, LABELS_AT_ONCE = 2000, 2400, 300


def store_noise(name: str, days: int, **fields: object) -> None:
    from monitoring import assets
    from monitoring.models import Import
    from monitoring.readers import Report
    from monitoring.storage import imports

    random, (asset, _) = np.random.default_rng(0), assets.get_or_create(name, **fields)
    seconds = np.arange(1, DAY // SECOND + 1) * SECOND
    frames = (
        Frame(START + day * DAY + seconds, {f"signal {n}": random.normal(size=len(seconds)) for n in range(15)})
        for day in range(days)
    )
    with imports.Staging(asset) as staging:
        staging.add(Import(asset=asset, name="noise.csv"), frames, Report())


def prepare(days: int) -> None:
    from monitoring.models import Asset, Group
    from monitoring.models.base import to_json
    from monitoring.work import worker
    from tests import plants

    plants.load("bystander")
    store_noise("false start", days, awaits_person=True)
    group, settings = Group.objects.create(name="All"), plants.settings(window=10 * SECOND, train_until=START + DAY)
    store_noise("large", days, group=group, first_settings=to_json(settings))
    worker.finish(Asset.objects.get(slug="large"))
    Asset.objects.bulk_create(Asset(slug=f"idle-{n}", name=f"idle {n}", group=group) for n in range(GROUP_SIZE))


def actions() -> dict[str, Callable[[], object]]:
    from django.utils import timezone

    from monitoring import assets, configuration, groups, maintenance, turns
    from monitoring.changes import Change
    from monitoring.engine.settings import Target
    from monitoring.storage import withdrawals
    from monitoring.storage.corrections import Correction
    from monitoring.work import jobs
    from review import labels, shelves, triage
    from review.shown import ShownEpisode
    from sentinel.models import User

    large, admin = assets.get("large"), User.objects.get()
    file = large.imports.filter(withdrawn_at=None).first()
    jumpy = Change(rules={"span": 0, "persistence": 1, "cooldown": 0, "closing": 1}, target=Target("percentile", 90))

    def label() -> None:
        for step in turns.of(list(large.episodes.order_by("start")[:LABELS]), LABELS_AT_ONCE):
            labels.record([ShownEpisode.of(each) for each in step], admin, "benign")

    return {
        "Save a very low threshold": lambda: configuration.apply(large, jumpy, admin, "Timing"),
        f"Give {LABELS:,} verdicts, {LABELS_AT_ONCE} at once": label,
        "Stop holding back repeats": lambda: triage.set_holding_back(False, admin),
        "Shelve the asset": lambda: shelves.shelve(large, admin, "Timing", timezone.now() + timedelta(days=1)),
        "Lift the shelf": lambda: shelves.lift(large.shelves.get(), admin),
        "Change its criticality": lambda: assets.set_criticality(large, "high", admin),
        f"Set the cut of {GROUP_SIZE:,} assets": lambda: groups.set_cut(large.group, 50, admin, "Timing"),
        "Add maintenance": lambda: maintenance.add(large, admin, moment(START), timezone.now(), "Timing"),
        "Find a threshold for a capacity": lambda: configuration.apply(
            large, Change(target=Target("capacity", 2)), admin, "Timing"
        ),
        "Shift the file": lambda: jobs.order_correction(large, Correction(file=file.pk, shift=HOUR), admin),
        "Withdraw the file": lambda: withdrawals.withdraw(file, admin),
        "Delete an asset as large": lambda: assets.delete(assets.get("false start"), admin),
    }


def names() -> list[str]:
    return list(actions())


def perform(name: str) -> int:
    """Returns how many episodes the large asset then has."""
    from monitoring import assets
    from monitoring.work import worker

    actions()[name]()
    large = assets.get("large")
    while not large.caught_up or worker.behind().exclude(slug="bystander").exists():
        time.sleep(0.2)
        large.refresh_from_db()
    return large.episodes.filter(withdrawn=False).count()


def post(api: Api, path: str, body: dict) -> tuple[float, dict]:
    """The seconds that it took, and the answer."""
    began = time.perf_counter()
    (response := api.post(path, json=body)).raise_for_status()
    return time.perf_counter() - began, response.json()


def measure(api: Api, admin: ProcessPoolExecutor) -> None:
    from tests.plants import START

    episode, minutes = api.get("episodes?asset=bystander").json()["items"][0]["id"], count(96 * 60 + 1)
    print("| action | episodes after it | takes | slowest batch | slowest verdict |\n|---|--:|--:|--:|--:|")
    for name in admin.submit(names).result():
        began, running, waits = time.perf_counter(), admin.submit(perform, name), []
        while not (waits and running.done()):
            row = {"time": iso(START + next(minutes) * MINUTE), "pressure": 8, "temperature": 65, "current": 5}
            batch, _ = post(api, "assets/bystander/readings", row)
            verdict, label = post(api, f"episodes/{episode}/labels", {"label": "unclear"})
            undo, _ = post(api, f"labels/{label['id']}/undo", {})  # or each verdict would replace thousands
            waits.append((batch, max(verdict, undo)))
            time.sleep(0.1)
        slowest = " | ".join(f"{wait:.2f} s" for wait in np.max(waits, axis=0))
        print(f"| {name} | {running.result():,} | {time.perf_counter() - began:.1f} s | {slowest} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--days", type=int, default=15, help="of readings; each is 10 MB and gives about 800 episodes (15)"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder) / "site")
        api = site.add_user("admin", "admin")
        os.environ.clear()
        os.environ.update(site.env, DJANGO_SETTINGS_MODULE="sentinel.settings")
        django.setup()
        prepare(options.days)
        try:
            site.start()
            with ProcessPoolExecutor(1, get_context("spawn"), initializer=django.setup) as admin:
                measure(api, admin)
        finally:
            site.stop()


if __name__ == "__main__":
    main()
