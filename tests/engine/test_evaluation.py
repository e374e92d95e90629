import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitoring.engine.curve import Curve
from monitoring.engine.episodes import find_episodes
from monitoring.engine.evaluation import chance_preceded, evaluate, found_f1, ranks_without_imputation, wilson
from monitoring.engine.frame import Frame
from monitoring.engine.rules import Rules
from monitoring.engine.times import DAY, HOUR, MINUTE, Span

RULES = Rules(span=0, cooldown=0, gap=3)


def frame(timeline):
    """A character an hour: calm (.), without data (_), a score (3 to 9), or a 9 with a signal missing (m)."""
    marks = {(index + 1) * HOUR: mark for index, mark in enumerate(timeline) if mark != "_"}
    scores = np.array([{".": 0.5, "m": 9}.get(mark) or float(mark) for mark in marks.values()], dtype=float)
    missing = np.array([mark == "m" for mark in marks.values()], dtype=np.uint16)
    return Frame(np.array(list(marks), dtype=np.int64), {"score": scores, "missing": missing})


def evaluated(timeline, *events, lead=3):
    curve = Curve.of(frame(timeline), HOUR, RULES)
    spans = [Span(start * HOUR, end * HOUR) for start, end in events]
    return evaluate(curve, find_episodes(curve, RULES), spans, lead * HOUR)


def test_an_event_is_caught_with_the_delay_of_its_first_alert():
    [outcome] = evaluated("....555.....", (4, 8)).outcomes
    assert (outcome.delay, outcome.lead) == (2 * HOUR, None)


def test_an_episode_that_was_open_already_catches_an_event_without_finding_it():
    result = evaluated("55555555555...55....", (8, 10), (15, 17))
    assert [outcome.found for outcome in result.outcomes] == [False, True]
    assert (result.events_caught, result.events_found) == (2, 1)
    assert found_f1(result.events_found, result.events, result.episodes) == 0.5


def test_a_trend_costs_a_review_and_counts_only_for_the_event_that_it_was_raised_for():
    scores = frame("." * 30)
    scores.columns["trend"] = np.repeat([0.0, 3], [5, 25])
    curve = Curve.of(scores, HOUR, RULES)
    result = evaluate(curve, find_episodes(curve, RULES), [Span(4 * HOUR, 7 * HOUR), Span(20 * HOUR, 22 * HOUR)], 0)
    assert (result.episodes, result.events_found, result.events_caught, result.time_in_alert) == (1, 1, 1, 0)


def test_an_episode_raised_just_before_an_event_precedes_it_and_is_linked():
    result = evaluated("55....55......", (10, 11))
    assert (result.outcomes[0].lead, result.outcomes[0].delay) == (2 * HOUR, None)
    assert (result.events_preceded, result.events_caught, result.unlinked_episodes) == (1, 0, 1)


def test_an_episode_raised_only_after_the_event_overlaps_it_without_catching_it():
    result = evaluated("....555.....", (3, 5))
    assert (result.events_caught, result.unlinked_episodes) == (0, 0)


def test_time_without_data_is_in_no_denominator():
    result = evaluated("555........." + "_" * 100 + "." * 12, (50, 60))
    assert (result.episodes_per_day, result.time_in_alert, result.events) == (1, 2 / 24, 0)
    assert not result.outcomes[0].monitored


def test_alerts_during_an_event_are_not_normal_time_in_alert():
    assert evaluated("....5555....", (5, 8)).time_in_alert == 0


def test_the_worst_day_is_any_24_hours_so_no_time_zone_changes_it():
    assert evaluated("." * 18 + "55.55.55.55." + "." * 30 + "55").worst_day == 4


@given(st.text("..._59", max_size=80), st.lists(st.tuples(st.integers(0, 90), st.integers(0, 9)), max_size=6))
def test_the_counts_follow_their_definitions_in_whatever_order_episodes_come(timeline, events):
    curve = Curve.of(frame(timeline), HOUR, RULES)
    episodes = sorted(find_episodes(curve, RULES), key=lambda episode: -episode.severity)
    spans = [Span(start * HOUR, (start + length) * HOUR) for start, length in events]
    result = evaluate(curve, episodes, spans, 3 * HOUR)

    def precedes(episode, event):
        return event.start - 3 * HOUR <= episode.raised_at < event.start

    def links(episode, event):
        return precedes(episode, event) or (episode.start < event.end and episode.end >= event.start)

    assert result.events_caught == sum(any(e.raised_at <= s.end and e.end >= s.start for e in episodes) for s in spans)
    assert result.events_preceded == sum(any(precedes(e, s) for e in episodes) for s in spans)
    assert result.unlinked_episodes == sum(not any(links(e, s) for s in spans) for e in episodes)


@pytest.mark.parametrize("per_day", [0.2, 1, 4.22])
def test_chance_is_what_random_alerts_at_that_rate_would_precede(per_day):
    random, width = np.random.default_rng(0), 5 * MINUTE
    scores = np.where(random.random(1000 * DAY // width) < per_day * width / DAY, 9, 0.5)
    rules = Rules(span=0, persistence=1, cooldown=0)
    curve = Curve.of(Frame(np.arange(1, len(scores) + 1) * width, {"score": scores}), width, rules)
    events = [Span(day * DAY, day * DAY + HOUR) for day in (100, 333, 571, 902)]
    expected = 4 * (1 - np.exp(-per_day))
    assert chance_preceded(curve, find_episodes(curve, rules), events) == pytest.approx(expected, abs=0.2)


def test_ranks_without_imputation_show_what_rested_on_a_missing_signal():
    scores = frame("..mmmmmmmm.....33mmmm.....555..")
    curve = Curve.of(scores, HOUR, RULES)
    ranks = ranks_without_imputation(scores, curve, RULES, find_episodes(curve, RULES))
    assert [(episode.start // HOUR, rank) for episode, rank in ranks] == [(2, None), (15, 2), (26, 1)]


@pytest.mark.parametrize(("successes", "trials"), [(0, 1), (1, 1), (3, 10), (81, 263), (0, 20)])
def test_the_interval_of_a_share_is_wilsons(successes, trials):
    from scipy.stats import binomtest

    expected = binomtest(successes, trials).proportion_ci(method="wilson")
    assert wilson(successes, trials) == pytest.approx(tuple(expected), abs=1e-6)
