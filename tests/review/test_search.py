import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from review import labels, search
from review.models import Triage
from tests.desk import label, listed, ranked


def found(query):
    return list(Triage.objects.filter(search.matching(query)).values_list("pk", flat=True))


def test_a_word_that_no_episode_has_reads_none_of_them(client, asset, analyst):
    client.force_login(analyst)
    with CaptureQueriesContext(connection) as queries:
        assert listed(client, view="all", q="pressure turbine") == []
    assert not [query for query in queries if '"words"' in query["sql"]]


@pytest.mark.parametrize("common", [0, search.COMMON_MENTIONS])
def test_any_part_of_a_word_is_found_for_as_long_as_its_label_stands(asset, analyst, monkeypatch, common):
    monkeypatch.setattr(search, "COMMON_MENTIONS", common)
    link = "https://cmms.example/" + "".join(f"{number}%" for number in range(200))
    label(episode := ranked(asset)[1], analyst, "confirmed", note=f"THÜRINGER {link}")
    parts = ["thüring", "9%100%101", link[-70:], link[95:300], "ompresso üri"]
    assert [found(part) for part in parts] == [[episode.pk]] * len(parts)
    assert found("9_100") == []
    labels.undo(analyst)
    assert [found(part) for part in parts] == [[]] * len(parts)
