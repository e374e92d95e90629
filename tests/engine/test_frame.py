"""Readings behave the same whether they are held as a table or sparsely."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from monitoring import codec
from monitoring.engine.frame import BAD, PART_CELLS, Frame, merge
from monitoring.engine.history import History
from monitoring.engine.sparse import SparseColumns

NAMES = "abcdef"
READINGS = st.dictionaries(st.tuples(st.sampled_from(NAMES), st.integers(0, 20)), st.sampled_from([0.0, 1.5, BAD]))
BATCHES = st.lists(st.tuples(READINGS, st.booleans()), min_size=1, max_size=4)


def frame_of(readings, sparse):
    times = sorted({time for _, time in readings})
    columns = {name: np.array([readings.get((name, time), np.nan) for time in times]) for name, _ in readings}
    table = Frame(np.array(times, dtype=np.int64), columns)
    return Frame(table.times, SparseColumns.of(len(table), dict(table.arrivals()))) if sparse else table


def readings_of(*frames):
    return {
        (name, int(time)): value
        for frame in frames
        for name, column in frame.columns.items()
        for time, value in zip(frame.times, column, strict=True)
        if not np.isnan(value)
    }


@given(BATCHES, st.integers(-1, 20), st.integers(0, 20))
def test_the_later_reading_wins_in_any_range_of_any_mix_of_frames(batches, after, length):
    every = {key: value for readings, _ in batches for key, value in readings.items()}
    expected = {key: value for key, value in every.items() if after < key[1] <= after + length}
    frames = [frame_of(*batch) for batch in batches]
    by_signal = History.of(*frames).by_signal(after, after + length)
    assert readings_of(merge(frames).between(after, after + length)) == expected
    assert readings_of(*(frame.only([name]) for name, frame in by_signal.items())) == expected


@given(READINGS, st.booleans(), st.sets(st.sampled_from(NAMES)))
def test_any_signals_come_back_from_storage_with_all_the_times(readings, sparse, names):
    frame = frame_of(readings, sparse)
    chosen = codec.decode(codec.encode(frame), names)
    assert readings_of(codec.decode(codec.encode(frame))) == readings
    assert readings_of(chosen) == {key: value for key, value in readings.items() if key[0] in names}
    assert chosen.times.tolist() == frame.times.tolist()


@given(READINGS, READINGS, st.booleans(), st.booleans())
def test_each_reading_is_set_beside_the_other_frames_for_its_signal_and_time(own, others, sparse, others_sparse):
    frame = frame_of(own, sparse)
    found = {
        (name, int(time)): (value, None if np.isnan(other) else other)
        for name, (rows, values), beside in frame.beside(frame_of(others, others_sparse))
        for time, value, other in zip(frame.times[rows], values, beside, strict=True)
    }
    assert found == {key: (value, others.get(key)) for key, value in own.items()}


def test_signals_on_their_own_clocks_take_no_room_for_blanks_until_they_are_made_into_small_tables():
    merged = merge([Frame(np.arange(20) * 500 + tag, {f"tag {tag}": np.ones(20)}) for tag in range(500)])
    tables = list(merged.tables())
    assert (len(merged), merged.cells, len(list(merged.split()))) == (10_000, 10_000, 1)
    assert sum(map(len, tables)) == 10_000 and max(map(len, tables)) * 500 <= PART_CELLS
