import numpy as np
import pytest

from monitoring.engine.errors import Refusal
from monitoring.engine.frame import Frame
from monitoring.engine.history import History
from monitoring.engine.planning import plan
from monitoring.engine.settings import TrainingSettings
from monitoring.engine.specs import SignalKind, SignalSpec
from monitoring.engine.times import DAY, HOUR, MINUTE, SECOND, format_duration, parse_duration


def history(length, cadence, **columns):
    times = np.arange(0, length + 1, cadence)
    columns = {"x": lambda n: np.random.default_rng(0).normal(size=n)} | columns
    return History.of(Frame(times, {name: make(len(times)).astype(float) for name, make in columns.items()}))


@pytest.mark.parametrize(
    ("length", "cadence", "window", "training"),
    [
        (200 * DAY, MINUTE, MINUTE, 30 * DAY),
        (9 * DAY, 10 * SECOND, MINUTE, 3 * DAY),
        (200 * DAY, HOUR, HOUR, 30 * DAY),
        (3 * HOUR, SECOND, 15 * SECOND, HOUR),
        (900 * DAY, DAY, DAY, 299 * DAY),
    ],
)
def test_the_default_window_and_training_range_suit_the_history(length, cadence, window, training):
    layout = plan(history(length, cadence), TrainingSettings())
    assert (layout.width, layout.train_until) == (window, training)


def test_kinds_are_guessed_and_can_be_corrected():
    readings = history(3 * DAY, MINUTE, valve=lambda n: np.arange(n) % 7 == 0, total=np.arange)
    layout = plan(readings, TrainingSettings())
    assert {spec.name: spec.kind for spec in layout.signals} == {
        "x": "analogue",
        "valve": "digital",
        "total": "counter",
    }
    assert {feature.signal for feature in layout.features} == {"x", "valve", "total"}
    corrected = plan(readings, TrainingSettings(signals=(SignalSpec("x", SignalKind.IGNORED),)))
    assert {feature.signal for feature in corrected.features} == {"valve", "total"}


@pytest.mark.parametrize(
    ("name", "length", "values", "kind"),
    [
        ("vane", 3 * DAY, lambda n: np.arange(n) * 1.7 % 360, "angle"),
        ("Wind Direction", 3 * DAY, lambda n: 300 + 20 * np.sin(np.arange(n)), "angle"),
        ("flow", 3 * DAY, lambda n: 180 + 180 * np.sin(np.arange(n)), "analogue"),
        ("flow", 3 * DAY, lambda n: np.arange(n) // 9 % 2 * 355, "analogue"),
        ("pressure", 9 * HOUR, lambda n: 8_000_000 + 20 * np.arange(n), "analogue"),
        ("total_litres", 9 * HOUR, lambda n: 8_000_000 + 20 * np.arange(n), "counter"),
    ],
)
def test_angles_and_counters_are_guessed_only_where_that_is_safe(name, length, values, kind):
    layout = plan(history(length, MINUTE, **{name: values}), TrainingSettings())
    assert {spec.name: spec.kind for spec in layout.signals}[name] == kind


@pytest.mark.parametrize(
    ("values", "step"), [([45], 1), ([24.3], 0.1), ([20, 20.5, 21], 0.5), ([0, 1500], 5), ([np.pi, np.e], None)]
)
def test_a_sensors_resolution_is_read_from_its_values(values, step):
    layout = plan(history(DAY, MINUTE, a=lambda n: np.resize(values, n)), TrainingSettings())
    assert layout.signals[0].resolution == step


def test_one_reading_a_window_gives_one_feature():
    assert plan(history(3 * DAY, MINUTE), TrainingSettings(window=MINUTE)).features == (("x", "mean"),)


def test_nothing_after_training_bears_on_the_layout():
    slow, training = history(DAY, MINUTE), TrainingSettings(train_until=DAY)
    fast = Frame(np.arange(DAY + 1, 3 * DAY, SECOND), {"late": np.ones(2 * 86400)})
    assert plan(History(slow.pieces + History.of(fast).pieces), training) == plan(slow, training)


def test_a_training_range_without_readings_is_refused():
    with pytest.raises(Refusal, match="Too few readings"):
        plan(history(DAY, MINUTE), TrainingSettings(train_until=-DAY))


@pytest.mark.parametrize(
    ("text", "spelt"), [("5min", "5min"), ("300 s", "5min"), ("1.5H", "90min"), ("2 days", "2d"), ("250ms", "250ms")]
)
def test_durations_are_read_as_people_type_them(text, spelt):
    assert format_duration(parse_duration(text)) == spelt
