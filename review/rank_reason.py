"""Where an episode ranks, and why."""

import numpy as np
from django.contrib.humanize.templatetags.humanize import ordinal

from monitoring.engine.episodes import EpisodeKind, severity
from monitoring.models import Episode
from review.models import RANK_POINTS, Triage
from review.wording import duration, number

COUNTED = 100  # below this place, the exact one says little and costs more to count
LENGTH_COUNTS = 8  # points of severity


def rank_reason(episode: Episode) -> str:
    points = RANK_POINTS[episode.asset.criticality]
    if not points or episode.withdrawn:
        return reason_in_episode(episode)
    effect = f"adds {points} points" if points > 0 else f"takes {-points} points off"
    return f"{reason_in_episode(episode)} The asset’s {episode.asset.criticality} criticality {effect}."


def reason_in_episode(episode: Episode) -> str:
    worse = Triage.objects.filter(rank__gt=episode.triage.rank).exclude(state=Triage.State.WITHDRAWN)
    place = worse[:COUNTED].count() + 1
    rank = f"Ranks {ordinal(place)} of all episodes" if place <= COUNTED else f"Ranks below the top {COUNTED}"
    if episode.kind == EpisodeKind.LIMIT:
        if episode.withdrawn:
            return "No longer ranked: the limit or the readings have changed since."
        return f"{rank}: a passed limit is always critical."
    if not episode.monitor:
        return f"Raised by {episode.source}. {rank}, by the severity that it was given."
    if episode.kind == EpisodeKind.TREND:
        return f"A lasting change from the healthy machine, after allowing for the other signals. {rank}."
    length = duration(episode.end - episode.start)
    peak = f"{number(episode.peak_intensity / episode.monitor.rules.threshold, 2)} times the threshold"
    if episode.withdrawn:
        return f"No longer ranked: under {episode.monitor} it lasted {length} and peaked at {peak}."
    if episode.band == "low":
        return f"{rank}, with low severity: it lasted {length} and peaked at {peak}."
    if episode.severity - severity(np.array(episode.peak_intensity), np.array(0.0)) > LENGTH_COUNTS:
        return f"{rank}, for both its peak, {peak}, and its length, {length}."
    return f"{rank}, mainly for its peak: {peak}, within {length}."
