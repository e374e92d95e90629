"""Withdrawing and shifting readings from the Data tab."""

import numpy as np
import pytest
from django.db import connection
from django.utils import timezone

from monitoring import assets, turns
from monitoring.engine.frame import Frame
from monitoring.engine.times import BEGINNING, END, HOUR, micros, moment
from monitoring.health import problems
from monitoring.models import AuditEntry, Import, ReadingChunk
from monitoring.readers import Report
from monitoring.storage import batches, holdings, retention, withdrawals
from monitoring.work import jobs, worker
from tests import plants
from tests.desk import hours, ranked, send

DATA = "/manage/assets/compressor/data/"
READINGS = plants.readings()


def at(hour):
    return moment(plants.START + int(hour * HOUR))


def held(asset):
    return holdings.history(asset).between(BEGINNING, END).to_pandas()


@pytest.fixture
def post(client, admin):
    client.force_login(admin)
    return lambda url=DATA, **fields: client.post(url, fields)


@pytest.fixture
def fed(db):
    """A file of 55 hours, and then enough batches to have been merged."""
    asset = plants.load(frame=hours(READINGS, 0, 55))
    for after in range(55, 96, 2):
        send(asset, hours(READINGS, after, after + 2))
    return asset


def test_a_stretch_of_a_feed_is_withdrawn_with_its_episode_and_can_be_sent_again(fed, post):
    assert post(form="withdraw", start=at(73.01), end=at(79)).status_code == 302
    worker.finish(fed)
    assert held(fed).equals(READINGS.to_pandas().drop(hours(READINGS, 73, 79).to_pandas().index))
    assert (fed.readings, len(ranked(fed))) == (90 * 60, 2)
    assert AuditEntry.objects.first().action == "withdrew readings"
    for after in (73, 75, 77):
        send(fed, hours(READINGS, after, after + 2))
    assert held(fed).equals(READINGS.to_pandas()) and len(ranked(fed)) == 3


def test_a_correction_of_the_feed_leaves_files_alone(fed, post):
    post(form="withdraw", start=at(-1))
    worker.finish(fed)
    assert held(fed).equals(hours(READINGS, 0, 55).to_pandas()) and fed.last_reading_at == at(55)


def test_an_invented_signal_goes_with_its_readings(fed, post):
    send(fed, Frame(READINGS.times[-5:], {"tmp_8f3a": np.ones(5), "pressure": READINGS["pressure"][-5:]}))
    post(form="withdraw", signals=["tmp_8f3a"])
    worker.finish(fed)
    assert held(fed).equals(READINGS.to_pandas()) and fed.signals.count() == 4


def test_a_feed_that_is_ahead_is_reported_until_it_is_shifted_back(db, post):
    start = micros(timezone.now()) - 87 * HOUR
    asset, _ = assets.get_or_create("compressor")
    send(asset, frame := plants.readings(start=start).take(slice(-600, None)))
    assert [problem.kind for problem in problems.of([asset])] == ["ahead"]
    for _ in range(2):  # a double click
        post(form="shift", amount="9h", direction="earlier")
    worker.finish(asset)
    assert micros(asset.last_reading_at) == frame.times[-1] - 9 * HOUR
    assert (problems.of([asset]), asset.readings) == ([], 600)


def test_a_shifted_file_is_still_the_file_and_can_be_shifted_back(asset, post, client):
    before = [episode.span for episode in ranked(asset)]
    for direction in ("later", "earlier"):
        source = asset.imports.get(withdrawn_at=None)
        post(f"{DATA}{source.pk}/", form="shift", amount="90min", direction=direction)
        worker.finish(asset)
        assert ("Shifted<" in client.get(DATA).text) == (direction == "later")
    assert held(asset).equals(READINGS.to_pandas()) and [episode.span for episode in ranked(asset)] == before
    assert ReadingChunk.objects.count() == 1


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"form": "withdraw"}, "Give a time or pick signals"),
        ({"form": "withdraw", "start": at(200)}, "No fed readings"),
        ({"form": "shift"}, "how far"),
        ({"form": "shift", "amount": "30000d", "direction": "later"}, "in the future"),
        ({"form": "shift", "amount": "50000d"}, "hundred years"),
    ],
)
def test_a_correction_that_cannot_be_meant_is_refused_at_once(asset, post, fields, words):
    send(asset, plants.readings(hours=1, start=plants.START + 96 * HOUR))
    answer = post(**fields)
    assert (answer.status_code, words in answer.text, asset.jobs.pending().count()) == (422, True, 0)


def test_readings_past_retention_are_not_corrected(fed, post):
    retention.prune(fed, at(90), lambda asset: [])
    assert "retention" in post(form="shift", amount="90h", direction="earlier", start=at(95)).text


def test_batches_that_arrive_during_a_correction_are_kept(fed, post):
    post(form="withdraw", signals=["valve"], end=at(96))
    later, arrivals = plants.readings(hours=120), iter(range(96, 120))

    def feed_meanwhile(execute, sql, *details):
        if "monitoring_job" in sql and not connection.savepoint_ids and (after := next(arrivals, None)):
            batches.store(fed, hours(later, after, after + 1), Report())
            worker.catch_up(fed.pk)
        return execute(sql, *details)

    with connection.execute_wrapper(feed_meanwhile):
        jobs.run_next(fed.pk)
    worker.finish(fed)
    table = held(fed)
    assert table.valve[at(55.01) : at(96)].isna().all() and table.valve[at(96.01) :].notna().all()
    assert table.pressure.notna().sum() == fed.readings == 60 * (next(arrivals, 120)) > 60 * 97
    assert not Import.objects.filter(sequence=None).exists()


def test_a_withdrawal_deletes_a_few_chunks_at_a_time_after_it_counts(db, monkeypatch):
    monkeypatch.setattr("monitoring.engine.frame.PART_ROWS", 100)
    asset, deletions = plants.load(), []

    def watch(execute, sql, params, many, context):
        result = execute(sql, params, many, context)
        if sql.startswith('DELETE FROM "monitoring_readingchunk"'):
            deleted = context["cursor"].rowcount
            deletions.append((deleted, len(connection.savepoint_ids), len(holdings.history(asset).pieces)))
        return result

    with connection.execute_wrapper(watch):
        withdrawals.withdraw(asset.imports.get(), None)
    assert max(deletions) == (turns.CHUNKS, 2, 0) and not ReadingChunk.objects.exists()
