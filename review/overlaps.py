"""Finding the labels or episodes that share time with many others, on many assets, in one query."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from operator import attrgetter
from typing import TypeVar

from django.db.models import Q, QuerySet

from monitoring.engine.times import Span, micros, moment, united
from monitoring.models import Episode
from monitoring.models.episodes import BRIEF
from review.models import Label

Row = TypeVar("Row", Label, Episode)
ASSETS_AT_ONCE = 300  # SQLite takes no expression deeper than 1,000


def near_to(hulls: list[tuple[int, datetime, datetime]]) -> Q:
    """The rows that may overlap their asset's hull. The index is on their ends, and only lengthy ones end far on."""
    assets, starts, ends = zip(*hulls, strict=True)
    brief = (Q(asset=asset, end__range=(start, end + BRIEF)) for asset, start, end in hulls)
    lengthy = Q(asset__in=assets, lengthy=True, end__gt=min(starts))
    return Q(*brief, lengthy, _connector=Q.OR) & Q(start__lt=max(ends))


class Occupied:
    """The time that some periods take up, asset by asset and whatever their tracks."""

    def __init__(self, periods: Iterable[Label | Episode]) -> None:
        spans = defaultdict(list)
        for period in periods:
            spans[period.asset_id].append(period.span)
        self.spans = {asset: united(own) for asset, own in spans.items()}

    def overlaps(self, asset: int, span: Span) -> bool:
        own = self.spans.get(asset, [])
        following = bisect_right(own, span.start, key=attrgetter("end"))
        return following < len(own) and own[following].start < span.end

    def among(self, rows: QuerySet[Row], known: Iterable[Row] = ()) -> list[Row]:
        """The rows that overlap it, but for the `known`. Of those between its periods, only the times are read."""
        hulls = [(asset, moment(own[0].start), moment(own[-1].end)) for asset, own in self.spans.items()]
        pks = set()
        for first in range(0, len(hulls), ASSETS_AT_ONCE):
            near = rows.filter(near_to(hulls[first : first + ASSETS_AT_ONCE]))
            for pk, asset, start, end in near.values_list("pk", "asset", "start", "end"):
                if self.overlaps(asset, Span(micros(start), micros(end))):
                    pks.add(pk)
        return list(rows.in_bulk(sorted(pks - {row.pk for row in known})).values())
