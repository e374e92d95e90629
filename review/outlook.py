"""When an ongoing trend will reach a limit, for pages, notifications and the API alike."""

from datetime import timedelta
from typing import Any, NamedTuple

from monitoring import episodes, limits
from monitoring.engine.episodes import Ending, EpisodeKind
from monitoring.engine.limits import Limit
from monitoring.engine.outlook import LEAST_DAYS, Course, Forecast, forecast
from monitoring.engine.times import DAY, END, iso, micros
from monitoring.models import Episode, LimitCheck, Signal
from review.wording import local, number

PRESSING = [Course.REACHED, Course.APPROACHING, Course.DISTANT, Course.LEVEL, Course.UNKNOWN, Course.RECEDING]


class Outlook(NamedTuple):
    signal: Signal
    limit: Limit
    forecast: Forecast
    as_of: int  # the asset's latest reading

    @property
    def sentence(self) -> str:
        """“At this rate, Oil temperature reaches its high limit of 95 °C in about 9 days, around 14 March”."""
        signal, (course, at, _) = self.signal, self.forecast
        limit = f"its {self.limit.side} limit of {number(self.limit.value, 9)} {signal.unit}".strip()
        if at is None:
            return {
                Course.REACHED: f"{signal} has reached {limit}",
                Course.LEVEL: f"{signal} shows no clear movement towards {limit}",
                Course.RECEDING: f"{signal} is moving away from {limit}",
                Course.UNKNOWN: f"It takes {LEAST_DAYS} recent days of readings to say when {signal} reaches {limit}",
            }[course]
        days, date = (at - self.as_of) / DAY, local(at)
        if course is Course.DISTANT:
            return f"At this rate, {signal} is more than {roughly(days)} from {limit}"
        if days < 1:
            return f"At this rate, {signal} reaches {limit} within a day"
        around = f"{date.day} {date:%B}" if days < 60 else f"{date:%B %Y}"
        return f"At this rate, {signal} reaches {limit} in about {roughly(days)}, around {around}"

    @property
    def fields(self) -> dict[str, Any]:
        """For programs."""
        course, at, per_day = self.forecast
        return {
            "signal": self.signal.name,
            "side": self.limit.side.value,
            "limit": self.limit.value,
            "course": course.value,
            "reached_at": iso(at) if at and course is Course.APPROACHING else None,
            "per_day": per_day,
            "text": self.sentence,
        }


def of(episode: Episode) -> Outlook | None:
    """The most pressing among the limits of its signals. None unless it is an ongoing trend in one that has a limit."""
    asset = episode.asset
    ongoing = episode.kind == EpisodeKind.TREND and episode.ending == Ending.ONGOING and not episode.withdrawn
    if not (ongoing and asset.has_limits and asset.last_reading_at):
        return None
    since = {each["signal"]: each.get("since") or episode.span.start for each in episode.deviations}
    if not (limited := limits.limited_signals(asset).filter(name__in=since)):
        return None
    extremes = LimitCheck.objects.filter(asset=asset).values_list("extremes", flat=True).first() or {}
    last_day_breaches = episodes.standing(asset).filter(
        kind=EpisodeKind.LIMIT, end__gt=asset.last_reading_at - timedelta(days=1)
    )
    passed, now = set(last_day_breaches.values_list("source", flat=True)), micros(asset.last_reading_at)

    def ahead(limit: Limit) -> Forecast:
        if limit.name in passed:
            return Forecast(Course.REACHED)
        return forecast(limit, extremes.get(limit.name, []), since[limit.spec.name], now)

    rises = {each["signal"]: each["actual"] > each["expected"] for each in episode.deviations}

    def urgency(outlook: Outlook) -> tuple[int, int, bool]:
        behind = rises[outlook.signal.name] != (outlook.limit.side.sign > 0)
        return PRESSING.index(outlook.forecast.course), outlook.forecast.at or END, behind

    return min(
        (Outlook(signal, limit, ahead(limit), now) for signal in limited for limit in signal.declaration.limits),
        key=urgency,
    )


def roughly(days: float) -> str:
    if days < 1.5:
        return "a day"
    return f"{days:.0f} days" if days < 14 else f"{days / 7:.0f} weeks" if days < 60 else f"{days / 30:.0f} months"
