"""Finding episodes by any part of a word, without reading those that lack it.

A word is first looked for among the site's terms, which are few. If it is rare, their mentions name the episodes. If it
is common, any list of episodes soon meets enough that have it.
"""

from collections.abc import Iterable

from django.db.models import Q

from monitoring.models import Asset, Signal
from review.models import Mention, Term, Triage
from review.models.queue import terms_in

COMMON_TERMS, COMMON_MENTIONS = 200, 10_000  # a word with more of either is common
MOST_RENAMED = 50


def note_words(rows: Iterable[Triage]) -> None:
    """Mentions are only added. One that no longer holds costs a look at its episode, and finds nothing."""
    if mentions := [Mention(term=term, episode_id=row.pk) for row in rows for term in terms_in(row.words)]:
        terms = sorted({mention.term for mention in mentions})
        Term.objects.bulk_create(map(Term, terms), ignore_conflicts=True)
        Mention.objects.bulk_create(mentions, ignore_conflicts=True)


def containing(texts: list[str]) -> Q:
    """The rows whose words hold any of these."""
    found = Q(*(Q(words__contains=text) for text in texts), _connector=Q.OR)
    keys = (Q(text__contains=max(text.split(), key=len, default="")[: Term.OVERLAP]) for text in texts)
    terms = list(Term.objects.filter(Q(*keys, _connector=Q.OR)).values_list("text", flat=True)[: COMMON_TERMS + 1])
    mentioned = Mention.objects.filter(term__in=terms).values("episode")
    if len(terms) > COMMON_TERMS or mentioned[COMMON_MENTIONS:].exists():
        return found
    return found & Q(pk__in=mentioned)


def matching(query: str) -> Q:
    """The rows that have every word. Names are compared here, since SQLite ignores the case of ASCII letters only."""
    found, words = Q(), query.casefold().split()[:8]
    names = Asset.objects.values_list("pk", "name")
    renamed = Signal.objects.exclude(display_name="").values_list("name", "display_name").order_by().distinct()
    for word in words:
        assets = [pk for pk, name in names if word in name.casefold()]
        signals = [name.casefold() for name, shown in renamed if word in shown.casefold()]
        found &= containing([word, *signals[:MOST_RENAMED]]) | Q(asset__in=assets)
    return found
