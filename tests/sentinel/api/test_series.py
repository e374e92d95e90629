import io

import numpy as np
import pandas as pd
import pytest

from monitoring import assets
from monitoring.engine.times import HOUR
from tests import plants
from tests.cases import at
from tests.desk import configure, ranked

pytestmark = pytest.mark.django_db


@pytest.fixture
def get(client, bearer, viewer):
    headers = bearer(viewer)
    return lambda path, **query: client.get(f"/api/v1/assets/{path}", query, headers=headers)


def frame(response):
    body = io.BytesIO(b"".join(response.streaming_content))
    if "csv" in response["Content-Type"]:
        return pd.read_csv(body, index_col=0, parse_dates=True)
    return (table := pd.read_parquet(body)).set_index(table.columns[0])


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_readings_come_back_as_they_were_sent(get, format):
    sent = plants.readings()
    sent.columns["pressure"][100:110] = np.nan
    sent.columns["current"] += 1e-9 / 3
    plants.load(frame=sent)
    expected = sent.to_pandas()
    for query, rows in ({}, expected), ({"from": at(1), "until": at(2)}, expected[at(1) : at(2)]):
        found = frame(get("compressor/readings", format=format, **query))
        assert list(found.index) == list(rows.index)
        np.testing.assert_array_equal(found[rows.columns], rows)


def test_a_download_tells_its_length_to_a_client_that_would_take_gzip(client, bearer, viewer, asset):
    response = client.get("/api/v1/assets/compressor/readings", headers=bearer(viewer) | {"Accept-Encoding": "gzip"})
    assert int(response["Content-Length"]) == len(b"".join(response.streaming_content))


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_scores_give_each_window_once_from_the_version_that_speaks_for_it(get, asset, format):
    configure(asset, training={"train_until": plants.START + 70 * HOUR}, train=True)
    scores = frame(get("compressor/scores", format=format))
    assert scores.index.is_unique and scores.index.is_monotonic_increasing
    assert set(scores.monitor_version[: at(70)]) == {1} and set(scores.monitor_version[at(71) :]) == {2}
    for episode in ranked(asset):
        own = frame(get("compressor/scores", format=format, **{"from": episode.start, "until": episode.end}))
        assert own.intensity.max() == pytest.approx(episode.peak_intensity)


@pytest.mark.parametrize("what", ["readings", "scores"])
@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_where_there_is_nothing_the_table_is_empty(get, asset, what, format):
    assets.add("new", None, None)
    assert frame(get(f"new/{what}", format=format)).empty
    assert frame(get(f"compressor/{what}", format=format, **{"from": "9999-12-31T23:00:00-05:00"})).empty


@pytest.mark.parametrize("what", ["readings", "scores"])
def test_a_range_that_is_backwards_or_misspelt_is_refused(get, what):
    assets.add("new", None, None)
    assert get(f"new/{what}", **{"from": at(2), "until": at(1)}).status_code == 400
    assert "from, until, format" in get(f"new/{what}", to=at(1)).json()["detail"]
