"""What an episode's headline says, from readings that went through training and scoring."""

from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from monitoring import outside
from monitoring.engine.times import HOUR, moment
from monitoring.models import Asset, Episode
from monitoring.work import worker
from review.headlines import headline
from tests import plants
from tests.limits import breaches, set_limits

pytestmark = pytest.mark.django_db


def told(episode, live=False):
    if live:
        Asset.objects.update(fed_at=timezone.now())
    episode = Episode.objects.get(pk=episode.pk)
    return headline(episode, {signal.name: signal for signal in episode.asset.signals.all()})


def machine(*faults, hours=66, signal=None, ramp=0.0):
    """`signal` also moves by `ramp` an hour from hour 60 on."""
    frame = plants.readings(hours, faults)
    if signal:
        frame[signal][:] += ramp * np.clip((frame.times - plants.START) / HOUR - 60, 0, None)
    asset = plants.load(frame=frame)
    asset.signals.filter(name="current").update(display_name="Motor current", unit="A")
    asset.signals.filter(name="temperature").update(unit="°C")
    return asset


def test_a_step_that_is_over_gives_its_level_its_time_and_what_was_expected():
    words = told(machine(("current", 60, 62, -1.5)).episodes.get())
    assert words.startswith("Motor current dropped to 3.") and " A at 12:00, expected 4." in words


def test_an_episode_that_goes_on_gives_the_multiple_the_course_and_the_present_value():
    episode = machine(("current", 60, 99, 10), signal="current", ramp=1).episodes.get()
    assert told(episode).startswith("Motor current tripled at 12:00 and was still rising: last at 21")
    assert told(episode, live=True).startswith("Motor current tripled at 12:00 and is still rising: now 21")
    Asset.objects.update(fed_at=timezone.now() - timedelta(days=1))
    assert "was still rising" in told(episode)


def test_a_temperature_never_doubles():
    assert told(machine(("temperature", 60, 62, 65)).episodes.get()).startswith("temperature jumped to 13")


def test_a_slow_fall_is_not_called_a_drop_and_names_its_day_once_that_is_over():
    words = told(machine(hours=80, signal="pressure", ramp=-0.3).episodes.get(), live=True)
    assert words.startswith("pressure began to fall at 1") and " on 3 May and is still falling: now 2" in words


def test_a_signal_that_is_back_says_so_and_leaves_the_word_to_one_that_is_not():
    words = told(machine(("current", 60, 62, 9), ("pressure", 60.5, 99, 2)).episodes.get(), live=True)
    assert " at 12:00 and is back at 5" in words and "; pressure is still high: now 10" in words


def test_a_limit_gives_the_furthest_reading_or_while_it_is_passed_the_latest():
    asset = machine(("temperature", 55, 56, 38), ("temperature", 65, 99, 30))
    set_limits(asset, "temperature", high=90)
    worker.finish(asset)
    over, ongoing = breaches(asset)
    assert told(over).startswith("temperature passed its limit of 90 °C at 07:01 and reached 10")
    assert "limit of 90 °C at 17:01 and is still above it: now 9" in told(ongoing, live=True)


def test_an_outside_alert_speaks_in_its_own_words_or_names_its_signals():
    asset, at = machine(), moment(plants.START + 60 * HOUR)
    noted, _ = outside.post(asset, outside.Alert("SCADA", at, note="Belt slipping\nSecond line"))
    bare, _ = outside.post(asset, outside.Alert("Analyser", at, signals=("current",)))
    assert (told(noted), told(bare)) == ("SCADA: Belt slipping", "Analyser raised an alert on Motor current")


@pytest.mark.parametrize(
    ("statistic", "numbers", "words"),
    [
        ("slope", (3, 0, -1, 1), "current was high from 12:00, moving +3 a window, expected −1 to 1"),
        ("on", (1, 0, -0.1, 0.1), "current was on from 12:00, expected off"),
        ("on", (3, 1, 0.9, 1.1), "current was high from 12:00 and ran at 3, expected 0.9–1.1"),
        ("spread", (0, 2, 1, 3), "current was flat from 12:00, varying by 0, expected 1–3"),
        ("mean", (5.5, 5, 4, 6), "current was slightly unusual from 12:00, but within its range: 5.5, expected 4–6"),
    ],
)
def test_a_deviation_that_was_stored_without_its_movement_still_gets_a_true_sentence(statistic, numbers, words):
    deviation = {"signal": "current", "statistic": statistic, "share": 1}
    deviation |= dict(zip(("actual", "expected", "low", "high"), numbers, strict=True))
    noon = timezone.now().replace(hour=12, minute=0)
    assert headline(Episode(start=noon, end=noon, deviations=[deviation]), {}) == words


def test_a_trend_does_not_quote_a_range_that_is_wide_enough_to_hold_it():
    at = plants.START + 120 * HOUR
    deviation = {"signal": "oil", "statistic": "mean", "actual": 90, "expected": 80, "low": 69, "high": 91}
    deviation |= {"at": at, "since": plants.START, "per_day": 0}
    trend = Episode(asset=Asset(), start=moment(at), end=moment(at), ending="ongoing", deviations=[deviation])
    assert headline(trend, {}) == "oil has risen 10 since 1 May: last at 90, expected about 80"
