"""Cancelling jobs, and refusing those that would exhaust memory."""

import pytest
from django.db import connection

from monitoring import assets, configuration
from monitoring.changes import Change
from monitoring.engine.times import HOUR
from monitoring.models import Asset, Job, ReadingChunk
from monitoring.readers import ReadOptions, Report
from monitoring.storage import batches
from monitoring.storage.corrections import Correction
from monitoring.work import jobs, worker
from tests import plants


@pytest.fixture
def cancel(client, admin):
    client.force_login(admin)
    return lambda job: client.post(f"/manage/jobs/{job.pk}/", {"do": "cancel"}, follow=True)


def state(asset):
    asset.refresh_from_db()
    return asset.monitor_id, asset.readings, asset.last_reading_at, ReadingChunk.objects.count()


@pytest.mark.parametrize("stage", [None, "Reading the file", "Training", "Scoring", "Shifting"])
def test_a_cancelled_job_changes_nothing_even_while_it_runs(asset, cancel, tmp_path, stage):
    if stage in (None, "Reading the file"):
        path = plants.write_csv(plants.readings(hours=120), tmp_path / "more.csv")
        jobs.order_import(asset, path, "more.csv", ReadOptions(), None)
    elif stage == "Shifting":
        jobs.order_correction(asset, Correction(file=asset.imports.get().pk, shift=HOUR), None)
    else:
        configuration.apply(asset, Change(), None, "Again", train=True)
    before, job, reached, answers = state(asset), Job.objects.pending().get(), [], []

    def cancel_during_the_stage(execute, sql, params, *details):
        if reached and not answers and not connection.savepoint_ids:
            answers.append(None)  # the cancelling runs statements too
            answers[0] = cancel(job)
        reached.extend(each for each in params or () if isinstance(each, str) and each == stage)
        return execute(sql, params, *details)

    if not stage:
        answers.append(cancel(job))
    with connection.execute_wrapper(cancel_during_the_stage):
        jobs.run_next(asset.pk)
    worker.finish(asset)
    assert "is cancelled" in answers[0].text and "already cancelled" in cancel(job).text
    assert state(asset) == before and not list(tmp_path.glob("*.csv"))


def test_a_cancelled_first_training_does_not_order_itself_again(db, cancel):
    asset, _ = assets.get_or_create("pump")
    batches.store(asset, plants.readings(), Report())
    worker.catch_up(asset.pk)
    cancel(Job.objects.get())
    batches.store(asset, plants.readings(hours=97), Report())
    worker.finish(asset)
    assert not asset.monitor and not Job.objects.exists()


def test_a_window_that_would_exhaust_memory_is_refused_before_any_job(asset, client, admin):
    client.force_login(admin)
    form = {"detector": "mad", "window": "10ms", "reason": "Finer"}
    assert "exhaust the memory" in client.post("/manage/assets/compressor/training/", form).text
    assert not Asset.objects.get().jobs.pending().exists()
