"""Which asset a name stands for. Letter case and spaces do not tell machines apart; punctuation does."""

import re
import unicodedata
from itertools import count

from django.db.models import QuerySet
from django.utils.text import slugify

from monitoring.engine.errors import Refusal
from monitoring.models import Asset
from monitoring.models.prepared import prepared

LONGEST = 100


def folded(name: str) -> str:
    return re.sub(r"[-\s]+", "-", unicodedata.normalize("NFKC", name).lower()).strip("-")[:LONGEST]


def confusable(one: str, other: str) -> bool:
    return folded(one) != folded(other) and re.sub(r"\W|_", "", folded(one)) == re.sub(r"\W|_", "", folded(other))


def slug_of(name: str) -> str:
    """Punctuation between digits becomes a hyphen, so that p1.1 is not p11."""
    slug = slugify(re.sub(r"(?<=\d)[^\w\s]+(?=\d)", "-", name), allow_unicode=True)
    if not slug or len(name) > LONGEST or len(slug) > LONGEST or not name.isprintable():
        raise Refusal(f"An asset's name needs a letter or a digit, and at most {LONGEST} printable characters.")
    return slug


def free_slug(name: str) -> str:
    slug = slug_of(name)
    stem = slug[: LONGEST - 8]
    taken = set(Asset.objects.filter(slug__startswith=stem).values_list("slug", flat=True))
    return slug if slug not in taken else next(each for n in count(2) if (each := f"{stem}-{n}") not in taken)


@prepared
def with_slug(slug: str) -> QuerySet[Asset]:
    return Asset.objects.filter(slug=slug)


@prepared
def with_feed_name(name: str) -> QuerySet[Asset]:
    return Asset.objects.filter(feed_name=name).order_by("pk")


def called(name: str) -> Asset | None:
    """The asset that pages show under this name."""
    wanted = folded(name)
    keys = [pk for pk, shown in Asset.objects.values_list("pk", "name") if folded(shown) == wanted]
    return Asset.objects.filter(pk__in=keys).order_by("pk").first()


def fed_as(name: str) -> Asset | None:
    """A slug never changes, and a feed stays with its asset whatever is renamed. So those go before a shown name."""
    slug_of(name)  # refuses what can be no name
    spelling = folded(name)
    if found := with_slug(name) or with_feed_name(spelling):
        return found[0]
    return called(name) or next(iter(with_slug(spelling)), None)


def find(name: str) -> Asset | None:
    """For a name that a person typed, who may mean either of two assets once a name has been reused."""
    asset, namesake = fed_as(name), called(name)
    if asset and namesake and asset != namesake:
        if asset.slug == name:
            raise Refusal(f"“{name}” is the slug of “{asset}” and the name of {namesake.slug}. Give one of those.")
        return namesake
    return asset


def require_free(name: str, asset: Asset | None = None) -> None:
    """For a new asset, or for renaming `asset`."""
    slug_of(name)
    if (other := called(name)) and other != asset:
        raise Refusal(f"The asset “{other}” has this name. Choose another, or add to its Data tab.", "name")
