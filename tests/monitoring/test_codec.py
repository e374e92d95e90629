import tempfile
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from monitoring import codec, spool
from monitoring.engine.frame import BAD, Frame
from monitoring.engine.times import DAY

WINDOWS = Frame(
    np.array([-DAY, 7, 20_000 * DAY]),
    {
        'Öl\n"ein"': np.array([0.1, np.nan, BAD]),
        "state": np.array([0, 3, 5], dtype=np.uint8),
        "offsets": np.arange(6, dtype=np.float32).reshape(2, 3).T,
    },
)


@pytest.mark.parametrize("compression", [codec.FAST, codec.SMALL])
@pytest.mark.parametrize("frame", [WINDOWS, WINDOWS.take(slice(0)), Frame()])
def test_a_frame_comes_back_as_it_was(frame, compression):
    decoded = codec.decode(memoryview(codec.encode(frame, compression)))
    assert list(decoded.columns) == list(frame.columns)
    for before, after in zip(
        [frame.times, *frame.columns.values()], [decoded.times, *decoded.columns.values()], strict=True
    ):
        np.testing.assert_array_equal(after, before, strict=True)


def test_only_the_columns_asked_for_are_decoded():
    decoded = codec.decode(codec.encode(WINDOWS), ["state", "absent"])
    assert (list(decoded.columns), decoded["state"].tolist(), len(decoded)) == (["state"], [0, 3, 5], 3)


@st.composite
def signals(draw):
    """200 readings with some decimal places, of which a few may be anything at all."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    level, swing = (draw(st.sampled_from([0, 1, 127, 3e4, 1e6, 5e8, 1e15])) for _ in range(2))
    values = rng.uniform(level - swing, level + swing, 200).round(draw(st.integers(0, 10)))
    for row, value in draw(st.dictionaries(st.integers(0, 199), st.floats() | st.just(np.nan), max_size=2)).items():
        values[row] = value
    return values


@settings(max_examples=300)
@given(st.lists(signals(), max_size=5))
@example([np.full(200, np.nan), np.linspace(0, 255, 200).round(), np.linspace(-999_999_999, 999_999_999, 200).round()])
def test_readings_come_back_exactly_from_a_chunk_and_from_a_scratch_file(columns):
    frame = Frame(np.arange(200), {f"signal {number}": values for number, values in enumerate(columns)})
    with tempfile.TemporaryFile() as file, patch.object(spool, "CELLS_IN_MEMORY", 0):
        spooled = spool.FrameSpool(file).add(frame).load()
    for read in (codec.decode(codec.encode(frame, codec.SMALL)), spooled):
        assert list(read.columns) == list(frame.columns)
        for name, values in frame.columns.items():
            np.testing.assert_array_equal(read[name], values, strict=True)


def test_readings_of_three_decimals_with_blanks_take_two_bytes_each():
    values = np.random.default_rng(0).normal(80, 2, 10_000).round(3)
    values[::100] = np.nan
    assert len(codec.encode(Frame(np.arange(10_000), {"temperature": values}), codec.SMALL)) < 20_500
