"""A trained detector, with all that detectors have in common: scaling, calibration and storage."""

import json
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
import safetensors.numpy

from monitoring.engine.detectors import DETECTORS
from monitoring.engine.detectors.contract import DIVERGED, Detector, Options, Training, blocks
from monitoring.engine.detectors.scaling import FAR, standardisation, without_wild
from monitoring.engine.errors import Refusal
from monitoring.engine.features import NO_LABELS, Feature, Labels, Scored, State, Windows
from monitoring.engine.frame import Frame
from monitoring.engine.times import Floats, Mask, Times, covered

MIN_WINDOWS = 60
HELD_OUT = 0.25


@dataclass
class Model:
    """Scores are in units of the 99th percentile of `calibration`, so they compare across assets and detectors."""

    name: str
    detector: Detector
    features: tuple[Feature, ...]  # those that training saw; sorted, so that a file's column order changes nothing
    centre: Floats
    scale: Floats
    unit: float = 1.0
    calibration: Frame = field(default_factory=Frame)
    state: State = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        windows: Windows,
        detector: str,
        *,
        labels: Labels = NO_LABELS,
        seed: int = 0,
        options: Options | None = None,
    ) -> "Model":
        if detector not in DETECTORS:
            raise Refusal(f"There is no detector called “{detector}”. Choose one of {', '.join(DETECTORS)}.")
        kind, options = DETECTORS[detector], options or {}
        if unknown := options.keys() - kind.defaults.keys():
            raise Refusal(f"The {detector} detector has no option “{min(unknown)}”. Leave it out.")
        confirmed = covered(windows.ends, labels.confirmed)
        present = np.isfinite(windows.values) & ~confirmed[:, None]
        normal = present.sum(axis=1) > 0
        features = tuple(sorted(compress(windows.features, present.sum(axis=0) >= MIN_WINDOWS // 6)))
        values = windows.values.take(columns(windows, features), axis=1)
        ordinary = np.where(normal[:, None], values, np.nan)
        check_enough(ordinary, normal, confirmed)
        ordinary = without_wild(ordinary)
        centre, scale, floor = standardisation(ordinary, features)
        model = cls(detector, kind(options, {}), features, centre, scale)
        held_out = normal & (np.cumsum(normal) > (1 - HELD_OUT) * normal.sum())
        training = Training(
            values=model.standardise(ordinary),
            faults=model.standardise(values[confirmed]),
            ticks=windows.ends // windows.width,
            floor=floor,
            fitted=normal & ~held_out,
            held_out=held_out,
            confirmed=confirmed,
            benign=normal & covered(windows.ends, labels.benign),
            rng=np.random.default_rng(seed),
        )
        del values, ordinary
        scores = model.detector.fit(training)
        unseen = normal & np.isfinite(scores)
        if not unseen.any() or not all(np.isfinite(array).all() for array in model.detector.weights.values()):
            raise Refusal(DIVERGED)
        model.unit = max(float(np.quantile(scores[unseen], 0.99)), model.detector.least_unit)
        model.calibration = Frame(windows.ends[unseen], {"score": scores[unseen] / model.unit})
        del training
        if state := model.detector.start():
            model.state = model.score(windows, state).state
        return model

    def score(self, windows: Windows, state: State) -> Scored:
        """Score the windows that follow those which `state` has seen. How they are cut into calls changes nothing."""
        state = {name: np.array(part) for name, part in state.items()}
        order, ticks = columns(windows, self.features), windows.ends // windows.width
        back, unknown = np.zeros(len(windows.features), np.intp), np.ones(len(windows.features), bool)
        back[order], unknown[order] = np.arange(len(order)), False
        scores, (deviations, expected, tolerance) = np.empty(len(windows)), np.empty((3, *windows.values.shape))
        for rows in blocks(len(windows), len(order)):
            values = self.standardise(windows.values[rows].take(order, axis=1))
            scored = self.detector.score(values, ticks[rows], state)
            scores[rows], state = scored.scores / self.unit, scored.state
            deviations[rows] = scored.deviations.take(back, axis=-1)
            expected[rows] = (self.centre + scored.expected * self.scale).take(back, axis=-1)
            tolerance[rows] = (scored.tolerance * self.scale).take(back, axis=-1)
        # Nothing is expected of a feature that training never saw, so it is never blamed.
        deviations[:, unknown] = expected[:, unknown] = tolerance[:, unknown] = 0
        return Scored(scores, deviations, expected, tolerance, state)

    def standardise(self, values: Floats) -> Floats:
        standard = values - self.centre
        standard /= self.scale
        return np.clip(standard, -FAR, FAR, out=standard)

    def dumps(self) -> bytes:
        about = {"name": self.name, "options": self.detector.options, "features": self.features, "unit": self.unit}
        arrays = {
            "about": np.frombuffer(json.dumps(about).encode(), np.uint8),
            "centre": self.centre,
            "scale": self.scale,
            "times": self.calibration.times,
            "scores": self.calibration["score"],
            **{f"weights.{name}": array for name, array in self.detector.weights.items()},
            **{f"state.{name}": array for name, array in self.state.items()},
        }
        return safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})

    @classmethod
    def loads(cls, data: bytes) -> "Model":
        arrays = safetensors.numpy.load(data)
        about = json.loads(arrays["about"].tobytes())
        weights, state = (
            {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
            for prefix in ("weights.", "state.")
        )
        detector = DETECTORS[about["name"]](about["options"], weights)
        features = tuple(Feature(*feature) for feature in about["features"])
        calibration = Frame(arrays["times"], {"score": arrays["scores"]})
        return cls(
            about["name"], detector, features, arrays["centre"], arrays["scale"], about["unit"], calibration, state
        )


def columns(windows: Windows, features: tuple[Feature, ...]) -> Times:
    column = {feature: index for index, feature in enumerate(windows.features)}
    return np.array([column[feature] for feature in features], np.intp)


def check_enough(values: Floats, normal: Mask, confirmed: Mask) -> None:
    if normal.sum() < MIN_WINDOWS:
        besides = f", besides {confirmed.sum():,} in confirmed faults" if confirmed.any() else ""
        raise Refusal(
            f"Too little data to train on: {normal.sum():,} usable windows{besides}, and at least {MIN_WINDOWS} are "
            "needed. Choose a longer training period or a shorter window."
        )
    if not (np.fmax.reduce(values) > np.fmin.reduce(values)).any():
        raise Refusal(
            "Every signal is constant in the training period, so there is nothing to learn. "
            "Choose a period in which the machine was running."
        )
