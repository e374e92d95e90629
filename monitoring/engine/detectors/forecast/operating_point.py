"""What a linear relation misses: how features bend with the machine's load, and how they lag behind it.

The load is the median of the quick signals that move together, which the first principal component of the features'
steps picks out. So one faulty signal hardly shifts it.
"""

from dataclasses import dataclass

import numpy as np

from monitoring.engine.compiled import compiled
from monitoring.engine.constants import LOAD_LAGS, STALE_WINDOWS
from monitoring.engine.features import State
from monitoring.engine.scaling import quantile, zero_filled
from monitoring.engine.threads import by_columns
from monitoring.engine.times import Floats, Mask, Times

SAMPLE, SAMPLE_CELLS = 8192, 1_000_000  # the most steps, and values, from which the component is found
CHANGE_SPAN = 8  # windows
FEWEST_MEMBERS, MOST_MEMBERS = 3, 7  # of the load; of fewer, there is no telling which one is at fault
LEAST_LOADING = 0.5  # of the largest
LEADS = slice(-len(LOAD_LAGS), None)  # among the terms
SETTLED = 4 * max(LOAD_LAGS)  # windows after a gap


@dataclass(frozen=True)
class OperatingPoint:
    members: Times  # the columns that the load is made of
    signs: Floats
    limits: Floats  # of the load in training; its curves say nothing of what lies beyond
    effects: Floats  # term × feature
    lead_peaks: Floats  # how far the load gets ahead of each lagging average

    def terms(self, values: Floats, gaps: Times, state: State) -> Floats:
        """Window × term: the load, a constant, the load's square and cube, and its lead over each lagging average."""
        low, high = self.limits
        load = (2 * load_of(values, self.members, self.signs).clip(low, high) - low - high) / max(high - low, 1e-9)
        leads = lead_over_lags(load, gaps >= STALE_WINDOWS, 1 / np.array(LOAD_LAGS), state["load_lags"])
        return np.column_stack([load, np.ones(len(load)), load * load, load * load * load, leads])

    def straighten(self, values: Floats, gaps: Times, state: State) -> Floats:
        """The values without their bends and lags."""
        if not self.effects.any():
            return values
        bends = self.terms(values, gaps, state) @ self.effects
        return np.subtract(values, bends, out=bends)

    def doubt(self, gaps: Times, state: State) -> Floats | None:
        """How far `straighten` may be off after a gap, until its averages have filled again. None if not at all."""
        rows = np.arange(len(gaps))
        ages = rows - np.maximum.accumulate(np.where(gaps >= STALE_WINDOWS, rows, -1 - state["since_gap"]))
        state["since_gap"] = ages[-1:].copy()
        if ages.min() >= SETTLED:
            return None
        unknown = (1 - 1 / np.array(LOAD_LAGS)) ** ages[:, None] * (ages < SETTLED)[:, None]
        return unknown * self.lead_peaks @ self.effects[LEADS]


def start() -> State:
    return {"load_lags": np.zeros(len(LOAD_LAGS)), "since_gap": np.zeros(1, np.int64)}


def load_of(values: Floats, members: Times, signs: Floats) -> Floats:
    return row_medians(values.take(members, axis=1) * signs)


@compiled
def row_medians(values: Floats) -> Floats:
    """Of a few columns, skipping NaN; 0 where there is nothing. Ranks are counted, which needs no branches."""
    medians = np.zeros(len(values))
    for t in range(len(values)):
        present = 0
        for j in range(values.shape[1]):
            present += not np.isnan(values[t, j])
        for j in range(values.shape[1]):
            value, below, equal = values[t, j], 0, 0
            for other in range(values.shape[1]):
                below += values[t, other] < value
                equal += values[t, other] == value
            middles = (below <= (present - 1) // 2 < below + equal) + (below <= present // 2 < below + equal)
            medians[t] += value * middles / (2 * equal) if middles else 0.0
    return medians


def first_component(values: Floats) -> Floats:
    """Of the correlations between the features' steps, by power iteration."""
    rows = np.arange(1, len(values), max(len(values) // SAMPLE, values.size // SAMPLE_CELLS) + 1)
    steps = zero_filled(values[rows] - values[rows - 1])
    steps /= np.linalg.norm(steps, axis=0) + 1e-12
    loadings = steps[np.abs(steps).sum(axis=1).argmax()]
    for _ in range(20):
        loadings = steps.T @ (steps @ loadings) + 1e-12
        loadings /= np.linalg.norm(loadings)
    return loadings


def fit(values: Floats, gaps: Times) -> OperatingPoint:
    loadings = first_component(values)
    members = np.argsort(-np.abs(loadings), kind="stable")[:MOST_MEMBERS]
    members = members[np.abs(loadings[members]) >= LEAST_LOADING * np.abs(loadings).max()]
    signs = np.sign(loadings[members])
    load = load_of(values, members, signs)[:, None]
    limits = np.concatenate([quantile(load, 0.001), quantile(load, 0.999)])
    terms = OperatingPoint(members, signs, limits, np.empty(0), np.empty(0)).terms(values, gaps, start())
    # Fitted on changes, so that weather and drift are not taken for effects of the load.
    present = np.count_nonzero(~np.isnan(values), axis=1, keepdims=True) > 0
    causes = (terms[CHANGE_SPAN:] - terms[:-CHANGE_SPAN]) * (present[CHANGE_SPAN:] & present[:-CHANGE_SPAN])

    def products(own: slice) -> Floats:
        return causes.T @ zero_filled(values[CHANGE_SPAN:, own] - values[:-CHANGE_SPAN, own])

    gram = causes.T @ causes + 1e-4 * len(causes) * np.eye(terms.shape[1])
    effects = np.linalg.solve(gram, np.hstack(list(by_columns(products, values.shape))))
    # What is linear in the load is left to the relations, which tell it from the other features alone.
    effects[:2] -= np.linalg.lstsq(terms[:, :2], terms)[0] @ effects
    lead_peaks = quantile(np.abs(terms[:, LEADS]), 0.99)
    return OperatingPoint(members, signs, limits, effects * (len(members) >= FEWEST_MEMBERS), lead_peaks)


@compiled
def lead_over_lags(load: Floats, after_gap: Mask, rates: Floats, averages: Floats) -> Floats:
    """The load less each of its exponential averages, which are carried forward in place."""
    leads = np.empty((len(load), len(rates)))
    for t in range(len(load)):
        for k in range(len(rates)):
            averages[k] = load[t] if after_gap[t] else averages[k] + rates[k] * (load[t] - averages[k])
            leads[t, k] = load[t] - averages[k]
    return leads
