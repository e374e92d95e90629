import numpy as np
import pytest

from monitoring.engine.times import HOUR
from monitoring.models import AuditEntry
from sentinel import housekeeping
from tests import plants
from tests.desk import configure, hours
from tests.forms import button

PAGE = "/manage/attention/"


@pytest.fixture
def client(client, admin):
    client.force_login(admin)
    return client


def test_a_dismissed_concern_is_listed_apart_and_can_be_restored(client, admin):
    plants.load(first_settings=plants.settings(train_until=plants.START + 10 * HOUR))
    assert "No monitor needs attention" in button(client.get(PAGE), "Dismiss").press(client, follow=True).text
    housekeeping.tidy()
    dismissed = client.get(PAGE, {"show": "dismissed"})
    assert "learnt from 10 hours" in dismissed.text
    button(dismissed, "Restore").press(client)
    assert "learnt from 10 hours" in client.get(PAGE).text
    actions = AuditEntry.objects.filter(author=admin).values_list("action", flat=True)
    assert list(actions) == ["restored a concern", "dismissed a concern"]


def test_a_dismissal_does_not_hold_for_another_model(client):
    asset = plants.load(first_settings=plants.settings(train_until=plants.START + 10 * HOUR))
    button(client.get(PAGE), "Dismiss").press(client)
    configure(asset, training={"train_until": plants.START + 12 * HOUR}, train=True)
    assert "learnt from 12 hours" in client.get(PAGE).text


def test_a_further_lost_signal_is_neither_hidden_nor_dismissed_unseen(client):
    frame = plants.readings(hours=120)
    frame["temperature"][90 * 60 :] = frame["current"][105 * 60 :] = np.nan
    plants.load(frame=hours(frame, 0, 96))
    first, second = (button(client.get(PAGE), "Dismiss") for _ in range(2))
    first.press(client)
    plants.load(frame=hours(frame, 96, 102))
    assert "No monitor needs attention" in client.get(PAGE).text
    plants.load(frame=hours(frame, 102))
    answer = second.press(client, follow=True).text
    assert "has changed or gone" in answer and "current has no valid readings" in answer


def test_a_concern_that_went_and_came_back_is_listed_again(client):
    frame = plants.readings(hours=260, faults=[("pressure", 50, 96, 3.0), ("pressure", 190, 260, 3.0)])
    plants.load(frame=hours(frame, 0, 96))
    button(client.get(PAGE), "Dismiss").press(client)
    plants.load(frame=hours(frame, 96, 110))
    housekeeping.tidy()
    assert "In alert for" not in client.get(PAGE).text
    plants.load(frame=hours(frame, 110, 190))
    housekeeping.tidy()
    plants.load(frame=hours(frame, 190))
    assert "In alert for" in client.get(PAGE).text
