import os
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from monitoring import monitors
from monitoring.engine.errors import Refusal
from monitoring.engine.history import History
from monitoring.engine.pipeline import backtest
from monitoring.engine.times import END, HOUR, micros, moment
from monitoring.models import Import, ReadingChunk, TrainedModel
from monitoring.readers import Report
from monitoring.storage import batches, holdings, retention, withdrawals
from monitoring.work import worker
from review import labels
from review.shown import ShownEpisode
from sentinel import housekeeping
from tests import plants
from tests.desk import configure

READINGS = plants.readings(hours=200, faults=[("pressure", 60, 63, 3.0), ("current", 190, 191, 2.0)])


def hours(after, until):
    return READINGS.between(plants.START + after * HOUR, plants.START + until * HOUR)


def send(asset, frame):
    batches.store(asset, frame, report := Report(rows=len(frame), stored=len(frame)))
    worker.finish(asset)
    return report


@pytest.fixture
def pruned(db, analyst, settings):
    """A file and a feed with a gap, a labelled episode and a missed event, pruned to about its first 100 hours."""
    asset = plants.load(frame=hours(0, 70))
    for after in range(70, 110, 10):
        send(asset, hours(after, after + 10))
    send(asset, hours(111, 120))
    labels.record([ShownEpisode.of(asset.episodes.get())], analyst, "confirmed")
    labels.record_missed(asset, analyst, moment(plants.START + 80 * HOUR), moment(plants.START + 81 * HOUR), "")
    settings.RETENTION_DAYS = (timezone.now() - moment(plants.START + 105 * HOUR)) / timedelta(days=1)
    housekeeping.tidy()
    asset.refresh_from_db()
    return asset


def test_retention_keeps_only_the_readings_around_labels_and_those_that_scoring_may_need(pruned):
    kept = holdings.history(pruned).between(0, END)
    for frame in (hours(57, 66), hours(77, 84), hours(100, 110)):
        assert np.array_equal(kept.between(frame.times[0] - 1, frame.times[-1])["pressure"], frame["pressure"])
    assert not len(kept.between(0, plants.START + 55 * HOUR))
    assert not len(kept.between(plants.START + 85 * HOUR, plants.START + 90 * HOUR))
    assert pruned.readings == len(kept) and pruned.labels.count() == 2


def test_after_retention_late_readings_and_new_rules_give_the_episodes_of_the_whole_history(pruned):
    for after in range(120, 200, 4):  # enough batches to be merged
        send(pruned, hours(after, after + 4))
    report = send(pruned, hours(99, 111))
    assert report.rejected == 60 and report.rows == report.stored + report.repeated + report.rejected
    configure(pruned, threshold=1000)
    configure(pruned, threshold=2)
    whole = backtest(History.of(READINGS), plants.settings())
    assert pruned.monitor.model.scores()["score"] == pytest.approx(whole.windows["score"], nan_ok=True)
    assert [each.span for each in pruned.episodes.order_by("start")] == [(e.start, e.end) for e in whole.episodes]


def test_whatever_would_need_deleted_readings_is_refused(pruned):
    first = pruned.monitor
    with pytest.raises(Refusal, match="retention"):
        withdrawals.withdraw(pruned.imports.get(live=False), None)
    with pytest.raises(Refusal, match="retention"):
        plants.load(frame=hours(0, 10))
    with pytest.raises(Refusal, match="retention"):
        configure(pruned, train=True)

    send(pruned, hours(120, 200))
    configure(pruned, training={"train_until": plants.START + 150 * HOUR})
    assert pruned.monitor.model.layout.train_from > micros(pruned.pruned_until)
    for batch in range(200, 260, 20):
        send(pruned, plants.readings(260).between(*(plants.START + hour * HOUR for hour in (batch, batch + 20))))
    retention.prune(pruned, moment(plants.START + 230 * HOUR), housekeeping.evidence)
    with pytest.raises(Refusal, match="retention"):
        monitors.roll_back(first, None, "back")


def test_records_of_merged_batches_and_abandoned_imports_go_and_no_reading_does(asset):
    for after in range(96, 120):
        send(asset, hours(after, after + 1))
    abandoned = Import.objects.create(asset=asset)
    ReadingChunk.of(hours(0, 1), asset=asset, source=abandoned).save()
    before = asset.imports.count()
    housekeeping.tidy()
    assert asset.imports.count() == before
    Import.objects.update(created_at=timezone.now() - timedelta(days=3))
    housekeeping.tidy()
    assert asset.imports.count() < before - 10 and not asset.imports.filter(sequence=None)
    assert holdings.history(asset).count() == asset.readings == 120 * 60


def test_an_asset_that_cannot_be_tidied_holds_up_no_other(db, settings, caplog):
    broken = plants.load("a", hours(0, 70))
    TrainedModel.objects.filter(pk=broken.monitor.model_id).update(layout_json={})
    plants.load("b", hours(0, 70)).imports.create(created_at=timezone.now() - timedelta(days=3))
    settings.RETENTION_DAYS = 30
    housekeeping.tidy()
    assert "Could not tidy a" in caplog.text
    assert not Import.objects.filter(sequence=None)


def test_old_temporary_files_go(db, settings, tmp_path):
    settings.TEMP_DIR = tmp_path
    (tmp_path / "unpacked").mkdir()
    for name in ("unpacked/sheet", "cut", "arriving"):
        (tmp_path / name).touch()
    for name in ("unpacked", "cut"):
        os.utime(tmp_path / name, (0, 0))
    housekeeping.tidy()
    assert [path.name for path in tmp_path.iterdir()] == ["arriving"]
