from collections.abc import Sequence
from typing import Any

from django import template

from monitoring.models import Episode, Signal
from monitoring.signals import find_signal
from review import headlines, shown
from review.cases.explanation import explain
from review.queue import tally

register = template.Library()


@register.filter
def seen(episode: Episode, others: Sequence[Episode] = ()) -> str:
    return shown.sign(episode, others)


register.filter(tally)


def signals_of(context: template.Context, episode: Episode) -> dict[str, Signal]:
    """Fetched once a page for each asset, unless the view has fetched them for all its rows."""
    page: Any = context.render_context.dicts[0]
    known = context.get("signals_by_asset") or page.setdefault("signals_by_asset", {})
    if episode.asset_id not in known:
        known[episode.asset_id] = {signal.name: signal for signal in Signal.objects.filter(asset=episode.asset_id)}
    return known[episode.asset_id]


@register.simple_tag(takes_context=True)
def headline(context: template.Context, episode: Episode) -> str:
    return headlines.headline(episode, signals_of(context, episode))


@register.simple_tag(takes_context=True)
def other_signals(context: template.Context, episode: Episode) -> list[Signal]:
    signals = signals_of(context, episode)
    return [find_signal(signals, name) for name in episode.top_signals[1:3]]


@register.simple_tag(takes_context=True)
def comparison(context: template.Context, episode: Episode) -> str:
    return explain(episode.triage.comparison, signals_of(context, episode)) if episode.triage.comparison else ""
