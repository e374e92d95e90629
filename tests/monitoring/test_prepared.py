from datetime import timedelta

import numpy as np

from monitoring.models import Episode
from monitoring.models.prepared import prepared


def test_a_prepared_query_answers_as_the_orm_does(asset):
    def query(asset, kind, after):
        rows = Episode.objects.filter(asset=asset, kind=kind, end__gt=after, withdrawn=False).order_by("start")
        return rows.values_list("pk", "start", "deviations", "muted")

    ask, ends = prepared(query), sorted(asset.episodes.values_list("end", flat=True))
    for count, after in enumerate(reversed([ends[0] - timedelta(microseconds=1), *ends])):
        answer = ask(np.int64(asset.pk), "anomaly", after)
        assert answer == list(query(asset.pk, "anomaly", after)) and len(answer) == count
    assert ask(asset.pk, "' OR 1 = 1 --", ends[0]) == []


def test_prepared_instances_come_with_their_relations_and_without_what_is_deferred(asset, django_assert_num_queries):
    def query(asset):
        rows = Episode.objects.filter(asset=asset).select_related("monitor__model", "asset__group")
        return rows.defer("profile").order_by("start")

    def fields(episode):
        rows = episode, episode.asset, episode.monitor, episode.monitor.model
        return episode.asset.group, [
            {name: value for name, value in vars(row).items() if name != "_state"} for row in rows
        ]

    with django_assert_num_queries(1):
        found = list(map(fields, prepared(query)(asset.pk)))
    assert found == list(map(fields, query(asset.pk))) and len(found) == 3
