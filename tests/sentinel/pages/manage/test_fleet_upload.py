import os
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from monitoring.engine.times import MINUTE, moment
from monitoring.fleets import jobs
from monitoring.models import Asset, FleetJob, Group
from monitoring.storage import imports, uploads
from sentinel.pages.manage import fleet_sample
from tests import fleets, plants
from tests.forms import button

TWO = fleets.table("a", "b", hours=1)
ALONE = TWO[TWO.machine == "a"].drop(columns="machine")


@pytest.fixture(autouse=True)
def signed_in(client, admin, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    client.force_login(admin)


def upload(client, query="?fleet", **texts):
    files = [SimpleUploadedFile(f"{name}.csv", text.encode()) for name, text in texts.items()]
    return client.post(f"/manage/upload/{query}", {"file": files}, follow=True)


def import_it(client, page, **typed):
    return button(page, "Import").press(client, follow=True, **{"group": "Plant"} | typed)


def machines(page):
    return [machine.name for machine in page.context["sample"].machines]


def test_one_set_of_choices_takes_a_fleet_to_its_episodes(client):
    page = upload(client, plant=fleets.table("a", "b").assign(label=0).to_csv())
    assert machines(page) == ["a", "b"] and not Asset.objects.exists()
    choices = {"leave_out": "label", "detector": "mad", "window": "5min", "train_until": "2024-05-02"}
    for _ in range(2):
        assert "Waiting for a worker" in import_it(client, page, **choices).text
    jobs.run((job := FleetJob.objects.get()).pk)
    assert "0 of 2 machines" in client.get(f"/manage/fleets/{job.pk}/").text
    fleets.finish_all()
    done = client.get(f"/manage/fleets/{job.pk}/")
    assert done.context["episodes"] == 2 * len(plants.FAULTS) and "<progress" not in done.text
    for asset in Group.objects.get(name="Plant").assets.all():
        assert asset.monitor.model.layout.train_until == plants.TRAIN_UNTIL
        assert imports.file_options(asset).ignore == ("label",) and asset.signals.count() == 4
    assert not list(uploads.folder().iterdir())


def test_several_files_are_several_machines_and_one_that_cannot_be_read_is_named(client):
    page = upload(
        client, "", north=ALONE.to_csv(), south=ALONE.to_csv(), notes="Dear colleague,\nhere it is.\n", nil=""
    )
    assert machines(page) == ["nil", "notes", "north", "south"] and page.text.count("Left out") == 2
    url = import_it(client, page).wsgi_request.path
    jobs.run(FleetJob.objects.get().pk)
    assert list(Asset.objects.values_list("slug", flat=True)) == ["north", "south"]
    done = client.get(url)
    assert [machine.name for machine in done.context["failed"]] == ["notes", "nil"]
    assert client.get(done.context["upload_url"]).context["form"]["group"].value() == "Plant"


def test_a_pattern_in_the_names_is_suggested(client):
    wide = ALONE.add_prefix("p1.").join(ALONE.add_prefix("p2."))
    assert machines(upload(client, plant=wide.to_csv())) == ["p1", "p2"]


def test_the_preview_of_one_asset_leads_on_to_the_fleet_that_its_file_holds(client):
    page = upload(client, "", plant=TWO.to_csv())
    assert "This file holds several machines" in page.text
    assert machines(client.get(page.context["fleet_url"])) == ["a", "b"]


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"group": ""}, "group"),
        ({"asset_column": "pump"}, "asset_column"),
        ({"asset_column": ""}, "asset_column"),
        ({"way": "asset_pattern", "asset_pattern": "{asset}"}, "asset_pattern"),
        ({"time_format": "%d/%m"}, "time_format"),
        ({"window": "900d"}, "window"),
        ({"leave_out": ["pressure", "temperature", "current", "valve"]}, "__all__"),
    ],
)
def test_a_refusal_stands_beside_the_field_that_settles_it_and_orders_nothing(client, typed, field):
    page = import_it(client, upload(client, plant=TWO.to_csv()), **typed)
    assert (page.status_code, list(page.context["form"].errors | page.context["training"].errors)) == (422, [field])
    assert not FleetJob.objects.exists() and not Group.objects.exists()


def test_naming_a_group_brings_back_how_its_files_were_read(client, tmp_path):
    fleets.load(tmp_path, TWO, timezone="UTC+2")
    page = import_it(client, upload(client, plant=fleets.table("a", "c", hours=2).to_csv()))
    assert page.context["form"]["timezone"].value() == "UTC+2" and "Adds to a" in page.text
    import_it(client, page)
    jobs.run(FleetJob.objects.get().pk)
    assert {asset.first_reading_at for asset in Asset.objects.all()} == {moment(plants.START - 119 * MINUTE)}


def test_only_the_first_part_of_a_large_upload_is_previewed(client, monkeypatch):
    monkeypatch.setattr(fleet_sample, "SAMPLE_CELLS", 10)
    assert "in the first part" in upload(client, plant=TWO.to_csv()).text


def test_a_failed_import_keeps_its_upload_and_can_be_read_another_way(client):
    url = import_it(client, upload(client, plant=TWO.to_csv())).wsgi_request.path
    [path] = uploads.folder().iterdir()
    path.write_text(path.read_text().replace("machine", "pump"))
    jobs.run(FleetJob.objects.get().pk)
    os.utime(path, (0, 0))
    uploads.sweep()
    failed = client.get(url)
    assert "No column is called" in failed.text and "Failed" in client.get("/manage/groups/").text
    again = button(client.get(failed.context["upload_url"]), "Read again").press(client, asset_column="pump")
    import_it(client, again)
    jobs.run(FleetJob.objects.get().pk)
    assert Asset.objects.count() == 2


def test_a_cancelled_import_stores_nothing_and_its_files_are_swept_up(client):
    page = import_it(client, upload(client, north=ALONE.to_csv(), south=ALONE.to_csv()))
    pk = FleetJob.objects.get().pk
    button(page, "Cancel").press(client)
    assert not jobs.run(pk) and not Asset.objects.exists()
    os.utime(next(uploads.folder().iterdir()), (0, 0))
    uploads.sweep()
    assert not list(uploads.folder().iterdir())


def test_an_asset_takes_one_file_at_a_time(client, asset):
    page = upload(client, "?asset=compressor", north=ALONE.to_csv(), south=ALONE.to_csv())
    assert "at most 1 file" in page.context["form"].errors["file"][0]


def test_a_new_asset_starts_from_the_settings_that_its_group_took_from_another(client, asset):
    asset.signals.filter(name="pressure").update(unit="bar", hold=timedelta(minutes=10))
    url = f"/manage/groups/{(group := Group.objects.create(name='Plant')).pk}/settings/"
    assert "unit bar; hold 10min" in button(client.get(url), "Take").press(client, True, source=asset.pk).text
    button(client.get("/manage/new/"), "Create").press(client, name="New", group=group.pk)
    new = Asset.objects.get(slug="new")
    assert (new.settings.training.detector, new.signals.get().unit) == ("mad", "bar")


def test_the_attention_page_filters_by_concern_and_by_group(client, asset, tmp_path):
    plants.load("shifted", plants.readings(faults=[("pressure", 55, 96, 3.0)]))
    fleets.load(tmp_path, TWO)

    def listed(**query):
        return [asset.slug for asset, _ in client.get("/manage/attention/", query).context["rows"]]

    assert listed() == ["a", "b", "shifted"]
    assert listed(show="alert") == ["shifted"]
    assert listed(group=Group.objects.get().pk) == ["a", "b"]
