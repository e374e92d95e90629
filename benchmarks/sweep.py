"""The threshold studio on six months of a simulated compressor with a known leak a week, and on a group of 1,000."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any

import django

from monitoring.demo.compressor import SimulatedFault, compressor
from monitoring.engine.times import DAY, HOUR, MINUTE, format_duration, moment

START, TRAINING, SCORED = 18_262 * DAY, 30 * DAY, 183 * DAY


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    def once() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(repeats))


def page(client: Any, url: str, **query: object) -> Callable[[], None]:
    def get() -> None:
        assert client.get(url, query, headers={"HX-Request": "true"} if query else {}).status_code == 200

    return get


def measure(window: int) -> Iterator[tuple[str, float]]:
    from django.test import Client

    from monitoring import assets
    from monitoring.engine.settings import Settings, TrainingSettings
    from monitoring.models import Import
    from monitoring.models.base import to_json
    from monitoring.readers import Report
    from monitoring.storage import imports
    from monitoring.work import worker
    from review import labels
    from review.evaluation.preview import Facts, Preview
    from review.shown import ShownEpisode
    from sentinel.models import User
    from sentinel.pages.charts import threshold as charts

    end = START + TRAINING + SCORED
    leaks = [SimulatedFault("air leak", at, at + 6 * HOUR) for at in range(START + TRAINING + DAY, end, 7 * DAY)]
    settings = Settings(TrainingSettings("iforest", window, train_until=START + TRAINING))
    asset, _ = assets.get_or_create(format_duration(window), first_settings=to_json(settings))
    with imports.Staging(asset) as staging:
        days = (compressor(day, day + DAY, 0, leaks) for day in range(START, end, DAY))
        staging.add(Import(asset=asset, name="simulated"), days, Report())
    worker.finish(asset)
    admin, _ = User.objects.get_or_create(username="admin", role="admin")
    for leak in leaks:
        asset.events.create(start=moment(leak.start), end=moment(leak.end))
    labels.record([ShownEpisode.of(episode) for episode in asset.episodes.all()[:200]], admin, "confirmed")
    client = Client(headers={"host": "localhost"})
    client.force_login(admin)
    url = f"/manage/assets/{asset.slug}/"
    swept = client.get(f"{url}threshold/").text.split('name="swept" value="')[1].split('"')[0].replace("&#x27;", "'")

    def sweep() -> None:
        preview = Preview.of(asset.monitors.get(), Facts.of(asset))
        assert len(charts.sweep(preview, preview)["x"]) == 50

    yield "a 50-point sweep, from the database", seconds(sweep)
    yield "the studio's page, with that sweep", seconds(page(client, f"{url}threshold/"))
    yield "one step of a drag", seconds(page(client, f"{url}threshold/", threshold=1.7, swept=swept))
    yield "a capacity typed", seconds(page(client, f"{url}threshold/", capacity="1 a month", swept=swept))
    yield "the evaluation page", seconds(page(client, f"{url}evaluation/"))
    yield "the models page, with its drift check", seconds(page(client, f"{url}models/"))


def measure_fleet(size: int, episodes: int) -> Iterator[tuple[str, float]]:
    """Copies of the first asset's model, each with its last month of scores, and random episodes."""
    from django.test import Client

    from monitoring.models import Asset, Episode, Group, Monitor, ScoreChunk, TrainedModel
    from review.models import Case, Triage
    from sentinel.models import User

    def copy(row: Any, **changes: Any) -> Any:
        fields = {field.attname: getattr(row, field.attname) for field in row._meta.fields}
        return type(row)(**fields | {"id": None} | changes)

    live, group = Monitor.objects.earliest("pk"), Group.objects.create(name=f"{episodes}")
    month = ScoreChunk.of(live.model.scores(START + SCORED), state=b"")
    random, at = Random(0), moment(START + TRAINING + DAY)
    for number in range(size):
        asset = Asset.objects.create(slug=f"{group}-{number}", name=f"{number}", group=group)
        [model] = TrainedModel.objects.bulk_create([copy(live.model, asset_id=asset.pk)])
        copy(month, model_id=model.pk).save()
        [asset.monitor] = Monitor.objects.bulk_create([copy(live, asset_id=asset.pk, model_id=model.pk)])
        asset.save(update_fields=["monitor"])
        fields = {"monitor": asset.monitor, "start": at, "raised_at": at, "end": at, "peak_intensity": 3}
        found = (Episode(asset=asset, severity=random.uniform(10, 70), **fields) for _ in range(episodes // size))
        reviewed = {"state": "reviewed", "verdict": "confirmed", "first_reviewed_at": datetime.now(UTC) + timedelta(1)}
        unreviewed = {"state": "open", "leads": True}
        stored = Episode.objects.bulk_create(found)
        cases = Case.objects.bulk_create(Case() for _ in stored)
        Triage.objects.bulk_create(
            Triage(
                episode=episode,
                case=case,
                asset=asset,
                start=at,
                severity=episode.severity,
                rank=episode.severity,
                **reviewed if episode.pk % 10 else unreviewed,
            )
            for episode, case in zip(stored, cases, strict=True)
        )
    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.get(username="admin"))
    url = f"/manage/groups/{group.pk}/capacity/"
    yield "the group's capacity page, the first time", seconds(page(client, url), repeats=1)
    yield "the same again", seconds(page(client, url))
    yield "a capacity typed", seconds(page(client, url, capacity="20 a day"))
    yield "the reviews page", seconds(page(client, "/manage/reviews/"))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"SENTINEL_DATA_DIR": folder, "DJANGO_SETTINGS_MODULE": "sentinel.settings"}
        for name in ("DATABASE_URL", "REDIS_URL"):
            os.environ.pop(name, None)
        django.setup()
        from django.core.management import call_command

        call_command("migrate", verbosity=0)
        call_command("collectstatic", interactive=False, verbosity=0)
        columns = [dict(measure(window)) for window in (5 * MINUTE, MINUTE)]
        fleet = dict(measure_fleet(1000, 100_000))
    print("| six months, median seconds | 5-minute windows | 1-minute windows |\n|---|---|---|")
    for what in columns[0]:
        print(f"| {what} | {columns[0][what]:.3f} | {columns[1][what]:.3f} |")
    print("\n| 1,000 assets in one group, 100,000 episodes | seconds |\n|---|---|")
    for what, taken in fleet.items():
        print(f"| {what} | {taken:.3f} |")


if __name__ == "__main__":
    main()
