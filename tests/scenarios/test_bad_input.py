"""Bad input, from end to end."""

import numpy as np

from monitoring.engine.curve import Curve
from monitoring.engine.evaluation import evaluate
from monitoring.engine.frame import Frame, merge
from monitoring.engine.rules import Rules
from monitoring.engine.times import DAY, HOUR, MINUTE, Span
from tests import plants


def test_a_row_decades_before_the_rest_changes_nothing_in_a_scan(sentinel, tmp_path):
    readings = plants.readings()
    stray = Frame(np.array([plants.START - 9000 * DAY]), readings.take(slice(1)).columns)
    for name, frame in {"clean": readings, "stray": merge([stray, readings])}.items():
        sentinel("scan", plants.write_csv(frame, tmp_path / "in.csv"), "--detector", "mad", "--out", tmp_path / name)
    assert (tmp_path / "stray/scores.csv").read_text() == (tmp_path / "clean/scores.csv").read_text()
    refused = sentinel("scan", tmp_path / "in.csv", "--window", "10ms", "--out", tmp_path, check=False)
    assert "exhaust the memory" in refused.stderr


def test_an_event_after_the_last_reading_is_not_counted_as_missed():
    scores = Frame(np.arange(1, 601) * MINUTE, {"score": np.zeros(600)})
    events = [Span(9 * HOUR, 9 * HOUR), Span(11 * HOUR, 12 * HOUR)]
    outcomes = evaluate(Curve.of(scores, MINUTE, Rules()), [], events).outcomes
    assert [outcome.monitored for outcome in outcomes] == [True, False]


def test_a_sqlite_site_that_took_a_nul_is_restored_on_postgresql(new_site, postgres, tmp_path):
    old, new = new_site(), new_site(DATABASE_URL=postgres.new_database())
    old.run("adduser", "gateway", "--role", "feed", "--token")
    old.python(r"Asset.objects.create(slug='a', name='a', error='x\0', origins={'k\0': 'v\0'})")
    old.run("backup", tmp_path / "backup")
    new.run("restore", tmp_path / "backup")
    assert new.python("print(ascii(Asset.objects.get().origins))").strip() == r"{'k\ufffd': 'v\ufffd'}"
