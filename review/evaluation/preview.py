"""What a monitor version, saved or not, would put in the queue: the worker's own code, on the stored scores."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from django.utils import timezone

from monitoring import episodes, monitors, tenures
from monitoring.changes import Change
from monitoring.engine import evaluation, thresholds
from monitoring.engine.curve import Curve
from monitoring.engine.episodes import DetectedEpisode, find_episodes
from monitoring.engine.frame import Frame, merge
from monitoring.engine.rules import Rules
from monitoring.engine.times import BEGINNING, DAY, END, Span, moment, united
from monitoring.models import Asset, Monitor, Signal
from monitoring.muting import Muting
from monitoring.signals import signals_by_name
from monitoring.tenures import Tenure
from review import coverage, faults
from review.faults import Fault

SWEEP_POINTS = 50
ALWAYS = Span(BEGINNING, END)


@dataclass(frozen=True)
class Facts:
    """What people have recorded about an asset. No version changes any of it."""

    asset: Asset
    maintenance: list[Span]
    events: list[Span]
    labelled: coverage.Tracks
    signals: dict[str, Signal]
    lead: int = DAY

    @classmethod
    def of(cls, asset: Asset) -> Self:
        return cls(
            asset,
            maintenance=[period.span for period in asset.maintenance.all()],
            events=[event.span for event in asset.events.all()],
            labelled=faults.labelled(asset),
            signals=signals_by_name(asset),
        )

    @cached_property
    def confirmed(self) -> list[Fault]:
        """Disputed time counts too: losing it should be a choice."""
        return [fault for stretches in self.labelled.values() for fault in faults.confirmed(stretches)]


class Raised(NamedTuple):
    episode: DetectedEpisode
    by: Monitor | None


def on_grid(curve: Curve, width: int) -> Frame:
    """The intensity as scores of windows of another width, each with the highest that falls in it."""
    parts = -(-curve.width // width)
    ends = (curve.ends[:, None] - np.arange(parts)[::-1] * width).ravel()
    grid, firsts = np.unique(-(-ends // width) * width, return_index=True)
    return Frame(grid, {"score": np.maximum.reduceat(np.repeat(curve.intensity, parts), firsts)})


def joined(curves: list[Curve]) -> Curve:
    """Several models' intensities as one, in windows of the last one's width."""
    *earlier, latest = curves
    if not any(len(curve.ends) for curve in earlier):
        return latest
    scores = merge([on_grid(curve, latest.width) for curve in curves if len(curve.ends)])
    return Curve.of(scores, latest.width, Rules(span=0), latest.horizon)


@dataclass(frozen=True)
class Preview:
    """Earlier models' episodes count as they are stored: only maintenance and the cut change those."""

    monitor: Monitor
    facts: Facts
    period: Span
    own_curve: Curve  # of the version's own model
    curve: Curve  # of all the period
    earlier: list[Raised]

    @classmethod
    def of(cls, monitor: Monitor, facts: Facts, within: Span = ALWAYS) -> Self:
        held = tenures.of(monitor, within.start)
        period = Span(max(within.start, held[0].span.start), min(within.end, held[-1].scored.end))
        curves = [Tenure(by, Span(span.start, min(span.end, within.end))).curve(period.start) for by, span in held]
        stored = episodes.detected(facts.asset).filter(
            start__gte=moment(period.start), end__lte=moment(monitor.takes_over_at)
        )
        earlier = [Raised(each.detected, each.monitor) for each in episodes.with_monitors(stored.order_by("start"))]
        return cls(monitor, facts, period, curves[-1], joined(curves), earlier)

    @property
    def scored_time(self) -> int:
        return len(self.curve.ends) * self.curve.width

    @cached_property
    def raised(self) -> list[Raised]:
        """In order of time, muted or not."""
        own = find_episodes(self.own_curve, self.monitor.rules)
        return [*self.earlier, *(Raised(episode, self.monitor) for episode in own)]

    @cached_property
    def reasons(self) -> list[str]:
        """Why each would stay out of the queue, if it would."""
        muting = Muting(self.facts.maintenance, episodes.cut_of(self.facts.asset, self.monitor))
        return [muting.reason(*each) for each in self.raised]

    @cached_property
    def unmuted(self) -> list[Raised]:
        return [each for each, reason in zip(self.raised, self.reasons, strict=True) if not reason]

    @cached_property
    def episodes(self) -> list[DetectedEpisode]:
        return [each.episode for each in self.unmuted]

    @property
    def muted(self) -> Counter[str]:
        return Counter(filter(None, self.reasons))

    @cached_property
    def result(self) -> evaluation.Evaluation:
        return evaluation.evaluate(self.curve, self.episodes, self.facts.events, self.facts.lead)

    @cached_property
    def chance(self) -> float:
        return evaluation.chance_preceded(self.curve, self.episodes, self.facts.events, self.facts.lead)

    @cached_property
    def faults(self) -> list[Fault]:
        start, end = self.period
        return [fault for fault in self.facts.confirmed if fault.span.end > start and fault.span.start < end]

    @cached_property
    def kept(self) -> list[Fault]:
        """The confirmed faults on which an episode lies."""
        covered = united(Span(episode.start, episode.end) for episode in self.episodes)
        ends = [span.end for span in covered]
        following = ((fault, bisect_right(ends, fault.span.start)) for fault in self.faults)
        return [fault for fault, index in following if index < len(covered) and covered[index].start < fault.span.end]

    def kept_unlike(self, other: "Preview") -> list[Fault]:
        also = set(other.kept)
        return [fault for fault in self.kept if fault not in also]

    @cached_property
    def verdicts(self) -> Counter[str]:
        """How the queue would judge the episodes, from the labels there are. What they do not cover is unreviewed."""
        verdicts, now = Counter[str](), timezone.now()
        for episode, by in self.unmuted:
            parts = coverage.within(self.facts.labelled[episode.kind, ""], Span(episode.start, episode.end))
            judgement = coverage.judge(parts, episode, by, now)
            verdicts[judgement.verdict if judgement.settled else "unreviewed"] += 1
        return verdicts

    @cached_property
    def calibration(self) -> Curve:
        return Curve.of(self.monitor.model.calibration, self.curve.width, self.monitor.rules)

    def with_rules_of(self, version: Monitor) -> "Preview":
        """Another version of the same model."""
        new, old = version.rules, self.monitor.rules
        if (new.kernel, new.span) == (old.kernel, old.span):
            return replace(self, monitor=version)
        return Preview.of(version, self.facts)

    def sweep(self) -> list["Preview"]:
        """The same rules at other thresholds, from within ordinary scores to one that nothing reaches."""
        lowest = float(np.clip(np.percentile(self.calibration.intensity, 90), 0.05, 1))
        grid = thresholds.grid(self.own_curve, lowest, SWEEP_POINTS).tolist()
        return [self.with_rules_of(monitors.draft(self.monitor, Change(rules={"threshold": each}))) for each in grid]
