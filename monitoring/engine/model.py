"""A trained detector, with all that detectors have in common: cleaning, standby, scaling, calibration and storage."""

import json
from dataclasses import asdict, dataclass, field
from itertools import compress

import numpy as np
import safetensors.numpy

from monitoring.engine import cleaning
from monitoring.engine.cleaning import LeftOut
from monitoring.engine.clock import baseline_period, run_starts
from monitoring.engine.constants import BASELINE_PERIODS, CONSTANT_BOUND
from monitoring.engine.detectors import DETECTORS
from monitoring.engine.detectors.contract import DIVERGED, Detector, Options, Training, blocks
from monitoring.engine.errors import Refusal
from monitoring.engine.features import NO_LABELS, Changes, Feature, Labels, Scored, State, Windows
from monitoring.engine.frame import Frame
from monitoring.engine.groups import related_groups
from monitoring.engine.scaling import FAR, standardisation, zero_filled
from monitoring.engine.standard_units import put_back, standardised
from monitoring.engine.standby import Standby, find_standby
from monitoring.engine.times import Floats, Mask, Times, covered, selection

FORMAT = 3
"""Of stored models and their states. One of another format cannot score, and must be trained again."""

MIN_WINDOWS = 60
HELD_OUT = 0.25
REPLAYED_BLOCKS = 8  # of training, scored at a time for the state that they leave
REPLAYED_PERIODS, LEAST_REPLAYED = 3 * BASELINE_PERIODS, 10_000  # periods and windows: no state remembers more


