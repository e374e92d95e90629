"""An asset's criticality: where it is set, and what it does to the queue."""

import pytest
from django.core.management import call_command

from monitoring import assets
from monitoring.models import Asset, AuditEntry
from review.queue import PAGE
from review.rank_reason import rank_reason
from tests import plants
from tests.desk import add_cases, hours, listed, ranked, send, triage
from tests.forms import button

pytestmark = pytest.mark.django_db


def criticality(asset):
    return Asset.objects.get(pk=asset.pk).criticality


def test_it_moves_an_assets_episodes_in_the_queue_and_the_api_and_says_so(client, analyst, bearer, asset):
    other = plants.load("fan", plants.readings(faults=[("pressure", 70, 72, 2.0)]))
    worst, [episode] = ranked(asset)[0], ranked(other)
    client.force_login(analyst)
    assert listed(client)[0] == worst.pk
    assets.set_criticality(other, "high", None)
    assert listed(client)[:2] == [episode.pk, worst.pk] and "High criticality" in client.get("/").text
    first = client.get("/api/v1/episodes", headers=bearer(analyst)).json()["items"][0]
    assert (first["id"], first["severity"], first["rank"]) == (episode.pk, episode.severity, episode.severity + 15)
    reason = rank_reason(ranked(Asset.objects.get(pk=other.pk))[0])
    assert reason.startswith("Ranks 1st") and reason.endswith("high criticality adds 15 points.")


def test_later_episodes_have_it_too_and_the_severity_filter_does_not(client, analyst):
    asset = plants.load(frame=hours(plants.readings(), 0, 55))
    assets.set_criticality(asset, "low", None)
    send(asset, hours(plants.readings(), 55))
    worst = ranked(asset)[0]
    client.force_login(analyst)
    assert triage(worst).rank == worst.severity - 15 and worst.pk in listed(client, severity=worst.band)


def test_the_more_critical_asset_stands_for_a_case_that_spans_two(client, analyst, asset):
    twin = plants.load("twin")
    client.force_login(analyst)
    for critical, other in ((asset, twin), (twin, asset)):
        assets.set_criticality(critical, "high", None)
        assets.set_criticality(other, "normal", None)
        assert listed(client) == listed(client, q="e") == [each.pk for each in ranked(critical)]


def test_pages_of_the_queue_follow_each_other_without_a_gap(client, analyst, asset):
    other = plants.load("fan", plants.readings(faults=[("pressure", 70, 72, 2.0)]))
    for each in (asset, other):
        add_cases(ranked(each)[0], PAGE // 2 + 10)
    assets.set_criticality(other, "low", None)
    client.force_login(analyst)
    first = listed(client)
    everything = [*first, *listed(client, after=first[-1])]
    assert sorted(everything) == sorted(each.pk for each in (*ranked(asset), *ranked(other)))


def test_an_admin_sets_it_on_the_assets_page_and_for_several_at_once(client, admin):
    pump, fan = (assets.add(name, None, None) for name in ("pump", "fan"))
    client.force_login(admin)
    client.post("/manage/assets/pump/", {"form": "asset", "name": "pump", "criticality": "high"})
    client.post("/manage/assets/pump/", {"form": "asset", "name": "Pump"})
    assert (criticality(pump), criticality(fan)) == ("high", "normal")
    page = client.get("/manage/together/", {"asset": [pump.pk, fan.pk]})
    button(page, "Set criticality").press(client, criticality="low")
    assert criticality(pump) == criticality(fan) == "low"
    assert AuditEntry.objects.filter(action="changed criticality").count() == 3


def test_only_an_admin_sets_it_through_the_api(client, bearer, admin, analyst):
    pump = assets.add("pump", None, None)

    def patch(user, slug="pump", **body):
        return client.patch(f"/api/v1/assets/{slug}", body, "application/json", headers=bearer(user))

    assert patch(analyst, criticality="high").status_code == 403
    assert patch(admin, "fan", criticality="high").status_code == 404
    assert patch(admin, criticality="vital").status_code == patch(admin, criticality="low", name="x").status_code == 422
    assert criticality(pump) == "normal"
    assert patch(admin, criticality="high").json()["criticality"] == "high"


@pytest.mark.django_db(transaction=True)
def test_configure_sets_it_without_a_new_version_or_a_first_training(asset):
    pump = assets.add("pump", None, None)
    for each in (asset, pump):
        call_command("configure", each.slug, "--criticality", "high", "--reason", "It has no spare")
    assert criticality(asset) == criticality(pump) == "high"
    assert asset.monitors.count() == 1 and not pump.jobs.exists()
