"""Isolation Forest (Liu, Ting and Zhou, 2008), grown and walked a whole level at a time.

Importing scikit-learn takes longer than this does to fit and score a year of windows, and its trees could be stored
only by pickling. The tests hold the two to the same scores.
"""

from dataclasses import replace

import numpy as np

from monitoring.engine.detectors.contract import WIDE, Training
from monitoring.engine.detectors.mad import MedianDeviation
from monitoring.engine.detectors.scaling import quantile
from monitoring.engine.features import Scored, State
from monitoring.engine.times import Floats, Times

TREES, SAMPLE, DEPTH = 100, 256, 8
WIDEST = 64  # of more features, each tree draws this many, as with scikit-learn's `max_features`
UNCUT = np.finfo(np.float32).max
BLOCK = 128  # windows walked together; their nodes fit the processor's cache


class IsolationForest(MedianDeviation):
    """Scores a window by how few random cuts isolate it.

    To a tree, all values beyond the training range look alike, so such a value scores at least its distance from
    the median over the furthest seen in training. Trees expect no value: ranges and deviations are those of `mad`.
    """

    least_unit = 0.5

    def learn(self, training: Training) -> None:
        super().learn(training)
        values = np.nan_to_num(training.values[training.fitted])
        self.weights |= grow(values, training.rng)
        reach = np.fmax.reduce(np.abs(training.values)) / self.weights["spread"]
        self.weights["reach"] = np.maximum(reach, WIDE / 2) ** 2
        ordinary = self.isolation(training.values[training.held_out])[:, None]
        middle, top = quantile(ordinary, 0.5), quantile(ordinary, 0.99)
        self.weights |= {"top": top, "doubling": np.maximum((top - middle) / 3, 0.005)}

    def score(self, values: Floats, ticks: Times, state: State) -> Scored:
        scored = super().score(values, ticks, state)
        # Isolation lies between 0 and 1, and never doubles: stretch it to the scale that thresholds assume.
        scores = np.exp2((self.isolation(values) - self.weights["top"]) / self.weights["doubling"])
        beyond = np.sqrt((scored.deviations / self.weights["reach"]).max(axis=1))
        return replace(scored, scores=np.maximum(scores, np.where(beyond > 1, beyond, 0)))

    def isolation(self, values: Floats) -> Floats:
        feature, cut, length = self.weights["feature"].astype(np.intp), self.weights["cut"], self.weights["length"]
        lengths = np.empty(len(values))
        for start in range(0, len(values), BLOCK):
            block = values[start : start + BLOCK]
            cells = np.where(np.isnan(block), 0, block).astype(np.float32).ravel()
            rows = np.arange(0, block.size, block.shape[1])[:, None]
            nodes = np.arange(TREES, 2 * TREES)
            for _ in range(DEPTH):
                right = cells.take(rows + feature.take(nodes, mode="wrap"), mode="wrap") > cut.take(nodes, mode="wrap")
                nodes = nodes + nodes + right
            lengths[start : start + BLOCK] = length.take(nodes - (TREES << DEPTH)).sum(axis=1, dtype=np.float64)
        return np.exp2(-lengths / TREES)


def grow(values: Floats, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """All trees in one heap: the roots are TREES to 2 × TREES, and node n has the children 2n and 2n + 1."""
    size, width = min(SAMPLE, len(values)), values.shape[1]
    rows = np.concatenate([rng.choice(len(values), size, replace=False) for _ in range(TREES)])
    drawn = np.tile(np.arange(width), (TREES, 1))
    if width > WIDEST:
        drawn = rng.permuted(drawn, axis=1)[:, :WIDEST]
    cells = values.astype(np.float32)
    nodes = np.repeat(np.arange(TREES, 2 * TREES), size)
    sample = cells[rows[:, None], drawn[nodes - TREES]]
    feature, cut = np.zeros(TREES << DEPTH, np.int32), np.full(TREES << DEPTH, UNCUT, np.float32)
    depths = np.zeros(len(rows))
    for level in range(DEPTH):
        parents, starts = np.unique(nodes, return_index=True)
        low, high = np.minimum.reduceat(sample, starts), np.maximum.reduceat(sample, starts)
        chosen = np.argmax((high > low) * rng.random(low.shape, np.float32), axis=1)
        low, high = low[np.arange(len(parents)), chosen], high[np.arange(len(parents)), chosen]
        feature[parents] = drawn[(parents >> level) - TREES, chosen]
        # A node that cannot be split sends everything left, and adds no depth.
        cut[parents] = np.where(high > low, low + (high - low) * rng.random(len(parents)), UNCUT)
        depths += cut[nodes] < UNCUT
        nodes = 2 * nodes + (cells[rows, feature[nodes]] > cut[nodes])
        order = np.argsort(nodes, kind="stable")
        nodes, rows, depths, sample = nodes[order], rows[order], depths[order], sample[order]
    leaves, starts, counts = np.unique(nodes, return_index=True, return_counts=True)
    length = np.zeros(TREES << DEPTH, np.float32)
    length[leaves - (TREES << DEPTH)] = (depths[starts] + usual_depth(counts)) / usual_depth(np.array(size))
    return {"feature": feature, "cut": cut, "length": length}


def usual_depth(count: np.ndarray) -> Floats:
    """The mean depth of a leaf in a random tree of so many points."""
    return np.where(count > 2, 2 * (np.log(np.maximum(count - 1, 1)) + np.euler_gamma - 1 + 1 / count), count - 1.0)
