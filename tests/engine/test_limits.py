import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitoring.engine.episodes import Ending, severity_band
from monitoring.engine.frame import BAD, Frame
from monitoring.engine.history import History
from monitoring.engine.limits import LimitWatch, find_breaches, limits_of
from monitoring.engine.specs import SignalSpec
from monitoring.engine.times import BEGINNING, DAY, HOUR, MINUTE, SECOND, Span

HEAT = SignalSpec("heat")


def history(values, cadence=MINUTE):
    values = np.array(values, dtype=float)
    return History.of(Frame(np.arange(1, len(values) + 1) * cadence, {"heat": values}))


def episodes(values, cadence=MINUTE, spec=HEAT, low=None, high=90):
    return [episode for _, episode in find_breaches(history(values, cadence), limits_of(spec, low, high))]


def test_one_reading_past_the_limit_is_a_critical_episode():
    [episode] = episodes([70] * 9 + [90.1] + [70] * 9, SECOND)
    assert episode.start < episode.raised_at == episode.end == 10 * SECOND
    assert (episode.kind, episode.ending, severity_band(episode.severity)) == ("limit", "recovered", "critical")


def test_a_reading_on_the_limit_is_within_it():
    assert episodes([90, 10, 90], low=10) == []


def test_each_side_has_episodes_of_its_own():
    found = find_breaches(history([50, 95, 5, 95, 50]), limits_of(HEAT, 10, 90))
    assert [(limit.name, episode.raised_at // MINUTE) for limit, episode in found] == [
        ("heat low limit", 3),
        ("heat high limit", 2),
    ]


def test_fault_codes_and_invalid_readings_pass_no_limit():
    spec = SignalSpec("heat", high=500, fault_codes=(255, -1))
    assert episodes([70, 255, -1, 9999, BAD, np.nan, 70], spec=spec, low=10) == []


@pytest.mark.parametrize("cadence", [SECOND, MINUTE, 10 * MINUTE, HOUR, 8 * HOUR])
def test_a_signal_that_hovers_at_its_limit_is_one_episode(cadence):
    assert len(episodes(np.random.default_rng(0).normal(90, 0.7, 500), cadence)) == 1


def test_hours_just_inside_the_limit_do_not_end_it_but_a_day_does():
    assert len(episodes([91] + [89] * 600 + [91])) == 1
    assert len(episodes([91] + [89] * 1500 + [91])) == 2


def test_an_hour_clear_of_the_limit_ends_it():
    assert len(episodes([91] + [70] * 55 + [91])) == 1
    assert len(episodes([91] + [70] * 65 + [91])) == 2


def test_one_reading_clears_a_signal_that_is_logged_on_change():
    assert len(episodes([91, 70, 91], 2 * HOUR)) == 1
    assert len(episodes([91, 70, 91], 2 * HOUR, SignalSpec("heat", hold=DAY))) == 2


def test_an_outage_is_no_recovery():
    assert len(episodes([91] + [np.nan] * 48 + [91], HOUR)) == 1
    assert [each.ending for each in episodes([91] + [np.nan] * 200 + [91], HOUR)] == ["data_lost", "ongoing"]


@pytest.mark.parametrize(
    ("after", "ending"),
    [
        ([], Ending.ONGOING),
        ([89.5] * 30, Ending.ONGOING),
        ([89.5] * 90, Ending.RECOVERED),
        ([70], Ending.RECOVERED),
        ([BAD] * 30, Ending.ONGOING),
        ([BAD] * 90, Ending.DATA_LOST),
    ],
)
def test_the_ending_says_what_the_signal_did_next(after, ending):
    assert [each.ending for each in episodes([70, 95, 95, *after])] == [ending]


def test_further_and_longer_rank_higher():
    slight, far, long = (episodes(values)[0].severity for values in ([91], [120], [91] * 600))
    assert slight < long < far <= 100
    assert 80 <= episodes([-1e99], low=0, high=None)[0].severity <= 100


@settings(max_examples=300)
@given(
    steps=st.lists(
        st.tuples(
            st.sampled_from([SECOND, 25 * MINUTE, 25 * MINUTE, 3 * HOUR, 2 * DAY, 8 * DAY]),
            st.sampled_from([5, 11, 50, 50, 88, 88, 90, 91, 91, 99, np.nan, BAD]),
            st.integers(1, 6),
        ),
        min_size=1,
        max_size=25,
    ),
    cuts=st.lists(st.floats(0, 1)),
    hold=st.sampled_from([None, DAY]),
)
def test_a_history_gives_the_same_breaches_however_it_is_cut(steps, cuts, hold):
    intervals, values, counts = map(np.array, zip(*steps, strict=True))
    times, values = np.cumsum(np.repeat(intervals, counts)), np.repeat(values.astype(float), counts)
    readings, limits = History.of(Frame(times, {"heat": values})), limits_of(SignalSpec("heat", hold=hold), 10, 90)
    whole, parts, after = LimitWatch(limits), LimitWatch(limits), BEGINNING
    whole.take(readings, Span(BEGINNING, readings.last))
    for until in sorted({*(int(cut * readings.last) for cut in cuts), *times[::3].tolist(), readings.last}):
        parts.take(readings, Span(after, until))
        after = until
    assert list(parts.breaches()) == list(whole.breaches())
    for limit in limits:
        own = [breach for each, breach in whole.breaches() if each == limit]
        for time in times[np.isfinite(values) & (limit.excess(values) > 0)]:
            assert sum(breach.first <= time <= breach.last for breach in own) == 1
