import numpy as np
import pytest

from monitoring import assets
from monitoring.engine.errors import Refusal
from monitoring.engine.times import HOUR, Span
from monitoring.health import attention
from monitoring.models import Asset
from monitoring.readers import Report
from monitoring.storage import batches
from tests import plants

pytestmark = pytest.mark.django_db


def concerns():
    flagged = attention.of(Asset.objects.all())
    return {each.asset.slug: {kind: message for kind, message, _ in each.concerns} for each in flagged}


def test_only_monitors_with_a_concern_are_listed_and_the_gravest_first(django_assert_max_num_queries):
    plants.load("healthy")
    plants.load("brief", first_settings=plants.settings(train_until=plants.START + 10 * HOUR))
    plants.load("shifted", plants.readings(faults=[("pressure", 55, 96, 3.0)]))
    blind = plants.readings()
    blind["temperature"][-300:] = np.nan
    plants.load("blind", blind)
    plants.load("short", plants.readings(hours=5))
    with pytest.raises(Refusal):
        plants.load("failed", first_settings=plants.settings(train_until=plants.START + HOUR))
    with django_assert_max_num_queries(13):
        found = concerns()
    assert [(slug, *own) for slug, own in found.items()] == [
        ("failed", "failed"),
        ("short", "untrained"),
        ("shifted", "alert"),
        ("blind", "signals"),
        ("brief", "little"),
    ]
    assert "Too little data" in found["failed"]["failed"] and "43 more hours" in found["short"]["untrained"]
    assert "85%" in found["shifted"]["alert"] and "temperature" in found["blind"]["signals"]
    assert "10 hours" in found["brief"]["little"]


def test_a_training_range_that_is_mostly_a_gap_is_too_little():
    frame = plants.readings()
    plants.load("gappy", frame.take((frame.times < plants.START + HOUR) | (frame.times > plants.START + 38 * HOUR)))
    assert list(concerns()["gappy"]) == ["little"]


def test_training_is_dirty_if_a_long_fault_or_a_recurring_code_was_left_out():
    coded = plants.readings()
    coded["current"][[300, 1000, 2000]] = -9999
    plants.load("coded", coded, plants.settings("assm"))
    plants.load("faulty", plants.readings(faults=[("pressure", 20, 23, 3.0)]), plants.settings("assm"))
    found = concerns()
    assert "current was far outside its range 3 times" in found["coded"]["dirty"]
    assert "of its range as faulty" in found["faulty"]["dirty"]


def test_a_feed_that_is_still_collecting_and_a_retired_asset_need_nobody():
    batches.store(assets.add("collecting", None, None), plants.readings(hours=1), Report())
    assets.set_retired(plants.load("retired", plants.readings(hours=5)), True, None)
    assert all("untrained" not in own for own in concerns().values())
    assert "retired" not in concerns()


def test_time_in_two_episodes_at_once_counts_once():
    assert attention.length_of([Span(0, 50), Span(20, 30), Span(40, 70), Span(90, 120)], Span(10, 100)) == 70
