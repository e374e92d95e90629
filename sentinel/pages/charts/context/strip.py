"""The top signal over the 90 days up to the episode: has it been here before, or crept here?"""

from typing import Any

import numpy as np

from monitoring.engine.times import DAY, HOUR, Span, micros, moment
from monitoring.models import Episode
from review.wording import duration, local
from sentinel.pages.charts.context.courses import Buckets, SignalParts, from_readings, from_windows
from sentinel.pages.charts.context.subject import Subject
from sentinel.pages.charts.figure import milliseconds
from sentinel.pages.charts.ranges import whole_range
from sentinel.pages.charts.series import plain

LENGTH = 90 * DAY
STEPS = [hours * HOUR for hours in (1, 3, 6, 12, 24, 7 * 24)]
MOST_STEPS = 120
BUDGET = 120_000_000  # stored values
MOST_MARKS = 100


def courses(subject: Subject, span: Span) -> list[SignalParts]:
    asset, found = subject.episode.asset, []
    pruned = min(micros(asset.pruned_until), span.end) if asset.pruned_until else span.start
    if pruned > span.start and subject.monitor and subject.column is not None:
        found.append(from_windows(subject.monitor.model, subject.column, Span(span.start, pruned), BUDGET // 2))
        span = Span(pruned, span.end)
    return [*found, from_readings(asset, subject.spec, subject.statistic, subject.width, span, BUDGET)]


def finding(subject: Subject, buckets: Buckets, whole: bool) -> str:
    known = np.flatnonzero(buckets.counts)
    if subject.of_trend:
        some = max(1, len(known) // 12)
        first, last = (subject.words(float(buckets.means[part].mean())) for part in (known[:some], known[-some:]))
        return f"It averaged {first} in the first of these days, and {last} in the last."
    earlier = known[buckets.ends[known] <= subject.began]
    if "expected" not in subject.deviation or not len(earlier):
        return ""
    actual = subject.deviation["actual"]
    upward = actual > subject.deviation["expected"]
    reached = earlier[buckets.highs[earlier] >= actual if upward else buckets.lows[earlier] <= actual]
    state = ("on" if upward else "off") if subject.is_switch else "this high" if upward else "this low"
    if not len(reached):
        return f"It had not been {state} in any of the earlier days{'' if whole else ', as far as the sample shows'}."
    days = sorted({local(int(end) - buckets.step // 2).date() for end in buckets.ends[reached]})
    last = f"{days[-1].day} {days[-1]:%b}"
    if len(days) > max(2, len(earlier) * buckets.step / DAY / 2):
        return f"It is {state} on most days."
    if buckets.step > DAY:
        return f"It was {state} before, last around {last}."
    return f"It was {state} before, on {last if len(days) == 1 else f'{len(days)} days, last on {last}'}."


def earlier_episodes(subject: Subject, span: Span) -> list[list[int]]:
    """Those of its kind that the same signal led."""
    episode = subject.episode
    rows = Episode.objects.filter(
        asset=episode.asset_id, kind=episode.kind, end__range=(moment(span.start), moment(span.end)), withdrawn=False
    )
    rows = rows.filter(triage__top_signal=subject.signal.name).exclude(pk=episode.pk).only("start", "end")
    return [milliseconds(each.span) for each in rows.order_by("-end")[:MOST_MARKS]]


def data(subject: Subject) -> dict[str, Any] | None:
    end = min(subject.span.end, subject.episode.span.end + DAY)
    span = Span(max(end - LENGTH, whole_range(subject.episode.asset).start), end)
    if span.start >= span.end:
        return None
    least = max(subject.width, (span.end - span.start) // MOST_STEPS)
    buckets = Buckets(span, next((step for step in STEPS if step >= least), least))
    found = courses(subject, span)
    for course in found:
        for times, values in course.parts:
            buckets.add(times, values)
    if np.count_nonzero(buckets.counts) < 3:
        return None
    whole, marks = all(course.whole for course in found), earlier_episodes(subject, span)
    each = {HOUR: "hour", DAY: "day"}.get(buckets.step, duration(buckets.step))
    key = f"The mean and range of each {each}{'' if whole else ', from a sample of the readings'}."
    return {
        "title": f"{subject.title} over {max(2, round((span.end - span.start) / DAY))} days",
        "finding": finding(subject, buckets, whole),
        "key": key + (" Triangles mark its other episodes." if marks else ""),
        "range": milliseconds(Span(buckets.start, int(buckets.ends[-1]))),
        "mean": buckets.series(),
        "low": plain(buckets.lows),
        "high": plain(buckets.highs),
        "marks": marks,
    }
