"""Signals on their own clocks are stored without blanks, and behave as the one table that they would make."""

import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from django.db.models import Sum

from monitoring import assets
from monitoring.engine.frame import Frame
from monitoring.engine.times import BEGINNING, END, HOUR, SECOND, Span
from monitoring.models import ReadingChunk
from monitoring.models.base import to_json
from monitoring.readers import ReadOptions, Report, read_payload
from monitoring.storage import batches, holdings, imports
from monitoring.storage.corrections import Correction
from monitoring.work import jobs, worker
from review.export import series
from tests import plants
from tests.monitoring.test_one_pipeline import assert_equals_backtest

pytestmark = pytest.mark.django_db

ONE_CLOCK = plants.readings().to_pandas()
TABLE = pd.concat(
    [ONE_CLOCK[name].shift(-7 * place, "s") for place, name in enumerate(ONE_CLOCK)], axis=1, sort=True
).rename_axis("timestamp")
COUNT = int(TABLE.count().sum())


def long(table):
    return table.rename_axis(columns="tag").stack().dropna().rename("value").to_csv()


def loaded(path, text):
    path.write_text(text)
    asset, _ = assets.get_or_create("compressor", first_settings=to_json(plants.settings()))
    [source] = imports.store_files(asset, [path], ReadOptions())
    worker.finish(asset)
    return asset, source


def feed(asset, table):
    frame = read_payload(long(table).encode(), "text/csv", ReadOptions(), report := Report())
    batches.store(asset, frame, report)
    worker.finish(asset)
    return report


def held(asset):
    return holdings.history(asset).between(BEGINNING, END).to_pandas()[TABLE.columns]


@pytest.fixture
def fed(tmp_path):
    """A file, and then enough batches to have been merged."""
    asset, _ = loaded(tmp_path / "start.csv", long(TABLE[:14_000]))
    for start in range(14_000, len(TABLE), 701):
        feed(asset, TABLE[start : start + 701])
    return asset


@pytest.mark.parametrize("written", [long, pd.DataFrame.to_csv])
def test_a_file_stores_only_its_readings_and_gives_the_episodes_of_the_table(tmp_path, written):
    asset, _ = loaded(tmp_path / "readings.csv", written(TABLE))
    assert ReadingChunk.objects.aggregate(cells=Sum("cells"))["cells"] == COUNT
    assert_equals_backtest(asset, Frame.from_pandas(TABLE), plants.settings())


def test_a_feed_stores_only_its_readings_and_gives_the_episodes_of_the_table(fed):
    assert ReadingChunk.objects.aggregate(cells=Sum("cells"))["cells"] == COUNT
    assert_equals_backtest(fed, Frame.from_pandas(TABLE), plants.settings())


def test_repeats_and_conflicts_are_counted_by_the_reading(fed, tmp_path):
    again = TABLE[-400:].assign(pressure=TABLE["pressure"] + 1)
    report = feed(fed, again)
    assert (report.stored, report.repeated, report.conflicts) == (100, 300, 100)
    _, source = loaded(tmp_path / "all.csv", long(TABLE))
    assert [source.report[count] for count in ("stored", "repeated", "conflicts")] == [100, COUNT - 100, 100]
    assert held(fed).equals(TABLE)


def test_one_signal_is_shifted_and_the_others_stay(fed):
    start = plants.START + 90 * HOUR
    jobs.order_correction(fed, Correction(start=start, signals=("current",), shift=3 * SECOND), None)
    worker.finish(fed)
    before, after = TABLE["current"].dropna(), held(fed)["current"].dropna()
    assert after.tolist() == before.tolist()
    assert (after.index - before.index).total_seconds().tolist() == [0] * 90 * 60 + [3] * 6 * 60
    assert held(fed).drop(columns="current").dropna(how="all").equals(TABLE.drop(columns="current").dropna(how="all"))


def test_the_readings_are_exported_as_the_table(fed):
    exported = pa.Table.from_batches(series.readings(fed, Span(BEGINNING, END)).batches).to_pandas()
    np.testing.assert_array_equal(exported[TABLE.columns], TABLE)


def test_an_archive_with_a_file_for_each_signal_counts_each_time_and_each_repeat_once(tmp_path):
    with zipfile.ZipFile(tmp_path / "tags.zip", "w") as archive:
        for number, name in enumerate([*TABLE, "pressure"]):
            archive.writestr(f"{number}.csv", TABLE[name].dropna().to_csv())
    asset, _ = assets.get_or_create("compressor")
    [source] = imports.store_files(asset, [tmp_path / "tags.zip"], ReadOptions())
    asset.refresh_from_db()
    assert (asset.readings, source.report["stored"], source.report["repeated"]) == (len(TABLE), COUNT, len(ONE_CLOCK))
    assert held(asset).equals(TABLE)
