import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitoring.engine.features import Feature
from monitoring.engine.frame import BAD, Frame, merge
from monitoring.engine.history import History
from monitoring.engine.layout import Layout
from monitoring.engine.pipeline import windows_in
from monitoring.engine.planning import statistics
from monitoring.engine.running import Running
from monitoring.engine.specs import SignalKind, SignalSpec
from monitoring.engine.times import HOUR, MINUTE, Span
from monitoring.engine.windows import WindowState


def signal(name="x", kind=SignalKind.ANALOGUE, **declared):
    return SignalSpec(name, kind, **{"cadence": MINUTE} | declared)


def summarise(minutes, specs, width=5 * MINUTE, span=None, running=None, **columns):
    features = tuple(Feature(spec.name, name) for spec in specs for name in statistics(spec, width))
    layout = Layout(width, 0, 0, tuple(specs), features, running)
    frame = Frame(np.array(minutes) * MINUTE, {name: np.array(values, float) for name, values in columns.items()})
    windows = windows_in(History.of(frame), layout, span or Span(0, 24 * HOUR))
    return Frame(windows.times // MINUTE, windows.columns | dict(zip(features, windows["values"].T, strict=True)))


def test_windows_are_right_closed_and_aligned_to_the_epoch():
    windows = summarise(range(1, 11), [signal()], x=range(1, 11))
    assert windows.times.tolist() == [5, 10]
    assert windows["values"][0] == pytest.approx([3, np.std([1, 2, 3, 4, 5])])


def test_a_digital_signal_gives_its_share_on_and_its_changes():
    windows = summarise(range(1, 11), [signal(kind=SignalKind.DIGITAL)], x=[0, 1, 1, 0, 0, 1, 1, 1, 1, 1])
    assert windows["values"].tolist() == [[0.4, 2], [1, 1]]


def test_a_counter_gives_its_rate_an_hour_across_a_reset():
    windows = summarise(range(11), [signal(kind=SignalKind.COUNTER)], x=[90, 92, 94, 96, 98, 100, 103, 0, 3, 6, 9])
    assert windows["x", "rate"].tolist() == [120, 180]


def test_an_angle_is_averaged_across_north():
    windows = summarise(range(1, 6), [signal(kind=SignalKind.ANGLE)], x=[358, 359, 0, 1, 2])
    assert windows["values"][0] == pytest.approx([0, 1], abs=1e-3)


def test_a_signal_logged_on_change_is_weighted_by_time():
    windows = summarise([0, 57, 58, 59], [signal(hold=HOUR)], HOUR, x=[-18, -10, -8, -12])
    assert windows["x", "mean"][0] == pytest.approx(-17.6)
    assert windows["coverage"][0, 0] == 1


def test_a_value_is_held_only_up_to_the_limit():
    windows = summarise([9, 609], [signal(hold=HOUR)], MINUTE, x=[1, 2]).between(0, 609)
    assert windows.times[windows["state"] == WindowState.SCORED].tolist() == list(range(10, 70))


def test_a_bad_reading_ends_the_hold_at_once():
    windows = summarise([9, 20], [signal(hold=HOUR)], MINUTE, x=[1, BAD])
    assert windows.times[windows["state"] == WindowState.SCORED].max() == 20


def test_fault_codes_and_values_out_of_range_are_missing_but_zero_is_a_reading():
    windows = summarise(range(1, 6), [signal(fault_codes=(-9999,), high=100)], x=[8, -9999, 0, 101, 7])
    assert (windows["x", "mean"][0], windows["coverage"][0, 0]) == (5, pytest.approx(0.6))


def test_one_dead_sensor_is_marked_and_does_not_blind_the_asset():
    half = [1] * 5 + [np.nan] * 5
    windows = summarise(
        range(1, 11), list(map(signal, "abcde")), a=[1] * 10, b=half, c=[1] + [np.nan] * 9, d=half, e=half
    )
    assert windows["state"].tolist() == [WindowState.SCORED, WindowState.LOW_COVERAGE]
    assert windows["missing"].tolist() == [1, 4]
    assert np.isnan(windows["c", "mean"]).all()


def test_a_sensor_that_dies_within_a_window_has_no_values_there_unless_the_whole_feed_stopped():
    specs, steady = list(map(signal, "abc")), [1] * 17
    dead, patchy = [1] * 7 + [np.nan] * 3 + [1] * 7, [1, np.nan, np.nan, np.nan] + [1] * 13
    windows = summarise(range(1, 18), specs, 10 * MINUTE, a=steady, b=dead, c=patchy)
    np.testing.assert_equal([windows[name, "mean"] for name in "abc"], [[1, 1], [np.nan, 1], [1, 1]])


def test_a_stop_and_the_settling_after_it_are_not_scored():
    amps = [5] * 9 + [0] + [5] * 20
    windows = summarise(range(1, 31), [signal()], running=Running("x", 1, settle=10 * MINUTE), x=amps)
    assert windows.times[windows["state"] == WindowState.STOPPED].tolist() == [10, 15, 20]


@given(seed=st.integers(0, 1000), cut=st.integers(1, 58))
def test_a_window_is_the_same_wherever_the_history_is_cut_and_whatever_follows(seed, cut):
    random = np.random.default_rng(seed)
    minutes = np.flatnonzero(random.random(300) < 0.7) + 1
    columns = {name: random.choice([0, 1, 1, 2.5, 3, np.nan, BAD], len(minutes)) for name in "abc"}
    columns["r"] = random.random(len(minutes))
    columns["total"] = columns["held"] = columns["r"].cumsum() % 40
    specs = [
        signal("a"),
        signal("b", SignalKind.DIGITAL),
        signal("c", hold=17 * MINUTE),
        signal("r", SignalKind.IGNORED),
        signal("total", SignalKind.COUNTER),
        signal("held", SignalKind.COUNTER, hold=11 * MINUTE),
    ]
    run, at = Running("r", 0.03, settle=7 * MINUTE), cut * 5
    whole = summarise(minutes, specs, running=run, **columns)
    after = summarise(minutes, specs, span=Span(at * MINUTE, 24 * HOUR), running=run, **columns)
    past = {name: values[minutes <= at] for name, values in columns.items()}
    before = summarise(minutes[minutes <= at], specs, span=Span(0, at * MINUTE), running=run, **past)
    for name in ("values", "coverage", "state"):
        np.testing.assert_array_equal(after[name], whole.between(at, 10**6)[name])
        if len(before):
            np.testing.assert_array_equal(before[name], whole.between(0, at)[name])


def test_signals_that_arrive_apart_give_the_windows_of_one_table():
    random = np.random.default_rng(0)
    apart = [Frame(np.unique(random.integers(1, HOUR, 90)), {}) for _ in "abc"]
    for name, frame in zip("abc", apart, strict=True):
        frame.columns[name] = random.random(len(frame))
    specs = (signal("a"), signal("b"), signal("c", hold=HOUR))
    layout = Layout(5 * MINUTE, 0, 0, specs, tuple(Feature(name, "mean") for name in "abc"))
    split, whole = (windows_in(History.of(*frames), layout, Span(0, HOUR)) for frames in (apart, [merge(apart)]))
    assert len(whole) == 12
    np.testing.assert_array_equal(split["values"], whole["values"])
