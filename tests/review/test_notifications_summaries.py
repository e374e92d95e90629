"""The summary, sent on a schedule."""

from datetime import datetime, timedelta

import pytest
from django.utils import timezone

from monitoring.models import Group
from review.models import Destination, Notification
from review.notifications.delivery import deliver_due
from review.notifications.posting import post_summaries
from tests import plants
from tests.desk import label, ranked
from tests.review.receivers import PAGE, in_workers_at_once

pytestmark = pytest.mark.usefixtures("destination")


@pytest.fixture
def at(monkeypatch):
    """Set the clock, in UTC, and let the chore run."""

    def at(time):
        now = datetime.fromisoformat(f"{time}Z")
        monkeypatch.setattr(timezone, "now", lambda: now)
        post_summaries()

    return at


def schedule(since, summary="daily", hour=6, zone="UTC", **fields):
    Destination.objects.update(summary=summary, summary_hour=hour, zone=zone, summarised_until=f"{since}Z", **fields)


def periods():
    rows = Notification.objects.order_by("pk").values_list("period_start", "period_end")
    return [f"{start:%d %H:%M} to {end:%d %H:%M}" for start, end in rows]


def every_half_hour(at, since, days):
    for step in range(48 * days):
        at((datetime.fromisoformat(since) + step * timedelta(minutes=30)).isoformat())


@pytest.mark.parametrize(
    ("since", "expected"),
    [
        ("2024-03-29T12:00", ["29 01:00 to 30 01:00", "30 01:00 to 31 01:00", "31 01:00 to 01 00:00"]),
        ("2024-10-25T12:00", ["25 00:00 to 26 00:00", "26 00:00 to 27 00:00", "27 00:00 to 28 01:00"]),
    ],
)
def test_an_hour_that_the_clock_skips_or_repeats_has_one_summary(at, since, expected):
    schedule(since, hour=2, zone="Europe/Berlin")
    every_half_hour(at, since, 3)
    assert periods() == expected


def test_a_weekly_summary_comes_on_its_day_in_its_zone(at):
    schedule("2024-05-01T00:00", "monday", 7, "Pacific/Auckland")
    every_half_hour(at, "2024-05-01T00:00", 13)
    assert periods() == ["28 19:00 to 05 19:00", "05 19:00 to 12 19:00"]


def test_one_summary_covers_a_long_stop_and_a_clock_that_is_set_back_repeats_none(at):
    schedule("2024-05-01T06:00")
    for time in ("2024-05-05T09:00", "2024-05-04T05:00", "2024-05-04T07:00", "2024-05-05T07:00"):
        at(time)
    assert periods() == ["01 06:00 to 05 06:00"]


@pytest.mark.django_db(transaction=True)
def test_several_workers_post_one_summary():
    schedule("2024-05-01T06:00")
    in_workers_at_once(post_summaries, 6)
    assert Notification.objects.count() == 1


def test_a_summary_by_mail_tells_of_its_group_alone(at, mail, asset, analyst, client):
    group = Group.objects.create(name="North")
    group.assets.add(asset)
    plants.load("southern-pump")
    label(ranked(asset)[0], analyst, "confirmed", work_order="WO-7")
    schedule("2024-05-01T06:00", zone="Europe/Berlin", hour=8, group=group, url=f"{mail.url}&to=shift@plant.test")
    at("2024-05-05T09:00")
    Notification.objects.update(due_at=timezone.now())
    deliver_due()
    [sent] = mail.mails
    text = sent.get_body(["plain"]).get_content()
    assert sent["Subject"] == "Summary of North, 1 May 2024, 08:00 – 5 May 2024, 08:00 CEST"
    assert "New cases: 3" in text and "Open faults: 1" in text and "work order WO-7" in text and "southern" not in text
    client.force_login(analyst)
    shown = client.get(text.split()[-1].removeprefix("http://plant.test")).context["summary"]
    assert (shown.group, shown.new.count, f"{shown.end:%d %H}") == (group, 3, "05 06")


def test_a_schedule_that_an_admin_sets_begins_with_its_next_hour(at, hook, client, admin):
    schedule("2024-01-01T00:00", summary="")
    at("2024-05-01T12:00")
    client.force_login(admin)
    here = f"{PAGE}{Destination.objects.get().pk}/"
    assert "no such time zone" in client.post(here, {"summary": "daily", "zone": "Mars"}).text
    typed = {"min_severity": "", "summary": "daily", "summary_hour": 7, "zone": "europe/lisbon"}
    saved = client.post(here, typed, follow=True)
    assert "now gets: a summary every day at 07:00 Europe/Lisbon, for all assets" in saved.text
    every_half_hour(at, "2024-05-01T12:00", 1)
    assert periods() == ["01 06:00 to 02 06:00"]
    Notification.objects.update(due_at=timezone.now())
    deliver_due()
    [message] = hook.received
    assert (message["event"], message["end"], message["counts"]["new"]) == ("summary", "2024-05-02T06:00:00Z", 0)
