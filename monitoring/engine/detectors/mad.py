"""Median and median absolute deviation."""

import numpy as np

from monitoring.engine.detectors.contract import WIDE, Detector, Training
from monitoring.engine.features import Scored, State
from monitoring.engine.scaling import quantile
from monitoring.engine.times import Floats, Times


class MedianDeviation(Detector):
    """How far the features are from their training medians. It has no memory, so it sees neither drift as
    ordinary nor a broken relation as odd; it suits slow signals with one operating point."""

    least_unit = 4.0

    def fit(self, training: Training) -> Floats:
        self.learn(training)
        return np.where(training.held_out, self.score(training.values, training.ticks, {}).scores, np.nan)

    def learn(self, training: Training) -> None:
        distance = np.abs(training.values)  # standardised values are centred on the median
        # The MAD of a signal that rests in one state is zero, or nearly: its ordinary range then sets the scale.
        spread = np.maximum(1.4826 * quantile(distance[training.fitted], 0.5), quantile(distance, 0.999) / WIDE)
        self.weights["spread"] = np.maximum(spread, training.floor)

    def score(self, values: Floats, ticks: Times, state: State) -> Scored:
        spread = self.weights["spread"]
        squares = values / spread
        np.fmax(np.square(squares, out=squares), 0, out=squares)
        # Fourth powers, so that one deviant feature is not lost among hundreds of calm ones. The score stays a
        # square: with no averaging to narrow the noise, twice the ordinary distance would be too much to ask.
        scores = np.sqrt(np.einsum("ij,ij->i", squares, squares))
        return Scored(scores, squares, np.zeros(values.shape), np.full(values.shape, WIDE * spread), state)
