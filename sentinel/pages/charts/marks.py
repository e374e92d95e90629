"""What lies along a chart's time axis: episodes, labels, known events and maintenance."""

from typing import Any

from django.db.models import Q, QuerySet

from monitoring.engine.episodes import EpisodeKind
from monitoring.engine.times import Span, micros, moment
from monitoring.models import Asset, Episode
from review.models import Label

TRACKS = {
    EpisodeKind.ANOMALY: "Episodes",
    EpisodeKind.TREND: "Trends",
    EpisodeKind.LIMIT: "Past a limit",
    EpisodeKind.OUTSIDE: "Outside alerts",
}
MOST = 250  # on one track; more cannot be told apart without zooming in


def tracks(asset: Asset, span: Span) -> list[dict[str, Any]]:
    """The tracks that hold anything. A mark is [start, end, tone, text, episode id]."""
    start, end = map(moment, span)
    touching = Q(end__gte=start, start__lte=end)
    episodes = asset.episodes.filter(touching, withdrawn=False).only("asset", "start", "end", "severity")
    episodes = episodes.order_by("-severity")
    labels = Label.objects.current().filter(touching, asset=asset).defer("evidence")
    sources: list[tuple[str, QuerySet[Any], Any]] = [
        *((name, episodes.filter(kind=kind), episode_mark) for kind, name in TRACKS.items()),
        ("Labels", labels.order_by("-end"), lambda label: (label.verdict, describe(label), label.episode_id)),
        ("Known events", asset.events.filter(touching), lambda event: ("bad", event.name or "Known event", None)),
        ("Maintenance", asset.maintenance.filter(touching), lambda period: ("info", period.reason, None)),
    ]
    found = []
    for name, rows, details in sources:
        marks = [[micros(row.start) // 1000, micros(row.end) // 1000, *details(row)] for row in rows[: MOST + 1]]
        if marks:
            found.append({"name": name, "marks": marks[:MOST], "more": len(marks) > MOST})
    return found


def episode_mark(episode: Episode) -> tuple[str, str, int]:
    return episode.band, f"Episode {episode.pk}, {episode.band} severity", episode.pk


def describe(label: Label) -> str:
    kind = label.verdict.capitalize() if label.episode_id else "Missed event"
    return ": ".join(filter(None, [kind, label.reason or label.note[:60]]))
