"""Which version speaks for which time. A new model takes over at a moment, and earlier ones keep the time before."""

from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

from monitoring.engine.curve import Curve
from monitoring.engine.episodes import DetectedEpisode, Ending
from monitoring.engine.rules import Rules
from monitoring.engine.times import BEGINNING, END, Span
from monitoring.models import Monitor


class Tenure(NamedTuple):
    monitor: Monitor
    span: Span  # the latest tenure runs to END

    @property
    def scored(self) -> Span:
        """The part that its model has scored, in whole windows."""
        model = self.monitor.model
        return Span(self.span.start, max(self.span.start, model.layout.floor(min(self.span.end, model.scored_until))))

    def curve(self, after: int = BEGINNING) -> Curve:
        return self.monitor.model.curve(self.monitor.rules, max(after, self.span.start), self.scored.end)

    def handed_over(self, found: list[DetectedEpisode]) -> list[DetectedEpisode]:
        """What is open when the next model takes over ends there."""
        if self.span.end == END:
            return found
        return [each._replace(ending=Ending.SUPERSEDED) if each.ending is Ending.ONGOING else each for each in found]


def of(version: Monitor, after: int = BEGINNING) -> list[Tenure]:
    """With `version` live, the tenures that reach past `after`, in order of time."""
    tenures = [Tenure(version, Span(version.takes_over_at, END))]
    until = version.takes_over_at
    while until > after and version.predecessor:
        version = version.predecessor
        if version.takes_over_at < until:
            tenures.append(Tenure(version, Span(version.takes_over_at, until)))
            until = version.takes_over_at
    return tenures[::-1]


def find_alike(one: Rules, other: Rules) -> bool:
    """Whether two sets of rules give the same episodes. A severity cut only mutes some."""
    return replace(one, severity_cut=other.severity_cut) == other


def first_difference(old: Monitor, new: Monitor) -> int:
    """From when two versions give different episodes; END if they never do."""
    for before, after in zip_longest(of(old), of(new)):
        if before is None or after is None:
            return (before or after).span.start
        same_model = (before.monitor.model_id, before.span.start) == (after.monitor.model_id, after.span.start)
        if not same_model or not find_alike(before.monitor.rules, after.monitor.rules):
            return min(before.span.start, after.span.start)
    return END