@dataclass
class Model:
    """A score of 1 is the top of ordinary, so scores compare across assets and detectors."""

    name: str
    detector: Detector
    features: tuple[Feature, ...]  # those that training saw, in an order that a file's columns do not change
    centre: Floats = field(default_factory=lambda: np.empty(0))
    scale: Floats = field(default_factory=lambda: np.empty(0))
    bound: Floats = field(default_factory=lambda: np.empty(0))  # of each standardised feature
    unit: float = 1.0
    calibration: Frame = field(default_factory=Frame)  # the scores of training windows that were not fitted on
    state: State = field(default_factory=dict)
    standby: Standby | None = None
    left_out: list[LeftOut] = field(default_factory=list)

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
        confirmed = covered(windows.ends, labels.confirmed)
        healthy = selection(~confirmed)
        counts = np.isfinite(windows.values[healthy]).sum(axis=0)
        learner, seen = untrained(detector, options or {}), compress(windows.features, counts >= MIN_WINDOWS // 6)
        features = tuple(sorted(each for each in seen if learner.takes_drivers or each.signal not in windows.drivers))
        model = cls(detector, learner, features)
        values = windows.values.take(model.columns(windows), axis=1)
        check_enough(values[healthy][:, selection(~model.among(windows.drivers))], int(confirmed.sum()))
        groups = related_groups(values[healthy], model.among(windows.formulas))
        if len(groups) > 1:
            model.features = tuple(features[column] for column in np.concatenate(groups))
            values = windows.values.take(model.columns(windows), axis=1)
        running = selection(model.learn_standby(values, windows, confirmed))
        group_edges = np.cumsum([0, *map(len, groups)])
        training = model.clean(values[running], windows.take(running), group_edges, labels, seed)
        del values
        scores = model.detector.fit(training)
        unseen = (training.fitted | training.held_out) & np.isfinite(scores)
        if not unseen.any() or not all(np.isfinite(array).all() for array in model.detector.weights.values()):
            raise Refusal(DIVERGED)
        model.unit = model.detector.unit(scores[unseen])
        model.calibration = Frame(windows.ends[running][unseen], {"score": scores[unseen] / model.unit})
        del training
        model.state = model.detector.start()
        if model.state:
            model.replay(windows)
        return model

    def replay(self, windows: Windows) -> None:
        """Take on the state that the end of training leaves."""
        count = max(REPLAYED_PERIODS * baseline_period(windows.width) // windows.width, LEAST_REPLAYED)
        latest = windows.take(slice(-count, None))
        for rows in blocks(len(latest), len(self.features) // REPLAYED_BLOCKS + 1):
            self.state = self.score(latest.take(rows), self.state).state

    def learn_standby(self, values: Floats, windows: Windows, confirmed: Mask) -> Mask:
        """Returns the windows in which the machine runs. Standby counts only if it leaves enough of them."""
        healthy = selection(~confirmed)
        standby = find_standby(values[healthy], self.features, windows.ends[healthy], windows.width)
        if standby:
            running = ~standby.excused(values, windows.ends, {}) & ~standby.idle(values)
            if (running & ~confirmed).sum() >= 2 * MIN_WINDOWS:
                self.standby = standby
                return running
        return np.ones(len(values), bool)

    def clean(self, values: Floats, windows: Windows, group_edges: Times, labels: Labels, seed: int) -> Training:
        """Leave out wild values, then the stretches that a first fit finds anomalous. Benign time always stays."""
        confirmed, benign = covered(windows.ends, labels.confirmed), covered(windows.ends, labels.benign)
        resolution = np.array([windows.resolution.get(feature, 0.0) for feature in self.features])
        ordinary = np.where(confirmed[:, None], np.nan, values)
        wild = cleaning.wild_values(ordinary, resolution) & ~benign[:, None]
        ordinary[wild] = np.nan
        self.centre, self.scale, floor = standardisation(ordinary, self.features, resolution)
        self.bound = np.where(np.fmax.reduce(ordinary) > np.fmin.reduce(ordinary), FAR, CONSTANT_BOUND)
        standard = self.standardise(ordinary)
        del ordinary

        def training() -> Training:
            normal = ~np.isnan(standard).all(axis=1)
            held_out = normal & (np.cumsum(normal) > (1 - HELD_OUT) * normal.sum())
            return Training(
                values=standard,
                faults=self.standardise(values[confirmed]),
                ticks=windows.ends // windows.width,
                width=windows.width,
                floor=floor,
                fitted=normal & ~held_out,
                held_out=held_out,
                confirmed=confirmed,
                benign=normal & benign,
                rng=np.random.default_rng(seed),
                group_edges=group_edges,
                drivers=self.among(windows.drivers),
            )

        whole = training()
        anomalous = cleaning.anomalous_windows(self.detector.screen(whole)) & ~benign
        standard[anomalous] = np.nan
        self.left_out = cleaning.report(values, self.features, windows.ends, windows.width, wild, anomalous)
        return training() if anomalous.any() else whole

    def score(self, windows: Windows, state: State) -> Scored:
        """Score the windows that follow those which `state` has seen. How they are cut into calls changes nothing."""
        state = {name: np.array(part) for name, part in state.items()}
        columns, drivers = self.columns(windows), self.among(windows.drivers)
        # Drivers, and features that training never saw, are never blamed: whatever they do is expected.
        source = np.full(len(windows.features), -1)
        source[columns] = np.where(drivers, -1, np.arange(len(columns)))
        in_order = np.array_equal(columns, np.arange(len(source)))
        scores, (deviations, expected, tolerance) = np.empty(len(windows)), np.empty((3, *windows.values.shape))
        changes = Changes(*np.zeros((4, len(windows))), *np.zeros((2, *windows.values.shape), np.float32))
        zeros, ones = np.zeros(len(columns)), np.ones(len(columns))

        def as_modelled(rows: slice | Times | Mask) -> Floats:
            return windows.values[rows] if in_order else windows.values[rows].take(columns, axis=1)

        def as_given(matrix: Floats) -> Floats:
            return matrix.take(source, axis=-1)

        excused = np.zeros(len(windows), bool)
        if self.standby:
            # On standby a window has a score only if something is far outside all that training saw.
            excused = self.standby.excused(as_modelled(slice(None)), windows.ends, state)
            low, high = self.standby.limits
            beyond = self.standby.beyond(as_modelled(excused)).clip(max=FAR) * ~drivers
            scores[excused] = np.where(beyond.max(axis=1) > 1, beyond.max(axis=1), np.nan)
            answers = beyond, (low + high) / 2, (high - low) / 2
            deviations[excused], expected[excused], tolerance[excused] = map(as_given, answers)
            changes.trend[excused] = np.nan
        running = np.flatnonzero(~excused)
        # A detector with a baseline would have to cut a block at each new period, and join its answers again.
        periods = run_starts((windows.ends[running] - 1) // baseline_period(windows.width))
        for block in blocks(len(running), len(columns), periods.tolist()):
            rows = running[block] if self.standby else block
            ticks = windows.ends[rows] // windows.width
            scored = self.detector.score(self.standardise(as_modelled(rows)), ticks, state)
            scores[rows], state = scored.scores / self.unit, scored.state
            put_back(scored.deviations, zeros, ones, source, running[block], deviations)
            put_back(scored.expected, self.centre, self.scale, source, running[block], expected)
            put_back(scored.tolerance, zeros, self.scale, source, running[block], tolerance)
            if found := scored.changes:
                for whole, part in zip(changes[:4], found[:4], strict=True):
                    whole[rows] = part
                if found.trend.any():
                    with np.errstate(over="ignore"):  # an offset that is too large for float32 becomes infinite
                        changes.offsets[rows] = as_given(found.offsets * self.scale) * (source >= 0)
                    changes.trend_deviations[rows] = as_given(found.trend_deviations) * (source >= 0)
        unjudged = np.flatnonzero(source < 0)
        deviations[:, unjudged] = tolerance[:, unjudged] = 0
        expected[:, unjudged] = zero_filled(windows.values[:, unjudged])
        return Scored(scores, deviations, expected, tolerance, state, changes)

    def columns(self, windows: Windows) -> Times:
        column = {feature: index for index, feature in enumerate(windows.features)}
        return np.array([column[feature] for feature in self.features], np.intp)

    def among(self, signals: frozenset[str]) -> Mask:
        return np.array([feature.signal in signals for feature in self.features], bool)

    def standardise(self, values: Floats) -> Floats:
        return standardised(np.ascontiguousarray(values), self.centre, self.scale, self.bound)

    def dumps(self) -> bytes:
        """What scoring needs. The calibration would be most of it, and is stored apart."""
        about = {
            "format": FORMAT,
            "name": self.name,
            "options": self.detector.options,
            "features": self.features,
            "unit": self.unit,
            "left_out": [asdict(stretch) for stretch in self.left_out],
        }
        arrays = {
            "about": np.frombuffer(json.dumps(about).encode(), np.uint8),
            "centre": self.centre,
            "scale": self.scale,
            "bound": self.bound,
        }
        standby = asdict(self.standby) if self.standby else {}
        for prefix, parts in (("weights", self.detector.weights), ("state", self.state), ("standby", standby)):
            arrays |= {f"{prefix}.{name}": array for name, array in parts.items()}
        return safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})

    @classmethod
    def loads(cls, data: bytes) -> "Model":
        arrays = safetensors.numpy.load(data)
        about = json.loads(arrays["about"].tobytes())
        if about.get("format") != FORMAT:  # release 0.1.0 wrote no number
            raise Refusal("This model was trained by another release of Sentinel, and cannot score. Train it again.")
        weights, state, standby = (
            {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
            for prefix in ("weights.", "state.", "standby.")
        )
        return cls(
            name=about["name"],
            detector=DETECTORS[about["name"]](about["options"], weights),
            features=tuple(Feature(*feature) for feature in about["features"]),
            centre=arrays["centre"],
            scale=arrays["scale"],
            bound=arrays["bound"],
            unit=about["unit"],
            state=state,
            standby=Standby(**standby) if standby else None,
            left_out=[LeftOut(**stretch) for stretch in about["left_out"]],
        )


def untrained(detector: str, options: Options) -> Detector:
    if detector not in DETECTORS:
        raise Refusal(f"There is no detector called “{detector}”. Choose one of {', '.join(DETECTORS)}.")
    if unknown := options.keys() - DETECTORS[detector].defaults.keys():
        raise Refusal(f"The {detector} detector has no option “{min(unknown)}”. Leave it out.")
    return DETECTORS[detector](options, {})


def check_enough(values: Floats, confirmed: int) -> None:
    if (count := int(np.isfinite(values).any(axis=1).sum())) < MIN_WINDOWS:
        besides = f", besides {confirmed:,} in confirmed faults" if confirmed else ""
        raise Refusal(
            f"Too little data to train on: {count:,} usable windows{besides}, and at least {MIN_WINDOWS} are "
            "needed. Choose a longer training period or a shorter window."
        )
    if not (np.fmax.reduce(values) > np.fmin.reduce(values)).any():
        raise Refusal(
            "Every signal is constant in the training period, so there is nothing to learn. "
            "Choose a period in which the machine was running."
        )
