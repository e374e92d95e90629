"""A candidate beside the live version."""

from dataclasses import dataclass
from typing import Self

from monitoring import monitors
from monitoring.engine.times import Span
from monitoring.models import Monitor
from review.evaluation.differences import Difference, between
from review.evaluation.preview import Facts, Preview
from review.faults import Fault


@dataclass(frozen=True)
class CandidateComparison:
    """On the period that both models have scored and neither was trained on."""

    waiting: Monitor
    live: Preview
    candidate: Preview  # as it would be promoted now

    @classmethod
    def of(cls, live: Monitor, candidate: Monitor, facts: Facts) -> Self:
        start = max(live.takes_over_at, candidate.takes_over_at)
        period = Span(start, max(start, min(live.model.scored_until, candidate.model.scored_until)))
        promoted = monitors.as_promoted(candidate, live)
        return cls(candidate, Preview.of(live, facts, period), Preview.of(promoted, facts, period))

    @property
    def sides(self) -> list[Preview]:
        """Empty if there is nothing to compare them on."""
        return [self.live, self.candidate] if self.live.scored_time and self.candidate.scored_time else []

    @property
    def differences(self) -> list[Difference]:
        return between(self.live.monitor, self.candidate.monitor)

    @property
    def lost(self) -> list[Fault]:
        return self.live.kept_unlike(self.candidate)

    @property
    def gained(self) -> list[Fault]:
        return self.candidate.kept_unlike(self.live)
