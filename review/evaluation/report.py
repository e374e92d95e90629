"""The evaluation of an asset's live monitor, for the page and the command alike."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from monitoring import tenures
from monitoring.engine import evaluation
from monitoring.engine.episodes import DetectedEpisode
from monitoring.engine.frame import Frame
from monitoring.engine.rules import Rules
from monitoring.engine.times import END, SECOND, Span, iso, micros
from monitoring.engine.windows import MIN_COVERAGE, WindowState
from monitoring.models import Monitor
from monitoring.tenures import Tenure
from review.capacity import in_words
from review.evaluation.preview import Facts, Preview
from review.wording import percent

TOP = 10


class SignalCoverage(NamedTuple):
    signal: str
    share: float  # of all the period's windows, those in which it had enough readings
    missing: int  # windows in which other signals arrived, and it fell short


class Imputation(NamedTuple):
    windows: int  # scored although a signal was missing
    share: float
    ranks: list[tuple[DetectedEpisode, int | None]]  # see `ranks_without_imputation`; empty if nothing can be compared

    @property
    def top(self) -> list[tuple[DetectedEpisode, int | None]]:
        return self.ranks[:TOP]

    @property
    def vanished(self) -> int:
        return sum(rank is None for _, rank in self.ranks)

    @property
    def top_moved(self) -> int:
        return sum(rank != place for place, (_, rank) in enumerate(self.top, 1))

    @property
    def verdict(self) -> str:
        if not self.windows:
            return "No window was scored with a signal missing, so imputation changes nothing."
        if self.share == 1:
            return "A signal was missing in every scored window, so there is no ranking without imputation to compare."
        scope = f"A signal was missing in {self.windows:,} of the scored windows ({percent(self.share)})."
        if not self.top_moved and not self.vanished:
            return f"{scope} Leaving them out would remove no episode, and change none of the top {TOP} places."
        return (
            f"{scope} Leaving them out would change {self.top_moved} of the top {len(self.top)} places, "
            f"and remove {self.vanished:,} of {len(self.ranks):,} episodes."
        )


class Hindsight(NamedTuple):
    """What was chosen with the episodes up to `until` in view, so that their figures are no forecast."""

    choice: str
    until: int


def figures(preview: Preview) -> dict[str, Any]:
    result = {name: value for name, value in vars(preview.result).items() if name != "outcomes"}
    return {"threshold": preview.monitor.rules.threshold, **result, "chance_preceded": preview.chance}


@dataclass(frozen=True)
class MonitorReport:
    preview: Preview

    @classmethod
    def of(cls, monitor: Monitor, lead: int, events: list[Span] | None = None) -> Self:
        """Without `events`, against those that are stored for the asset."""
        facts = Facts.of(monitor.asset)
        return cls(Preview.of(monitor, replace(facts, lead=lead, events=facts.events if events is None else events)))

    @cached_property
    def tenures(self) -> list[Tenure]:
        return tenures.of(self.preview.monitor)

    @cached_property
    def scores(self) -> list[Frame]:
        """Of each tenure."""
        return [tenure.monitor.model.scores(*tenure.scored) for tenure in self.tenures]

    @property
    def windows(self) -> int:
        return sum((each.scored.end - each.scored.start) // each.monitor.model.layout.width for each in self.tenures)

    @cached_property
    def states(self) -> Counter[WindowState]:
        """How many windows are in each. Those in a gap are not stored."""
        stored = sum(np.bincount(each["state"], minlength=len(WindowState)) for each in self.scores if len(each))
        counts = Counter(dict(zip(WindowState, np.broadcast_to(stored, len(WindowState)).tolist(), strict=True)))
        counts[WindowState.NO_DATA] += self.windows - counts.total()
        return counts

    @property
    def coverage(self) -> float:
        return self.states[WindowState.SCORED] / max(self.windows, 1)

    @property
    def unscored(self) -> dict[str, int]:
        """How many windows went unscored, by reason."""
        reasons = [state for state in WindowState if self.states[state] and state != WindowState.SCORED]
        return {state.name.lower().replace("_", " "): self.states[state] for state in reasons}

    @cached_property
    def signals(self) -> list[SignalCoverage]:
        """The worst first."""
        enough, short = Counter[str](), Counter[str]()
        for tenure in self.tenures:
            model, period = tenure.monitor.model, tenure.scored
            enough.update(dict.fromkeys(names := [spec.name for spec in model.layout.modelled], 0))
            for frame in model.window_chunks.history(*period, columns=["coverage"]).frames(*period):
                counts = (frame["coverage"] >= MIN_COVERAGE).sum(axis=0)
                arrived = frame["coverage"].any(axis=1).sum()
                enough.update(dict(zip(names, counts.tolist(), strict=True)))
                short.update(dict(zip(names, (arrived - counts).tolist(), strict=True)))
        rows = [SignalCoverage(name, count / max(self.windows, 1), short[name]) for name, count in enough.items()]
        return sorted(rows, key=lambda row: row.share)

    @cached_property
    def imputation(self) -> Imputation:
        """Of the live model."""
        monitor, curve, scores = self.preview.monitor, self.preview.own_curve, self.scores[-1]
        imputed = int((~np.isnan(scores["score"]) & (scores["missing"] > 0)).sum()) if len(scores) else 0
        ranks = []
        if 0 < imputed < len(curve.ends):
            own = [episode for episode, by in self.preview.unmuted if by is monitor]
            ranks = evaluation.ranks_without_imputation(scores, curve, monitor.rules, own)
        return Imputation(imputed, imputed / max(len(curve.ends), 1), ranks)

    @cached_property
    def hindsight(self) -> Hindsight | None:
        monitor, group = self.preview.monitor, self.preview.facts.asset.group
        choices = []
        if monitor.scored_until > monitor.takes_over_at:
            if monitor.rules.severity_cut:
                choices.append(Hindsight("The severity cut was set", monitor.scored_until))
            if monitor.target and monitor.target.kind == "capacity":
                choice = f"The threshold was set from a capacity of {in_words(monitor.target.amount)}"
                choices.append(Hindsight(choice, monitor.scored_until))
            elif not monitor.target and not tenures.find_alike(monitor.rules, Rules()):
                what = "rules were" if monitor.rules.threshold == Rules.threshold else "threshold was"
                choices.append(Hindsight(f"The {what} set by hand", monitor.scored_until))
        if group and group.severity_cut and group.cut_at and micros(group.cut_at) > self.preview.period.start:
            until = min(micros(group.cut_at), self.preview.period.end)
            choices.append(Hindsight("The group's severity cut was set", until))
        return max(choices, key=lambda choice: choice.until, default=None)

    @cached_property
    def afterwards(self) -> Preview | None:
        """The part of the period that came after that choice, if there is one."""
        if not self.hindsight or self.hindsight.until >= self.preview.period.end:
            return None
        return Preview.of(self.preview.monitor, self.preview.facts, Span(self.hindsight.until, END))

    def as_json(self) -> dict[str, Any]:
        preview, imputation = self.preview, self.imputation
        return figures(preview) | {
            "coverage": self.coverage,
            "monitor_version": preview.monitor.number,
            "period_start": iso(preview.period.start),
            "period_end": iso(preview.period.end),
            "tuned_on_this_period": bool(self.hindsight),
            "muted_episodes": preview.muted.total(),
            "unscored_windows": self.unscored,
            "signal_coverage": {row.signal: row.share for row in self.signals},
            "imputation": {
                "windows": imputation.windows,
                "top_episodes_moved": imputation.top_moved,
                "episodes_vanished": imputation.vanished,
            },
            "outcomes": [
                {
                    "start": iso(outcome.event.start),
                    "end": iso(outcome.event.end),
                    "monitored": outcome.monitored,
                    "found": outcome.found,
                    "delay_seconds": None if outcome.delay is None else outcome.delay / SECOND,
                    "lead_seconds": None if outcome.lead is None else outcome.lead / SECOND,
                }
                for outcome in preview.result.outcomes
            ],
            "sweep": list(map(figures, preview.sweep())),
        }
