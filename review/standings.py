"""Each asset's standing, from a fixed number of queries."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum

import numpy as np
from django.db.models import Func, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from monitoring import codec
from monitoring.engine.curve import Curve
from monitoring.engine.episodes import EpisodeKind
from monitoring.engine.frame import Frame, merge
from monitoring.engine.times import DAY, Span, micros
from monitoring.engine.windows import WindowState
from monitoring.health import problems
from monitoring.models import Asset, Monitor, ScoreChunk
from review.cases.rollup import CONFIRMED
from review.follow_up import UNREPAIRED
from review.models import RANK_POINTS, Case, Triage
from review.ongoing import episodes_on
from review.queue import MANY

SPARKLINE_STEPS = 48
RECENT_WINDOWS = 24, 1440  # "recent" is a day, held within this many windows


class Status(Enum):
    """What most needs attention comes first. Not knowing is worse than knowing of an alert."""

    FAILED = "Scoring failed", "bad"
    BEHIND = "Worker behind", "bad"
    SILENT = "Feed silent", "bad"
    STALE = "Feed stale", "bad"
    LIMIT = "Past a limit", "bad"
    ALERT = "In alert", "high"
    UNSCORED = "Not scored", "warn"
    UNTRAINED = "Not trained yet", "info"
    STOPPED = "Stopped", "low"
    WATCHING = "Watching", "good"
    FILES = "No live feed", "low"

    def __init__(self, words: str, tone: str) -> None:
        self.words, self.tone = words, tone


BLIND = {kind: Status[kind.name] for kind in problems.ProblemKind if kind.name in Status.__members__}


@dataclass
class Standing:
    asset: Asset
    problems: list[problems.Problem]
    faults: int = 0  # confirmed cases that are not yet repaired
    open: int = 0  # cases to review; counting stops at MANY
    worst: float = 0
    past_limit: bool = False  # as of its last reading
    # Known only after `add_recent`:
    recent: Span | None = None
    coverage: float | None = None
    sparkline: list[float | None] = field(default_factory=list)
    last_state: int = WindowState.SCORED

    @property
    def blind(self) -> bool:
        """Whether what is happening at the asset now is unknown."""
        return bool(self.problems) and self.problems[0].kind in BLIND

    @property
    def status(self) -> Status:
        asset = self.asset
        if self.blind:
            return BLIND[self.problems[0].kind]
        if self.past_limit and asset.fed_at and not asset.silent:
            return Status.LIMIT
        if not asset.monitor:
            return Status.UNTRAINED
        if not asset.fed_at:
            return Status.FILES
        if self.last_state != WindowState.SCORED:
            return Status.STOPPED if self.last_state == WindowState.STOPPED else Status.UNSCORED
        return Status.ALERT if (asset.intensity or 0) > asset.monitor.rules.threshold else Status.WATCHING

    @property
    def in_alert(self) -> bool:
        return self.status in (Status.LIMIT, Status.ALERT)

    @property
    def current(self) -> bool:
        """Whether the asset's last intensity still holds."""
        scored = self.asset.intensity is not None and self.last_state == WindowState.SCORED
        return self.status in (Status.ALERT, Status.WATCHING) or (self.status is Status.LIMIT and scored)

    @property
    def urgency(self) -> tuple[bool, bool, bool, bool, float, bool]:
        rank = self.worst + RANK_POINTS[self.asset.criticality]
        return self.blind, self.in_alert, bool(self.faults), bool(self.open), rank, bool(self.problems)


def standings(assets: QuerySet[Asset]) -> list[Standing]:
    """The most urgent first, and otherwise by name."""
    found = defaultdict(list)
    for problem in problems.of(assets):
        found[problem.asset.pk].append(problem)
    waiting = Triage.objects.filter(asset=OuterRef("pk"), state=Triage.State.OPEN, asset__retired_at=None)
    cases = Triage.objects.filter(asset=OuterRef(OuterRef("pk")), state=Triage.State.OPEN).values("case").distinct()
    counted = Case.objects.filter(pk__in=cases[:MANY]).values(count=Func("pk", function="COUNT"))
    rows = assets.select_related("group", "monitor").defer("read_options", "first_settings", "monitor__target_json")
    annotated = rows.annotate(cases=Subquery(counted), worst=Subquery(waiting.order_by("-rank").values("severity")[:1]))
    unrepaired = Case.objects.filter(fault__in=UNREPAIRED)
    faulty = Triage.objects.filter(CONFIRMED, case__in=unrepaired).values_list("asset", "case")
    faults = Counter(asset for asset, _ in set(faulty))
    breaches = episodes_on(assets.filter(has_limits=True)).filter(kind=EpisodeKind.LIMIT, muted="")
    past_limit = set(breaches.values_list("asset", flat=True))
    unsorted = (
        Standing(
            asset,
            found[asset.pk],
            faults[asset.pk],
            0 if asset.retired_at else asset.cases,
            asset.worst or 0,
            asset.pk in past_limit,
        )
        for asset in annotated
    )
    return sorted(unsorted, key=lambda standing: standing.urgency, reverse=True)


def cases_to_review(assets: Sequence[Asset]) -> int:
    """One that spans assets counts once. Counting stops at MANY."""
    cases = Triage.objects.filter(asset__in=assets, state=Triage.State.OPEN).values("case")
    return cases.distinct()[:MANY].count()


def recent_span(asset: Asset, monitor: Monitor) -> Span:
    """Up to the last score; for a silent feed up to now, so that its silence counts against its coverage."""
    layout, (least, most) = monitor.model.layout, RECENT_WINDOWS
    end = max(monitor.model.scored_until, layout.floor(micros(timezone.now())) if asset.silent else 0)
    return Span(max(end - min(max(DAY // layout.width, least), most) * layout.width, layout.train_until), end)


def add_recent(page: Sequence[Standing]) -> None:
    """Add what takes reading scores, for the few assets that are shown."""
    monitors = Monitor.objects.select_related("model").in_bulk([row.asset.monitor_id or 0 for row in page])
    trained, wanted = [], Q(pk=None)
    for row in page:
        if monitor := monitors.get(row.asset.monitor_id or 0):
            row.asset.monitor = monitor
            if (span := recent_span(row.asset, monitor)).start < span.end:
                trained.append((row, monitor, span))
                wanted |= Q(model=monitor.model_id, last__gt=span.start)
    chunks = defaultdict(list)
    for model, data in ScoreChunk.objects.filter(wanted).values_list("model", "data"):
        chunks[model].append(codec.decode(data, ["state", "score"]))
    for row, monitor, span in trained:
        summarise(row, monitor, span, merge(chunks[monitor.model_id]).between(*span))


def summarise(row: Standing, monitor: Monitor, span: Span, scores: Frame) -> None:
    width, row.recent = monitor.model.layout.width, span
    windows, states = (span.end - span.start) // width, scores.columns.get("state", np.empty(0))
    row.coverage = float(np.isin(states, [WindowState.SCORED, WindowState.STOPPED]).sum() / windows)
    row.last_state = int(states[-1]) if len(states) and scores.times[-1] == span.end else WindowState.NO_DATA
    curve, steps = Curve.of(scores, width, monitor.rules), min(SPARKLINE_STEPS, windows)
    highs = np.full(steps, np.nan)
    np.fmax.at(highs, (curve.ends - span.start - 1) * steps // (span.end - span.start), curve.intensity)
    row.sparkline = [None if np.isnan(high) else float(high) for high in highs]
