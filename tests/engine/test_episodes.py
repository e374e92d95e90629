from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from monitoring.engine.episodes import Curve, Ending, Rules, find_episodes
from monitoring.engine.frame import Frame
from monitoring.engine.times import MINUTE
from monitoring.engine.windows import WindowState

WIDTH = 5 * MINUTE
RULES = Rules(span=0, cooldown=2, gap=6)
SCORES = {".": 0.5, "~": 1.8, "#": 4.0, "!": 1e6, "z": np.nan}


def episodes(timeline, rules=RULES):
    """A character a window: calm, between the thresholds, high, wild, stopped (z) or without data (_)."""
    marks = {(index + 1) * WIDTH: mark for index, mark in enumerate(timeline) if mark != "_"}
    states = np.array([WindowState.STOPPED if mark == "z" else WindowState.SCORED for mark in marks.values()])
    scores = Frame(
        np.array(list(marks), dtype=np.int64), {"score": np.array([SCORES[m] for m in marks.values()]), "state": states}
    )
    return find_episodes(Curve.of(scores, WIDTH, rules, len(timeline) * WIDTH), rules)


def spans(timeline, rules=RULES):
    return [tuple(time // WIDTH for time in episode[:3]) for episode in episodes(timeline, rules)]


def test_one_high_window_opens_nothing():
    assert spans("..#.#..") == []


def test_an_episode_starts_with_its_run_and_is_raised_once_it_persists():
    assert spans("..###...") == [(2, 4, 5)]


def test_an_episode_stays_open_between_the_thresholds():
    assert spans("~~##~~~...") == [(2, 4, 7)]


def test_episodes_within_the_cooldown_are_one():
    assert spans("##..##") == [(0, 2, 6)]
    assert spans("##...##") == [(0, 2, 2), (5, 7, 7)]


def test_a_short_gap_does_not_split_an_episode():
    [episode] = episodes("##____#", Rules())
    assert episode.ending is Ending.ONGOING


def test_a_long_gap_ends_an_episode_as_data_lost():
    assert [episode.ending for episode in episodes("##_______##.")] == [Ending.DATA_LOST, Ending.RECOVERED]
    assert episodes("##_______")[0].ending is Ending.DATA_LOST


def test_a_stop_is_not_a_recovery():
    assert episodes("##zzzzzzz..")[0].ending is Ending.STOPPED


def test_one_wild_reading_ranks_below_a_lasting_fault():
    wild, lasting = episodes("....!" + "." * 20 + "#" * 36, Rules())
    assert wild.end - wild.start <= 4 * WIDTH
    assert wild.severity < lasting.severity


def test_severity_does_not_decay():
    assert episodes("######")[0].severity == episodes("######" + "." * 50)[0].severity


def step_by_step(timeline, rules):
    found, run, is_open, previous, lost = [], [], False, None, False
    for at, mark in ((index + 1, mark) for index, mark in enumerate(timeline) if mark != "_"):
        if previous and at - previous - 1 > rules.gap:
            run, is_open, lost = [], False, True
        run = [*run, at] if mark == "#" else []
        is_open = is_open and mark != "."
        if not is_open and len(run) >= rules.persistence:
            if lost or not found or run[0] - 1 - found[-1][2] > rules.cooldown:
                found.append([run[0] - 1, at, at])
            is_open, lost = True, False
        if is_open:
            found[-1][2] = at
        previous = at
    return list(map(tuple, found))


@given(st.lists(st.text(".~##_", min_size=30, max_size=60), min_size=10), *[st.integers(0, 3)] * 3)
def test_the_vectorised_rules_equal_a_plain_state_machine(timelines, persistence, cooldown, gap):
    rules = replace(RULES, persistence=persistence + 1, cooldown=cooldown, gap=gap)
    for timeline in timelines:
        assert spans(timeline, rules) == step_by_step(timeline, rules)
