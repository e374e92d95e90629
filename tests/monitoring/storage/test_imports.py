from hashlib import sha256

import numpy as np
import pytest

from monitoring import assets
from monitoring.engine.errors import Refusal
from monitoring.engine.frame import Frame
from monitoring.engine.times import BEGINNING, END, HOUR
from monitoring.models import Import, ReadingChunk
from monitoring.readers import ReadOptions, Report
from monitoring.storage import batches, holdings, imports, withdrawals
from monitoring.work import worker
from tests import plants


@pytest.fixture
def pump(db):
    return assets.get_or_create("pump", awaits_person=True)[0]


@pytest.fixture
def store(tmp_path):
    def store(asset, *texts):
        paths = [tmp_path / f"{index}.csv" for index in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        stored = imports.store_files(asset, paths, ReadOptions())
        asset.refresh_from_db()
        return stored

    return store


def csv(header="bar", **values):
    return f"time,{header}\n" + "".join(f"2024-05-02 07:0{at[1]},{value}\n" for at, value in values.items())


def held(asset):
    return {name: column.tolist() for name, column in holdings.history(asset).between(BEGINNING, END).columns.items()}


def test_overlapping_files_make_one_history_in_which_the_later_wins(pump, store):
    _, second = store(pump, csv(m0=1, m1=2, m2=3), csv(m1=2, m2=9, m3=4))
    assert (held(pump), pump.readings) == ({"bar": [1, 2, 9, 4]}, 4)
    assert [second.report[count] for count in ("rows", "stored", "repeated", "conflicts")] == [3, 2, 1, 1]


def test_loading_a_file_again_changes_nothing(pump, store):
    store(pump, csv(m0=1, m1=2), csv(m1=7))
    assert store(pump, csv(m0=1, m1=2)) == [None]
    assert held(pump) == {"bar": [1, 7]}


def test_a_signal_in_another_letter_case_is_the_same_signal(pump, store):
    store(pump, csv("Bar", m0=1), csv("BAR", m1=2))
    assert held(pump) == {"Bar": [1, 2]}


def test_one_bad_file_stores_none_of_them(pump, store):
    with pytest.raises(Refusal):
        store(pump, csv(m0=1), "nothing,here\nat,all\n")
    assert not (Import.objects.exists() or ReadingChunk.objects.exists() or pump.signals.exists())


def test_withdrawing_an_import_brings_back_what_it_overwrote(pump, store):
    _, wrong = store(pump, csv(m0=1, m1=2), csv("bar,psi", m1="8,1", m2="9,1"))
    withdrawals.withdraw(wrong, None)
    pump.refresh_from_db()
    assert (held(pump), pump.readings) == ({"bar": [1, 2]}, 2)
    assert [signal.name for signal in pump.signals.all()] == ["bar"]


def test_withdrawing_an_import_withdraws_its_episodes(asset, store):
    wrong = plants.readings(faults=[("current", 0, 96, 5)]).between(plants.START + 68 * HOUR, plants.START + 70 * HOUR)
    [source] = store(asset, wrong.to_pandas().to_csv())
    worker.finish(asset)
    assert asset.episodes.filter(withdrawn=False).count() == 4
    withdrawals.withdraw(source, None)
    worker.finish(asset)
    assert asset.episodes.filter(withdrawn=False).count() == 3


def test_a_retried_batch_does_not_undo_a_later_correction(pump):
    first, correction = (Frame(np.array([plants.START]), {"bar": np.array([value])}) for value in (1.0, 2.0))
    fresh = [batches.store(pump, batch, Report(rows=1, stored=1)) for batch in (first, correction, first)]
    assert (fresh, held(pump)) == ([True, True, False], {"bar": [2]})


def test_a_file_that_the_first_release_stored_is_recognised(pump, store):
    spelt = b"ReadOptions(timezone='UTC', day_first=None, ignore=(), decimal=None)"
    Import.objects.create(asset=pump, sequence=0, digest=sha256(spelt + csv(m0=1).encode()).hexdigest()[:32])
    assert store(pump, csv(m0=1)) == [None]


def test_a_file_loaded_again_in_another_zone_replaces_itself_and_no_other(pump, store, tmp_path):
    store(pump, csv(m0=1, m1=2), csv(m5=9))
    [again] = imports.store_files(pump, [tmp_path / "0.csv"], ReadOptions("UTC-1"))
    pump.refresh_from_db()
    assert (held(pump), pump.readings, pump.last_reading_at.hour) == ({"bar": [9, 1, 2]}, 3, 8)
    assert "replaces" in again.report["notes"][0]
