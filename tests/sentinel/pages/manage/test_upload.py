import os
import time
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from monitoring.engine.running import Running
from monitoring.engine.times import HOUR, MINUTE, iso, micros
from monitoring.models import Asset, AuditEntry, Import, Job, ReadingChunk
from monitoring.readers import Report, limits
from monitoring.storage import batches, uploads
from monitoring.work import jobs, worker
from sentinel import housekeeping
from sentinel.pages.manage import upload_sample as sample
from sentinel.pages.manage.upload import preview_url
from tests import plants

EITHER_ORDER = "time,flow,anomaly\n03/04/2024 10:00,1.5,0\n03/04/2024 10:01,2.5,0\n"


@pytest.fixture(autouse=True)
def signed_in(client, admin, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    client.force_login(admin)


def upload(client, text, name="pump.csv", query=""):
    return client.post(f"/manage/upload/{query}", {"file": SimpleUploadedFile(name, text.encode())})


def import_as(client, url, **fields):
    return client.post(url, {"import": "1", "name": "Pump", "timezone": "UTC"} | fields)


def imported(client, frame):
    import_as(client, upload(client, frame.to_pandas().to_csv()).url)
    worker.finish(asset := Asset.objects.get())
    return asset


def train(client, **fields):
    return client.post("/manage/assets/pump/training/", {"detector": "mad", "reason": "First training"} | fields)


def test_a_file_is_kept_under_a_generated_name_and_looking_at_it_stores_nothing(client):
    page = client.get(upload(client, "time,flow\n2024-05-01 10:00,1.5\n", "my plant.csv").url)
    assert page.context["sample"].columns == [("flow", False, ["1.5"])]
    [kept] = uploads.folder().iterdir()
    assert "plant" not in kept.name
    assert not Asset.objects.exists()


def test_a_file_past_the_limit_is_refused_beside_its_field(client, monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 10)
    page = upload(client, EITHER_ORDER)
    assert page.status_code == 422
    assert "at most" in page.context["form"].errors["file"][0]
    assert not list(uploads.folder().glob("*"))


@pytest.mark.parametrize(
    ("text", "fields", "field"),
    [
        (EITHER_ORDER, {}, "day_first"),
        ("time,flow\n2024-03-31 02:30,1\n", {"timezone": "Europe/Berlin"}, "timezone"),
        ("time,flow\n2024-03-31 02:30,1\n", {"timezone": "Mars/Olympus"}, "timezone"),
        ("time,flow\n2024-03-31 02:30,1\n", {"name": "!!!"}, "name"),
        ("time,flow\n2024-03-31 02:30,1\n", {"leave_out": "flow"}, "__all__"),
        ("Dear colleague,\nplease find the readings attached.\n", {}, "time_column"),
    ],
)
def test_a_refusal_stands_beside_the_field_that_fixes_it_and_stores_nothing(client, text, fields, field):
    page = import_as(client, upload(client, text).url, **fields)
    errors = page.context["form"].errors | page.context["naming"].errors
    assert (page.status_code, list(errors)) == (422, [field])
    assert "--" not in errors[field][0]
    assert not Asset.objects.exists()


@pytest.mark.parametrize(("zone", "hour"), [("europe/berlin", "08"), ("UTC-6", "16")])
def test_the_corrected_options_are_those_of_the_import(client, zone, hour):
    url = upload(client, EITHER_ORDER).url
    for _ in range(2):
        import_as(client, url, day_first="day", timezone=zone, ignore="anomaly")
    worker.finish(asset := Asset.objects.get())
    assert iso(micros(asset.first_reading_at)) == f"2024-04-03T{hour}:00:00Z"
    assert [signal.name for signal in asset.signals.all()] == ["flow"]
    assert Job.objects.count() == 1
    assert not list(uploads.folder().iterdir())


def test_the_rare_options_are_folded_away_until_one_is_needed_and_then_remembered_but_for_the_start(client):
    assert not client.get(upload(client, "time,flow\n2024-05-01 10:00,1.5\n").url).context["form"].rare_fields_in_use
    text = "Elapsed (s),Name,Подача\n0,flow,1.5\n60,flow,2.5\n".encode("cp1251")
    url = client.post("/manage/upload/", {"file": SimpleUploadedFile("pump.csv", text)}).url
    page = client.get(url)
    assert 'id="more-options" open' in page.text and list(page.context["form"].errors) == ["start"]
    layout = {"encoding": "cp1251", "header_line": 1, "time_column": "Elapsed (s)"}
    layout |= {"tag_column": "Name", "value_column": "Подача"}
    import_as(client, url, start="2024-05-01 10:00", **layout)
    worker.finish(asset := Asset.objects.get())
    assert (iso(micros(asset.last_reading_at)), asset.signals.get().name) == ("2024-05-01T10:01:00Z", "flow")
    form = client.get(upload(client, EITHER_ORDER, query="?asset=pump").url).context["form"]
    assert {name: form[name].value() for name in (*layout, "start")} == layout | {"start": ""}
    assert not asset.read_options["encoding"] and "encoding" not in client.get("/manage/assets/pump/data/").text


def test_only_the_first_part_of_a_large_file_is_previewed(client, monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_CELLS", 10)
    page = client.get(upload(client, plants.readings(hours=1).to_pandas().to_csv()).url)
    assert "How its first part is read" in page.text


def test_an_uploaded_file_waits_for_its_training_range_and_then_gives_episodes(client):
    asset = imported(client, plants.readings())
    assert not asset.monitor
    assert "Ready to train" in client.get("/manage/assets/pump/").text
    train(client, train_until=iso(plants.TRAIN_UNTIL))
    assert "phase=working" in client.get("/manage/assets/pump/").text
    assert "out of date" not in client.get("/manage/assets/pump/work/?phase=working").text
    worker.finish(asset)
    assert "out of date" in client.get("/manage/assets/pump/work/?phase=working").text
    assert asset.monitor.model.layout.train_until == plants.TRAIN_UNTIL
    assert f"{len(plants.FAULTS)} episodes" in client.get("/manage/assets/pump/").text


def test_a_running_condition_keeps_a_stop_from_being_an_episode(client):
    asset = imported(client, plants.readings(faults=[("current", 60, 63, -5), ("temperature", 60, 63.25, -20)]))
    train(client, train_until=iso(plants.TRAIN_UNTIL), running_signal="current", running_value="1", settle="20min")
    worker.finish(asset)
    assert asset.monitor.model.training.running == Running("current", 1, True, 20 * MINUTE)
    assert not asset.episodes.exists()


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"window": "soon"}, "window"),
        ({"window": "0s"}, "window"),
        ({"train_until": "2031-01-01 00:00"}, "train_until"),
        ({"train_until": "05/03/2024"}, "train_until"),
        ({"train_from": "2024-05-01 09:00", "train_until": "2024-05-01 08:00"}, "train_until"),
        ({"running_signal": "current"}, "running_value"),
        ({"adapt": "on"}, "adapt"),
        ({"capacity": "0"}, "capacity"),
    ],
)
def test_a_bad_training_value_gets_a_message_beside_its_field(client, fields, field):
    imported(client, plants.readings(hours=12))
    page = train(client, **fields)
    assert (page.status_code, list(page.context["form"].errors)) == (422, [field])
    assert not Job.objects.pending().exists()


