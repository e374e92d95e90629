"""What a notification says."""

from collections.abc import Iterable
from datetime import datetime
from itertools import islice
from typing import NamedTuple
from urllib.parse import urlencode
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from monitoring.engine.episodes import Ending, EpisodeKind
from monitoring.engine.outlook import Course
from monitoring.health.problems import Problem
from monitoring.models import Asset, Episode
from monitoring.signals import signals_by_name
from review import outlook
from review.cases.explanation import explain
from review.headlines import headline
from review.models import Case, Destination, Label, Notification, Verdict
from review.notifications import fields, news
from review.notifications.fields import Fields
from review.notifications.news import Topic
from review.summary import Listing, Summary
from review.wording import local, phrase, until, when

LISTED, LISTED_IN_SUMMARY, DEVIATIONS = 10, 5, 3
NAMED = 30  # assets of one upset
QUOTED = 500  # characters of a note
NOUNS = {
    EpisodeKind.ANOMALY: "episode",
    EpisodeKind.TREND: "trend",
    EpisodeKind.LIMIT: "limit breach",
    EpisodeKind.OUTSIDE: "outside alert",
}


class Message(NamedTuple):
    title: str
    text: str
    link: str
    fields: Fields = {}


def named(asset: Asset) -> str:
    return f"{asset} (simulated)" if asset.simulated else str(asset)


def text_of(*lines: str) -> str:
    return "\n".join(filter(None, lines))


def quoted(note: str) -> str:
    return note if len(note) <= QUOTED else f"{note[:QUOTED]}…"


def with_rest(lines: list[str], count: int) -> list[str]:
    return [*lines, f"And {count - len(lines):,} more."] if count > len(lines) else lines


def since(time: datetime) -> str:
    return f"{when(time)} {local(time):%Z}"


def between(start: datetime, end: datetime) -> str:
    """With its zone, which `until` gives only if the clocks changed meanwhile."""
    return until(start, end) + (f" {local(end):%Z}" if local(start).utcoffset() == local(end).utcoffset() else "")


def subject(assets: Iterable[Asset]) -> tuple[str, str]:
    """A few words for a title, and a line that names the assets if there are several."""
    first, *others = every = list(dict.fromkeys(assets))
    if not others:
        return named(first), ""
    names = ", ".join(sorted(map(named, every[:NAMED]))) + (
        f" and {len(every) - NAMED:,} more" if every[NAMED:] else ""
    )
    return f"{named(first)} and {len(others):,} more", f"On {len(every):,} assets: {names}"


def follow_up(case: Case, work_order: str = "") -> str:
    work_order = work_order or case.work_order
    owner = f"owner {case.owner}" if case.owner else "no owner"
    return f"Case {case.pk}, {owner}, {f'work order {work_order}' if work_order else 'no work order'}"


def problem_lines(problems: list[Problem], destination: Destination) -> list[str]:
    """One message for all, since an outage of the network silences a whole plant at once."""
    with timezone.override(destination.zone):
        lines = [f"{named(each.asset)}, since {since(each.since)}: {each.message}" for each in problems[:LISTED]]
    return with_rest(lines, len(problems))


def one_line(episode: Episode) -> str:
    return (
        f"{named(episode.asset)}, severity {int(episode.severity)}: {headline(episode, signals_by_name(episode.asset))}"
    )


def of_episode(notification: Notification, own: Episode) -> Message:
    episodes = news.upset(notification.destination, own)
    episode, topic = episodes[0], Topic(notification.topic)
    signals, row = signals_by_name(episode.asset), episode.triage
    who, everyone = subject(each.asset for each in episodes)
    began = episode.raised_at if episode.kind == EpisodeKind.LIMIT else episode.start
    if episode.kind == EpisodeKind.TREND:
        span = ""  # each of its deviations says since when
    elif episode.signal_state == Ending.ONGOING:
        span = f"Since {since(began)}, ongoing"
    else:
        span = between(began, episode.end) if began < episode.end else f"At {since(began)}"
    evidence = [phrase(each, signals.get(each["signal"])) for each in episode.deviations[1:DEVIATIONS]]
    ahead = outlook.of(episode)
    comparison = explain(row.comparison, signals)
    text = text_of(
        "" if topic == Topic.EPISODE else topic.label,
        everyone,
        span,
        headline(episode, signals),
        *evidence,
        ahead.sentence if ahead and ahead.forecast.course is not Course.UNKNOWN else "",
        comparison,
        follow_up(row.case) if topic in (Topic.TRACKED, Topic.REOPENED) or row.verdict == Verdict.CONFIRMED else "",
    )
    title = f"{who}: {episode.band} {NOUNS[EpisodeKind(episode.kind)]}, severity {int(episode.severity)}"
    if topic in (Topic.TRACKED, Topic.REOPENED):
        title += f", {'in' if topic == Topic.TRACKED else 'reopens'} {row.case}"
    body = fields.of_episodes(episodes, signals) | {"comparison": comparison, "outlook": ahead and ahead.fields}
    return Message(title, text, episode.get_absolute_url(), body)


