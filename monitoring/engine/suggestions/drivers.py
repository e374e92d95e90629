"""Which signals move before the others, and so may be drivers."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from monitoring.engine.running import Running
from monitoring.engine.scaling import quantile
from monitoring.engine.suggestions.levels import LEAST_FOLLOWERS, LEAST_ROWS, Levels
from monitoring.engine.suggestions.names import COMMAND, DRIVE, INPUT, SYMPTOM, WEATHER, words_in
from monitoring.engine.times import DAY, HOUR, MINUTE, Floats, Times

LAGS = (10 * MINUTE, 30 * MINUTE, 90 * MINUTE)
RELATED = 0.6  # the correlation from which one signal follows another
LATER = 0.1  # the share of what is unexplained at the same moment that a lag must explain, for a signal to come later
DAILY = 0.4  # the share of a signal's variance that the hour of the day must explain


@dataclass(frozen=True)
class Influence:
    """How a signal stands to the others."""

    followers: tuple[str, ...]  # they move with it, at once or later; the closest first
    leads: bool  # it has a daily cycle, several follow it later, and none moves as early as it does
    led: bool  # another moves before it


@dataclass(frozen=True)
class DriverSuggestion:
    signal: str
    why: str
    followers: tuple[str, ...]


def correlations(standard: Floats, known: Floats, lag: int) -> Floats:
    """Their sizes, between the row's signal and the column's `lag` windows later."""
    early, late = slice(len(standard) - lag), slice(lag, None)
    squares = standard**2
    norms = (squares[early].T @ known[late]) * (known[early].T @ squares[late])
    return np.abs(standard[early].T @ standard[late]) / np.sqrt(np.maximum(norms, LEAST_ROWS**2 / 4))


def daily_share(standard: Floats, known: Floats, times: Times) -> Floats:
    if times[-1] - times[0] < 3 * DAY:
        return np.zeros(standard.shape[1])
    hours = (times % DAY // HOUR == np.arange(24)[:, None]).astype(standard.dtype)
    explained = ((hours @ standard) ** 2 / np.maximum(hours @ known, 1)).sum(axis=0)
    return explained / np.maximum(known.sum(axis=0), 1)


def influences(levels: Levels, condition: Running | None) -> dict[str, Influence]:
    """Of the signals that vary. Only running time counts, since a stop makes everything move together."""
    values = np.where(levels.running(condition)[:, None], levels.values, np.nan)
    low, high = quantile(values, 0.01), quantile(values, 0.99)
    varies = (high > low) & (np.isfinite(values).sum(axis=0) >= LEAST_ROWS)
    if not varies.any():
        return {}
    values, names = values.clip(low, high)[:, varies], np.array(levels.names)[varies]
    known = np.isfinite(values).astype(float)
    standard = np.nan_to_num((values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0))
    lags = {min(max(round(lag / levels.step), 1), len(values) // 20) for lag in LAGS}
    at_once = correlations(standard, known, 0)
    later = np.max([correlations(standard, known, lag) for lag in lags], axis=0)
    closeness = np.maximum(at_once, later)
    np.fill_diagonal(closeness, 0)
    before = (closeness >= RELATED) & (later - np.maximum(at_once, later.T) > LATER * (1 - at_once) + 0.01)
    follows = (closeness >= RELATED) & ~before.T
    daily = daily_share(standard, known, levels.times) >= DAILY
    led = before.any(axis=0)
    leads = daily & ~led & (before.sum(axis=1) >= LEAST_FOLLOWERS) & (before == follows).all(axis=1)
    found = {}
    for row, name in enumerate(names.tolist()):
        order = np.argsort(-closeness[row])
        found[name] = Influence(tuple(names[order[follows[row, order]]][:5].tolist()), bool(leads[row]), bool(led[row]))
    return found


def likely_drivers(found: Mapping[str, Influence], labels: Mapping[str, str]) -> list[DriverSuggestion]:
    """Among the signals in `labels`, which gives all that each is called. Those with followers come first."""
    suggestions = []
    for name, label in labels.items():
        if not (influence := found.get(name)) or SYMPTOM.search(words := words_in(label)):
            continue
        if WEATHER.search(words):
            why = "Its name says that it is weather."
        elif COMMAND.search(words) and influence.followers:
            why = "Its name says that it is asked of the machine."
        elif INPUT.search(words) and len(influence.followers) >= LEAST_FOLLOWERS and not influence.led:
            why = "Its name says that it is an input."
        elif influence.leads and not DRIVE.search(words):
            why = "It has a daily cycle, and moves before all that move with it."
        else:
            continue
        suggestions.append(DriverSuggestion(name, why, influence.followers))
    return sorted(suggestions, key=lambda each: -len(each.followers))
