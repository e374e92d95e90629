import numpy as np
import pytest

from monitoring import codec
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
