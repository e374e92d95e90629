"""The threshold studio on six months of a simulated compressor with a leak a week, each of them a known event."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator

import django

from monitoring.engine.times import DAY, HOUR, MINUTE, format_duration, moment
from monitoring.simulator import Fault, compressor

START, TRAINING, SCORED = 18_262 * DAY, 30 * DAY, 183 * DAY
REPEATS = 5


def seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(REPEATS))


def measure(window: int) -> Iterator[tuple[str, float]]:
    from django.test import Client

    from monitoring import assets, imports, worker
    from monitoring.engine.settings import Settings, Training
    from monitoring.models import Import
    from monitoring.models.base import to_json
    from monitoring.readers import Report
    from review import labels
    from sentinel.models import User
    from workbench.tuning import charts
    from workbench.tuning.trial import Facts, Trial

    end = START + TRAINING + SCORED
    leaks = [Fault("air leak", at, at + 6 * HOUR) for at in range(START + TRAINING + DAY, end, 7 * DAY)]
    settings = Settings(Training("iforest", window, train_until=START + TRAINING))
    asset, _ = assets.get_or_create(format_duration(window), first_settings=to_json(settings))
    with imports.Staging(asset) as staging:
        days = (compressor(day, day + DAY, 0, leaks) for day in range(START, end, DAY))
        staging.add(Import(asset=asset, name="simulated"), days, Report())
    worker.finish(asset)
    admin, _ = User.objects.get_or_create(username="admin", role="admin")
    for leak in leaks:
        asset.events.create(start=moment(leak.start), end=moment(leak.end))
    labels.record([labels.Seen.of(episode) for episode in asset.episodes.all()[:200]], admin, "confirmed")
    client = Client(headers={"host": "localhost"})
    client.force_login(admin)
    url = f"/manage/assets/{asset.slug}/"
    swept = client.get(f"{url}threshold/").text.split('name="swept" value="')[1].split('"')[0].replace("&#x27;", "'")

    def sweep() -> None:
        trial = Trial.of(asset.monitor, Facts.of(asset))
        assert len(charts.sweep(trial, trial)["x"]) == 50

    def page(path: str, **query: object) -> Callable[[], None]:
        def get() -> None:
            assert client.get(url + path, query, headers={"HX-Request": "true"} if query else {}).status_code == 200

        return get

    yield "a 50-point sweep, from the database", seconds(sweep)
    yield "the studio's page, with that sweep", seconds(page("threshold/"))
    yield "one step of a drag", seconds(page("threshold/", threshold=1.7, swept=swept))
    yield "a capacity typed", seconds(page("threshold/", capacity="1 a month", swept=swept))
    yield "the evaluation page", seconds(page("evaluation/"))
    yield "the models page, with its drift check", seconds(page("models/"))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"SENTINEL_DATA_DIR": folder, "DJANGO_SETTINGS_MODULE": "sentinel.settings"}
        for name in ("DATABASE_URL", "REDIS_URL"):
            os.environ.pop(name, None)
        django.setup()
        from django.core.management import call_command

        call_command("migrate", verbosity=0)
        columns = [dict(measure(window)) for window in (5 * MINUTE, MINUTE)]
    print("| six months, median seconds | 5-minute windows | 1-minute windows |\n|---|---|---|")
    for what in columns[0]:
        print(f"| {what} | {columns[0][what]:.3f} | {columns[1][what]:.3f} |")


if __name__ == "__main__":
    main()
