from django import template

from monitoring.models import Episode
from review.labels import Seen
from review.queue import MANY

register = template.Library()


@register.filter
def seen(episode: Episode) -> str:
    return Seen.of(episode).signed()


@register.filter
def tally(count: int) -> str:
    return f"{MANY - 1}+" if count >= MANY else str(count)


@register.filter
def length_of(episode: Episode) -> int:
    return episode.span.end - episode.span.start
