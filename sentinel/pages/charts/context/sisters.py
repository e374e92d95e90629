"""The top signal on the other machines of the asset's group: is it this machine, or all of them?"""

from dataclasses import replace
from typing import Any

import numpy as np
from django.db.models import QuerySet

from monitoring.engine.specs import SignalKind
from monitoring.engine.times import moment
from monitoring.models import Episode, Signal
from review.wording import local
from sentinel.pages.charts.context.courses import Buckets, from_readings
from sentinel.pages.charts.context.subject import Subject
from sentinel.pages.charts.expectation import step_for
from sentinel.pages.charts.figure import milliseconds
from sentinel.pages.charts.series import Series, Thinner

SHOWN = 8
POINTS = 240
BUDGET = 8_000_000  # stored values of each machine


def candidates(subject: Subject) -> QuerySet[Signal]:
    """Signals of its name on machines in service that have readings of the time, unless they are in another unit."""
    asset, signal = subject.episode.asset, subject.signal
    found = Signal.objects.filter(
        name=signal.name,
        asset__group=asset.group_id,
        asset__retired_at=None,
        asset__first_reading_at__lt=moment(subject.span.end),
        asset__last_reading_at__gt=moment(subject.span.start),
    )
    found = found.exclude(asset=asset).exclude(kind=SignalKind.IGNORED)
    return found.filter(unit__in=["", signal.unit]) if signal.unit else found


def also_affected(subject: Subject, sisters: QuerySet[Signal]) -> set[int]:
    """The assets on which the same signal led an episode at the same time. Trends only count beside a trend."""
    episode = subject.episode
    rows = Episode.objects.filter(asset__in=sisters.values("asset"), end__gte=episode.start, start__lte=episode.end)
    rows = rows.filter(kind="trend") if subject.of_trend else rows.exclude(kind="trend")
    return set(rows.filter(withdrawn=False, triage__top_signal=subject.signal.name).values_list("asset", flat=True))


def pick(subject: Subject, sisters: list[tuple[int, str]], affected: set[int]) -> list[int]:
    """Its neighbours by name, with affected and unaffected ones in about the group's own proportion."""
    place = sum(name < subject.episode.asset.name for _, name in sisters) - 0.5
    nearest = [pk for _, (pk, _) in sorted(enumerate(sisters), key=lambda each: abs(each[0] - place))]
    hit, spared = [pk for pk in nearest if pk in affected], [pk for pk in nearest if pk not in affected]
    count = min(max(round(SHOWN * len(hit) / len(nearest)), 1), SHOWN - bool(spared))
    spared = spared[: SHOWN - len(hit[:count])]
    return hit[: SHOWN - len(spared)] + spared


def line_of(subject: Subject, signal: Signal) -> tuple[Series, float | None]:
    """One machine's line, and its value at the moment that is quoted."""
    ours, span = subject.spec, subject.span
    # A sister may log at another pace, so only a counter, which needs one, borrows ours.
    cadence = ours.cadence if ours.kind == SignalKind.COUNTER else None
    spec = replace(signal.spec, kind=ours.kind, hold=signal.spec.hold or ours.hold, cadence=cadence)
    course = from_readings(signal.asset, spec, subject.statistic, subject.width, span, BUDGET)
    step = step_for(span, subject.width, averaged=True) if subject.of_trend else subject.width
    end = -(-subject.at // subject.width) * subject.width
    thinner, buckets, quoted = Thinner(span, POINTS), Buckets(span, step) if subject.of_trend else None, []
    for times, values in course.parts:
        (buckets or thinner).add(times, values)
        quoted += values[(times > end - step) & (times <= end) & np.isfinite(values)].tolist()
    return (buckets or thinner).series(), float(np.mean(quoted)) if quoted else None


def finding(subject: Subject, count: int, affected: int, values: list[float]) -> str:
    what = "a trend in it" if subject.of_trend else "an episode on it at the time"
    if count == 1:
        text = f"Its sister {'also had' if affected else 'did not have'} {what}."
    elif affected == count:
        text = f"All {count:,} sisters had {what} too."
    else:
        text = f"{f'{affected:,}' if affected else 'None'} of its {count:,} sisters had {what}."
    if not values:
        return text
    who = "It was" if count == 1 else "They were" if len(values) == count else f"Of those shown, {len(values)} were"
    stood = f"{'' if subject.is_switch else 'at '}{subject.between(min(values), max(values))}"
    return f"{text} {who} {stood} {'by its end' if subject.of_trend else f'at {local(subject.at):%H:%M}'}."


def data(subject: Subject) -> dict[str, Any] | None:
    found = candidates(subject)
    if not (sisters := list(found.order_by("asset__name").values_list("asset", "asset__name"))):
        return None
    affected = also_affected(subject, found)
    shown = found.filter(asset__in=pick(subject, sisters, affected)).select_related("asset").order_by("asset__name")
    lines = {signal: line_of(subject, signal) for signal in shown}
    if not (lines := {signal: line for signal, line in lines.items() if any(y is not None for y in line[0]["y"])}):
        return None
    subject.signal.asset = subject.episode.asset
    values = [value for _, value in lines.values() if value is not None]
    return {
        "title": f"{subject.title} on sister machines",
        "finding": finding(subject, len(sisters), len(affected), values),
        "key": f"{len(lines)} of {len(sisters):,} are drawn." if len(lines) < len(sisters) else "",
        "range": milliseconds(subject.span),
        "own": line_of(subject, subject.signal)[0],
        "sisters": [
            {"name": signal.asset.name, "affected": signal.asset_id in affected} | series
            for signal, (series, _) in lines.items()
        ],
    }
