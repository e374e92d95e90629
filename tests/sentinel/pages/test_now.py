import re
from datetime import timedelta

import pytest
from django.utils import timezone

from monitoring import assets
from monitoring.models import Asset, Group
from monitoring.work import worker
from tests import plants
from tests.desk import label
from tests.limits import breaches, set_limits
from tests.review.receivers import ONGOING, Feed

pytestmark = pytest.mark.django_db


@pytest.fixture
def now(client, viewer):
    client.force_login(viewer)
    return lambda **query: client.get("/now/", query).text


def shown(page):
    return [int(pk) for pk in re.findall(r'id="episode-(\d+)"', page)]


def going_on(name="compressor", *faults):
    (feed := Feed(ONGOING, *faults, name=name)).send()
    return feed.asset, feed.asset.episodes.get(ending="ongoing")


def test_it_shows_what_goes_on_labelled_or_not_and_nothing_that_has_ended(now, analyst):
    assert "No episode is going on" in now()
    _, episode = going_on("compressor", ("current", 91, 92, 2))
    label(episode, analyst, "confirmed")
    assert shown(now()) == [episode.pk] and "Confirmed" in now() and "1 of 1 live asset" in now()


def test_a_passed_limit_comes_first_with_its_present_value_and_shows_on_the_fleet_page(now, client):
    (asset, anomaly), (_, other) = going_on(), going_on("fan")
    set_limits(asset, "pressure", high=10, unit="bar")
    worker.finish(asset)
    [breach] = breaches(asset)
    assert shown(now()) == [breach.pk, anomaly.pk, other.pk] and "1 past a limit" in now()
    assert f"{breach.deviations[0]['now']:.3g} bar" in now()
    assert client.get("/fleet/", {"show": "alert"}).text.count("Past a limit") == 1


def test_critical_assets_come_first_and_filters_leave_the_rest_out(now):
    (pump, first), (fan, second) = going_on("pump"), going_on("fan")
    assert shown(now()) == [second.pk, first.pk]
    assets.set_criticality(pump, "high", None)
    assets.set_group(fan, group := Group.objects.create(name="Roof"), None)
    assert shown(now()) == shown(now(criticality="nonsense", group="x")) == [first.pk, second.pk]
    assert (shown(now(criticality="high")), shown(now(group=group.pk))) == ([first.pk], [second.pk])
    assets.set_retired(pump, True, None)
    assert shown(now()) == [second.pk]


def test_what_went_on_when_the_readings_ended_is_set_apart(now):
    plants.load("archive", plants.readings(faults=[ONGOING]))
    (silent, _), (_, live) = going_on("silent"), going_on("live")
    Asset.objects.filter(pk=silent.pk).update(fed_at=timezone.now() - timedelta(hours=2))
    above, below = now().split("At the last reading")
    assert shown(above) == [live.pk] and len(shown(below)) == 2 and "1 not being watched" in above
