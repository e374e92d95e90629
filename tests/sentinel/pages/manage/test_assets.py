from datetime import timedelta

import pytest

from monitoring.engine.times import MINUTE
from monitoring.models import Asset, AuditEntry, Group, Job, Signal
from monitoring.work import worker
from review import labels
from review.models import Label
from review.shown import ShownEpisode
from tests import plants


@pytest.fixture(autouse=True)
def signed_in(client, admin):
    client.force_login(admin)


@pytest.fixture
def other(db):
    return plants.load("other", plants.readings(seed=1))


def together(client, assets, form="configure", **fields):
    query = "&".join(f"asset={asset.pk}" for asset in assets)
    return client.post(f"/manage/together/?{query}", {"form": form, "reason": "One line, one set-up"} | fields)


def test_a_renamed_asset_keeps_its_address_and_cannot_take_anothers_name(client, asset):
    Asset.objects.create(slug="pump", name="Pump")
    page = client.post("/manage/assets/compressor/", {"form": "asset", "name": "PUMP"})
    assert (page.status_code, list(page.context["form"].errors)) == (422, ["name"])
    client.post("/manage/assets/compressor/", {"form": "asset", "name": "Kompressor <Süd>"})
    assert "Kompressor &lt;Süd&gt;" in client.get("/manage/assets/compressor/").text
    assert AuditEntry.objects.first().detail == "compressor → Kompressor <Süd>"


def test_groups_are_added_filled_renamed_and_deleted_without_losing_an_asset(client, asset):
    client.post("/manage/groups/", {"form": "new", "name": "Line 1"})
    assert client.post("/manage/groups/", {"form": "new", "name": "Line 1"}).status_code == 422
    group = Group.objects.get()
    together(client, [asset], "move", group=group.pk)
    client.post("/manage/groups/", {"form": group.pk, "name": "North"})
    assert [each.group.name for each in client.get(f"/manage/?group={group.pk}").context["page"]] == ["North"]
    client.post(f"/manage/groups/{group.pk}/delete/")
    assert Asset.objects.get().group is None


def test_a_retired_asset_leaves_the_queue_and_the_fleet_keeps_its_labels_and_comes_back(client, asset, admin):
    labelled, waiting, _ = asset.episodes.all()
    labels.record([ShownEpisode.of(labelled)], admin, "confirmed")

    def shown():
        links = {"/": waiting.get_absolute_url(), "/fleet/": "/assets/compressor/", "/manage/": "/assets/compressor/"}
        return [link in client.get(url).text for url, link in links.items()]

    client.post("/manage/assets/compressor/service/", {"do": "retire"})
    assert shown() == [False, False, False]
    assert Label.objects.count() == 1
    together(client, [asset], "bring-back")
    assert shown() == [True, True, True]


def test_only_an_asset_that_never_had_a_monitor_can_be_deleted(client, asset):
    plants.load("false start", plants.readings(hours=1))
    for slug in ("compressor", "false-start"):
        client.post(f"/manage/assets/{slug}/service/", {"do": "delete"})
    assert list(Asset.objects.all()) == [asset]


def test_a_threshold_set_together_is_a_version_of_each_asset_with_the_one_reason(client, asset, other):
    together(client, [asset, other], method="value", amount="7")
    live = [(a.monitor.number, a.monitor.rules.threshold, a.monitor.reason) for a in Asset.objects.all()]
    assert live == [(2, 7, "One line, one set-up")] * 2
    assert not Job.objects.pending().exists()


def test_settings_are_copied_from_one_asset_to_others_which_retrain(client, asset, other):
    asset.signals.filter(name="pressure").update(unit="bar", fault_codes=[-9999])
    Asset.objects.filter(pk=asset.pk).update(grace=timedelta(minutes=1))
    empty = Asset.objects.create(slug="empty", name="Empty")
    together(client, [other, empty], source=asset.pk, copy=["signals", "feed", "training"], window="10min")
    worker.finish(other)
    layout = other.monitor.model.layout
    assert (layout.width, other.grace) == (10 * MINUTE, timedelta(minutes=1))
    assert [spec.fault_codes for spec in layout.signals if spec.name == "pressure"] == [(-9999,)]
    assert Signal.objects.filter(unit="bar").count() == 3
    empty.refresh_from_db()
    assert empty.settings.training.window == 10 * MINUTE
    assert not empty.jobs.exists()


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"method": "percentile", "amount": "101"}, "amount"),
        ({"method": "value", "amount": "0"}, "amount"),
        ({"method": "capacity"}, "amount"),
        ({"window": "30d"}, "window"),
        ({"copy": "rules"}, "source"),
        ({"window": "1min", "reason": ""}, "reason"),
        ({}, "__all__"),
    ],
)
def test_a_bad_value_for_several_assets_changes_none(client, asset, fields, field):
    page = together(client, [asset], **fields)
    assert (page.status_code, list(page.context["form"].errors)) == (422, [field])
    assert (asset.monitors.count(), Job.objects.pending().count()) == (1, 0)


@pytest.mark.parametrize("url", ["/manage/", "/manage/groups/", "/manage/jobs/", "/manage/audit/"])
def test_lists_take_a_few_queries_with_a_thousand_assets(client, asset, admin, url, django_assert_max_num_queries):
    groups = Group.objects.bulk_create(Group(name=f"Line {number}") for number in range(20))
    fleet = [Asset(slug=f"a{n}", name=f"A{n}", monitor=asset.monitor, group=groups[n % 20]) for n in range(1000)]
    Asset.objects.bulk_create(fleet)
    Job.objects.bulk_create(Job(asset=a, kind="train", params={}, author=admin, attempts=a.pk % 9) for a in fleet)
    AuditEntry.objects.bulk_create(AuditEntry(author=admin, action="added", subject=a.name) for a in fleet)
    with django_assert_max_num_queries(8):
        assert client.get(url).status_code == 200


def test_the_audit_log_filters_by_words_author_and_time(client, admin):
    AuditEntry.record(admin, "retired an asset", "Pump")
    AuditEntry.record(None, "retired an asset", "Fan")

    def subjects(query):
        return [entry.subject for entry in client.get(f"/manage/audit/?{query}").context["page"]]

    assert subjects("") == ["Fan", "Pump"]
    assert subjects("q=retired+pump") == subjects(f"author={admin.pk}") == ["Pump"]
    assert subjects("before=2001-01-01") == []
