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