def test_a_failed_training_shows_its_error_and_can_be_retried_while_the_live_monitor_goes_on(client):
    asset = plants.load("Pump")
    train(client, train_until=iso(plants.START + HOUR), window="5min")
    jobs.run_next(asset.pk)
    for url in ("/manage/assets/pump/", "/manage/jobs/"):
        assert "Too little data to train on" in client.get(url).text
    assert Asset.objects.get().monitor == asset.monitor
    client.post(f"/manage/jobs/{Job.objects.failed().get().pk}/", {"do": "retry"})
    assert Job.objects.pending().count() == 1


def test_failed_scoring_shows_its_error_and_can_be_retried(client, asset):
    Asset.objects.update(attempts=99, error="The disk is full.")
    assert "The disk is full." in client.get("/manage/jobs/").text
    client.post("/manage/assets/compressor/work/")
    assert not Asset.objects.get().failed


@pytest.fixture
def failed_import(client):
    """The file goes bad where the preview has not looked."""
    url = upload(client, "time,flow\n2024-03-31 01:30,1\n").url
    import_as(client, url, timezone="Europe/Berlin")
    [path] = uploads.folder().iterdir()
    path.write_text(path.read_text() + "2024-03-31 02:30,2\n")
    jobs.run_next(Asset.objects.get().pk)
    return Job.objects.failed().get()