def of_backlog(own: Episode, others: list[Episode]) -> Message:
    episodes = sorted([own, *others], key=lambda each: -each.severity)
    lines = with_rest([one_line(each) for each in episodes[:LISTED]], len(episodes))
    body = fields.of_episodes(episodes, signals_by_name(episodes[0].asset)) | {
        "event": "backlog",
        "comparison": "",
        "outlook": None,
    }
    return Message(f"{len(episodes):,} episodes that began earlier are in the queue", text_of(*lines), "/", body)


def of_confirmation(destination: Destination, action: UUID) -> Message | None:
    """None if its verdict no longer stands."""
    step = Label.objects.current().filter(action=action, asset__in=destination.assets)
    step = step.filter(verdict=Verdict.CONFIRMED).select_related("asset__group", "episode__triage__case__owner")
    if not (labels := sorted(step, key=lambda label: -label.evidence.get("severity", 0))):
        return None
    label, episode, signals = labels[0], labels[0].episode, signals_by_name(labels[0].asset)
    who, everyone = subject(each.asset for each in labels)
    seen = [phrase(each, signals.get(each["signal"])) for each in label.evidence.get("deviations", [])[:DEVIATIONS]]
    text = text_of(
        everyone,
        between(min(each.start for each in labels), max(each.end for each in labels)),
        *(seen or [headline(episode, signals) if episode else "It raised no episode"]),
        ": ".join(filter(None, [label.reason, quoted(label.note)])),
        follow_up(episode.triage.case, label.work_order) if episode else "",
    )
    link = episode.triage.case.get_absolute_url() if episode else f"/assets/{label.asset.slug}/"
    return Message(f"{who}: fault confirmed by {label.reviewer}", text, link, fields.of_labels(labels, signals))


def section(heading: str, listing: Listing, lines: Iterable[str]) -> list[str]:
    listed = with_rest(list(islice(lines, LISTED_IN_SUMMARY)), listing.count)
    return [f"{heading}: {listing.count or 'none'}", *(f"• {line}" for line in listed)]


def of_summary(summary: Summary) -> Message:
    own = set(summary.assets)
    faults = (
        f"{subject(asset for asset in fault.assets if asset in own)[0]}: {follow_up(fault.case)}"
        for fault in summary.open_faults.rows
    )
    verdicts = ", ".join(f"{summary.verdicts[each]:,} {each}" for each in Verdict.values if summary.verdicts[each])
    text = text_of(
        *section("New cases", summary.new, (one_line(episode) for episode, _ in summary.new.rows)),
        *section("Going on", summary.ongoing, map(one_line, summary.ongoing.rows)),
        *section("Open faults", summary.open_faults, faults),
        *section("Unwatched", summary.unwatched, (f"{named(asset)}: {why}" for asset, why in summary.unwatched.rows)),
        f"Verdicts: {verdicts or 'none'}",
        f"Repaired: {summary.repaired.count or 'none'}",
        f"Reviews spared: {summary.spared.total or 'none'}",
    )
    query = {"start": fields.instant(summary.start), "end": fields.instant(summary.end)}
    query |= {"group": str(summary.group.pk)} if summary.group else {}
    title = f"Summary of {summary.group or 'all assets'}, {between(summary.start, summary.end)}"
    return Message(title, text, f"/summary/?{urlencode(query)}", fields.of_summary(summary))


def by_topic(notification: Notification) -> Message | None:
    if episode := notification.episode:
        others = [each.episode for each in notification.backlog.select_related("episode__asset") if each.episode]
        return of_backlog(episode, others) if others else of_episode(notification, episode)
    if notification.action:
        return of_confirmation(notification.destination, notification.action)
    if notification.period_start and notification.period_end:
        return of_summary(Summary(notification.period_start, notification.period_end, notification.destination.group))
    body = {"problems": notification.problems.splitlines()}
    return Message("Sentinel cannot watch every asset", notification.problems, "/fleet/", body)


def describe(notification: Notification) -> Message | None:
    """As things are now, in the destination's zone. None if there is no longer anything to say."""
    destination = notification.destination
    with timezone.override(destination.zone):
        if not (message := by_topic(notification)):
            return None
    link = (settings.SITE_URL or destination.site) + message.link
    return message._replace(link=link, fields={"event": notification.topic, "id": notification.pk} | message.fields)
