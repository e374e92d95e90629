"""Formulas, where they meet feeds, limits, versions, copies and corrections."""

import io
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from monitoring import advice, assets, configuration, monitors, signals, training
from monitoring.changes import Change
from monitoring.engine.errors import Refusal
from monitoring.engine.frame import Frame, merge
from monitoring.engine.running import Running
from monitoring.engine.times import BEGINNING, HOUR, SECOND
from monitoring.models import SignalProblem
from monitoring.storage import holdings
from monitoring.work import worker
from tests import plants
from tests.limits import breaches, set_limits
from tests.monitoring.test_one_pipeline import assert_equals_backtest, send

pytestmark = pytest.mark.django_db


def declare(asset, **formulas):
    advice.declare(asset, None, {name: {"formula": text} for name, text in formulas.items()}, None, "A formula")
    worker.finish(asset)


def test_a_feed_on_several_clocks_gives_the_scores_and_breaches_of_one_import():
    frame, random = plants.readings(), np.random.default_rng(0)
    slow = Frame(frame.times[::7] - 20 * SECOND, {"current": frame["current"][::7]})
    readings = merge([frame.only(["pressure", "temperature", "valve"]), slow])
    live = plants.load("live", readings.between(BEGINNING, begin := plants.START + 59 * HOUR))
    whole = plants.load("whole", readings)
    for asset in (live, whole):
        declare(asset, ratio="pressure / current")
        set_limits(asset, "ratio", high=2.0)
    cuts = [begin, *np.sort(random.choice(readings.times[readings.times > begin], 12, False)), readings.times[-1]]
    for after, until in pairwise(cuts):
        for names in (["pressure", "temperature", "valve"], ["current"]):  # the slow signal also comes late
            batch = readings.between(after, until).only(names)
            send(live, batch.take(~np.isnan(batch[names[0]])))
            worker.finish(live)
    settings = plants.settings(signals=signals.declared(live))
    assert_equals_backtest(live, readings, settings)
    worker.finish(whole)
    assert [each.span for each in breaches(live)] == [each.span for each in breaches(whole)] != []


def test_a_formula_can_be_read_and_has_limits_before_any_training_knows_it(client, viewer, bearer):
    frame = plants.readings()
    frame["current"][100], frame["current"][101] = np.nan, 0
    asset = plants.load(frame=frame)
    signals.save(asset, {"ratio": {"formula": "pressure / current", "high_limit": 2.0}}, None)
    worker.finish(asset)
    answer = client.get("/api/v1/assets/compressor/readings", headers=bearer(viewer))
    table = pd.read_csv(io.BytesIO(b"".join(answer.streaming_content)))
    np.testing.assert_allclose(table["ratio"], (table["pressure"] / table["current"]).replace(np.inf, np.nan))
    assert (table["ratio"].isna().sum(), len(breaches(asset)), asset.monitors.count()) == (2, 1, 1)
    assert not SignalProblem.objects.exists()


def test_a_model_keeps_the_formula_that_it_learnt_through_edits_and_rollbacks():
    frame = plants.readings()
    asset = plants.load(frame=frame.between(BEGINNING, plants.START + 70 * HOUR))
    declare(asset, ratio="pressure / current")
    first, settings = asset.monitor, plants.settings(signals=signals.declared(asset))
    declare(asset, ratio="1000 * temperature")
    monitors.roll_back(first, None, "The first was better")
    signals.save(asset, {"ratio": {"formula": ""}}, None)
    send(asset, frame.between(plants.START + 70 * HOUR, frame.times[-1]))
    assert_equals_backtest(asset, frame, settings)
    assert training.reasons_to_retrain(asset) == ["Signal settings have changed"]


def test_a_copy_brings_the_formulas_that_can_be_made_and_spares_a_measured_signal(asset):
    declare(asset, ratio="pressure / current", twice="2 * ratio", heat="temperature - 20", flow="3 * pressure")
    set_limits(asset, "flow", high=40.0)
    frame = plants.readings()
    columns = {"Pressure": frame["pressure"], "current": frame["current"], "flow": frame["temperature"]}
    signals.copy(asset, other := plants.load("other", Frame(frame.times, columns)), None, "Alike")
    assert {name: each.settings for name, each in signals.declarations_of(other).items() if each.settings} == {
        "flow": {"high_limit": 40},
        "ratio": {"formula": "Pressure / current"},
        "twice": {"formula": "2 * ratio"},
    }


def test_a_formula_that_says_when_the_machine_runs_cannot_be_removed(asset):
    declare(asset, power="current * 400")
    configuration.apply(asset, Change({"running": Running("power", 100)}), None, "It idles")
    worker.finish(asset)
    with pytest.raises(Refusal, match="running condition"):
        signals.save(asset, {"power": {"formula": ""}}, None)


def test_a_formula_outlasts_the_tidying_of_signals_that_have_no_stored_readings(asset):
    signals.save(asset, {"power": {"formula": "current * 400"}}, None)
    holdings.forget_absent_signals(assets.get("compressor"))
    assert asset.signals.filter(name="power").exists()


def test_a_formula_is_charted_as_soon_as_it_is_declared(client, asset, viewer):
    signals.save(asset, {"doubled": {"formula": "2 * pressure"}}, None)
    client.force_login(viewer)
    start = plants.START // 1000
    query = {"signal": ["pressure", "doubled"], "start": start, "end": start + HOUR // 1000, "readings": "1"}
    pressure, doubled = client.get("/assets/compressor/chart/", query).json()["lanes"]
    assert doubled["readings"]["y"][:60] == pytest.approx([2 * value for value in pressure["readings"]["y"][:60]])