def test_discarding_a_failed_import_leaves_nothing(client, failed_import):
    assert "never happened" in client.get("/manage/assets/pump/signals/").text
    assert not ReadingChunk.objects.exists()
    client.post(f"/manage/jobs/{failed_import.pk}/", {"do": "discard"})
    assert not Asset.objects.exists()
    assert not list(uploads.folder().iterdir())


def test_a_failed_import_can_be_read_another_way_without_a_second_upload(client, failed_import):
    import_as(client, preview_url(uploads.Upload.of_job(failed_import)), timezone="UTC+1")
    worker.finish(asset := Asset.objects.get())
    assert asset.readings == 2
    assert not Job.objects.failed().exists()


def test_an_abandoned_upload_is_deleted_but_not_one_that_a_job_needs(client, failed_import):
    abandoned = upload(client, EITHER_ORDER).url
    for path in uploads.folder().iterdir():
        os.utime(path, (0, time.time() - uploads.ABANDONED_AFTER - 1))
    fresh = upload(client, EITHER_ORDER).url
    housekeeping.tidy()
    assert "no longer waiting" in client.get(abandoned, follow=True).text
    assert (
        client.get(fresh).status_code
        == client.get(preview_url(uploads.Upload.of_job(failed_import))).status_code
        == 200
    )


def test_a_report_gives_line_numbers_and_reasons_and_the_import_can_be_withdrawn(client, asset):
    before = asset.readings
    text = plants.readings(hours=1, start=plants.START + 96 * HOUR).to_pandas().to_csv() + "yesterday,1,2,3,0\n"
    for _ in range(2):
        import_as(client, upload(client, text, query="?asset=compressor").url)
        worker.finish(asset)
    assert "was loaded before" in client.get("/manage/assets/compressor/data/").text
    url = f"/manage/assets/compressor/data/{Import.objects.get(name='pump.csv').pk}/"
    assert '<td class="num">62</td>' in client.get(url).text
    assert asset.readings == before + 60
    client.post(url)
    assert Asset.objects.get().readings == before


def test_feed_settings_are_saved_and_audited(client, asset):
    fields = {"timezone": "Asia/Tokyo", "day_first": "month", "grace": "90s", "silence": "1h", "ignore": "a, b\r\nc"}
    assert client.post("/manage/assets/compressor/data/", fields | {"grace": "-1"}).status_code == 422
    client.post("/manage/assets/compressor/data/", fields)
    asset.refresh_from_db()
    assert (asset.grace, asset.silence) == (timedelta(seconds=90), timedelta(hours=1))
    assert {"timezone": "Asia/Tokyo", "day_first": False, "ignore": ["a, b", "c"]}.items() <= asset.read_options.items()
    assert "grace none → 90s" in AuditEntry.objects.first().detail


def test_an_asset_made_for_a_feed_shows_what_it_still_needs_and_can_be_trained_now(client):
    client.post("/manage/new/", {"name": "Pump", "timezone": "UTC"})
    assert "/api/v1/assets/pump/readings" in client.get("/manage/assets/pump/").text
    batches.store(asset := Asset.objects.get(), plants.readings(hours=12), Report())
    worker.finish(asset)
    assert "36 more hours" in client.get("/manage/assets/pump/").text
    offered = client.get("/manage/assets/pump/training/").context["form"]["train_until"].value()
    train(client, train_until=offered)
    worker.finish(asset)
    assert asset.monitor.model.layout.train_until == plants.START + 12 * HOUR
