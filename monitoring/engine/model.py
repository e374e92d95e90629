"""A trained detector, with all that detectors have in common: scaling, calibration and storage."""

import json
from dataclasses import dataclass, field

import numpy as np
import safetensors.numpy

from monitoring.engine.detectors import DETECTORS
from monitoring.engine.detectors.contract import Detector, Options, Training
from monitoring.engine.detectors.scaling import FAR, standardisation
from monitoring.engine.errors import Refusal
from monitoring.engine.features import NO_LABELS, Feature, Labels, Scored, State, Windows
from monitoring.engine.frame import Frame
from monitoring.engine.times import Floats, Mask, covered

MIN_WINDOWS = 60
HELD_OUT = 0.25


@dataclass
class Model:
    """Scores are in units of the 99th percentile of `calibration`, so they compare across assets and detectors."""

    name: str
    detector: Detector
    features: tuple[Feature, ...]  # sorted, so that the order of a file's columns changes nothing
    centre: Floats  # NaN for a feature that training never saw, which is then never scored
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
        features = tuple(sorted(windows.features))
        values = arrange(windows.values, windows.features, features)
        confirmed = covered(windows.ends, labels.confirmed)
        normal = ~confirmed & np.isfinite(values).any(axis=1)
        check_enough(values[normal], confirmed)
        held_out = normal & (np.cumsum(normal) > (1 - HELD_OUT) * normal.sum())
        centre, scale, floor = standardisation(values[normal])
        centre[np.isnan(values[normal]).all(axis=0)] = np.nan
        model = cls(detector, kind(options, {}), features, centre, scale)
        benign = covered(windows.ends, labels.benign) & normal
        ticks, rng = windows.ends // windows.width, np.random.default_rng(seed)
        fitted = normal & ~held_out
        model.detector.fit(Training(model.standardise(values), ticks, floor, fitted, held_out, confirmed, benign, rng))
        scored = model.score(windows, model.detector.start())
        scores = scored.scores[held_out]
        model.unit = float(np.quantile(scores, 0.99)) or 1.0
        model.calibration = Frame(windows.ends[held_out], {"score": scores / model.unit})
        model.state = scored.state
        return model

    def score(self, windows: Windows, state: State) -> Scored:
        shape = windows.values.shape
        if not len(windows):
            return Scored(np.empty(0), np.empty(shape), np.empty(shape), np.empty(shape), state)
        values = self.standardise(arrange(windows.values, windows.features, self.features))
        own_state = {name: np.array(part) for name, part in state.items()}
        scored = self.detector.score(values, windows.ends // windows.width, own_state)
        expected = np.nan_to_num(self.centre) + scored.expected * self.scale
        deviations, expected, tolerance = (
            np.broadcast_to(arrange(matrix, self.features, windows.features), shape)
            for matrix in (scored.deviations, expected, scored.tolerance * self.scale)
        )
        return Scored(scored.scores / self.unit, deviations, expected, tolerance, scored.state)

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


def arrange(matrix: Floats, given: tuple[Feature, ...], wanted: tuple[Feature, ...]) -> Floats:
    column = {feature: index for index, feature in enumerate(given)}
    return matrix.take([column[feature] for feature in wanted], axis=-1)


def check_enough(values: Floats, confirmed: Mask) -> None:
    if len(values) < MIN_WINDOWS:
        besides = f", besides {confirmed.sum():,} in confirmed faults" if confirmed.any() else ""
        raise Refusal(
            f"Too little data to train on: {len(values):,} usable windows{besides}, and at least {MIN_WINDOWS} are "
            "needed. Choose a longer training period or a shorter window."
        )
    if not (np.fmax.reduce(values) > np.fmin.reduce(values)).any():
        raise Refusal(
            "Every signal is constant in the training period, so there is nothing to learn. "
            "Choose a period in which the machine was running."
        )
