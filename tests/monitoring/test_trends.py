import re

import numpy as np
import pytest

from monitoring.engine.history import History
from monitoring.engine.pipeline import backtest
from monitoring.engine.times import DAY, MINUTE
from review import faults
from review.headlines import headline
from review.models import Triage
from tests import plants
from tests.desk import hours, label, ranked, send, triage

SETTINGS = plants.settings("kalman", window=15 * MINUTE, train_until=plants.START + 20 * DAY)


@pytest.fixture(scope="module")
def wearing():
    """The temperature creeps up by 6 °C a month from day 25, and the pressure jumps for two hours on day 60."""
    frame = plants.readings(24 * 80, [("pressure", 24 * 60, 24 * 60 + 2, 3.0)]).take(slice(14, None, 15))
    frame["temperature"][:] += 0.2 * np.clip((frame.times - plants.START) / DAY - 25, 0, None)
    return frame


def trend_of(asset):
    [trend] = [episode for episode in ranked(asset) if episode.kind == "trend"]
    return trend


def test_wear_is_one_trend_in_the_plants_words_whether_fed_or_backtested(db, wearing):
    asset = plants.load(frame=hours(wearing, 0, 24 * 22), first_settings=SETTINGS)
    asset.signals.filter(name="temperature").update(unit="°C")
    for start in range(24 * 22, 24 * 80, 31):
        send(asset, hours(wearing, start, start + 31))
    whole = backtest(History.of(wearing), SETTINGS)
    stored = sorted((each.detected for each in ranked(asset)), key=lambda each: each.start)
    assert [(*each[:3], each.kind) for each in stored] == [(*each[:3], each.kind) for each in whole.episodes]
    trend = trend_of(asset)
    words = headline(trend, {signal.name: signal for signal in asset.signals.all()})
    assert trend.ending == "ongoing" and asset.episodes.filter(kind="trend").count() == 1
    pace = r"is still rising (5\.[5-9]|6(\.[0-5])?) °C a month"
    assert re.fullmatch(rf"temperature has risen 1[01] °C since 2\d May and {pace}: now .+ °C, expected .+", words)


@pytest.mark.parametrize("verdict", ["confirmed", "benign"])
def test_a_verdict_on_a_trend_says_nothing_of_a_spike_within_it(analyst, wearing, verdict):
    asset = plants.load(frame=wearing, first_settings=SETTINGS)
    label(trend := trend_of(asset), analyst, verdict)
    [spike] = [each for each in ranked(asset) if each.top_signals[0] == "pressure"]
    assert trend.start < spike.start and spike.end < trend.end
    assert (triage(trend).verdict, triage(spike).state) == (verdict, Triage.State.OPEN)
    assert not faults.for_training(asset).benign


def test_what_training_left_out_is_shown(client, admin):
    frame = plants.readings()
    frame["pressure"][600:630] = -9999
    asset = plants.load(frame=frame, first_settings=plants.settings("kalman"))
    client.force_login(admin)
    assert "pressure, far outside its range at -9999" in client.get("/manage/assets/compressor/").text
    assert "pressure" in [episode.top_signals[0] for episode in ranked(asset)]
